import type { VNode } from "preact";
import { chooseLanguage, chosenLanguage, LANGUAGES } from "../lib/languages";
import { isEnglish, language, rich, t } from "../lib/text";
import { Select } from "./fields";

export function LanguageMenu(): VNode {
  const file = `portal/src/languages/${language.tag}.json`;
  return (
    <Select
      label={t("Language")}
      value={chosenLanguage()}
      set={(tag) => {
        chooseLanguage(tag);
        location.reload();
      }}
      options={[
        ["", t("The browser's language")],
        ...LANGUAGES.map(({ tag, name }) => [tag, name] as const),
      ]}
      note={rich(
        "The translations are machine-made. To correct one, edit <code>{file}</code> in " +
          "berth's source.",
        { file: isEnglish ? "portal/src/languages" : file },
      )}
    />
  );
}
