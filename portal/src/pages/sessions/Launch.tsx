import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me, toJson } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Choices, Environment, Offers, Size } from "../../api/types";
import { said, saidAsSentence } from "../../api/wording";
import { HOUR_S } from "../../lib/format";
import { loadSetting, saveSetting } from "../../lib/store";
import { t, translated } from "../../lib/text";
import { useAction } from "../../ui/actions";
import { Select } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Page } from "../../ui/Page";
import { type Payer, PayerFields } from "../../ui/payer";
import { AmountFields, amountsOf, choicesOf, Forecast, gpuSizesOf } from "../../ui/sizes";
import { Empty, Loaded, Loading, Notice, ErrorNotice, TextWithCode } from "../../ui/states";
import { ReservationNotice } from "../cluster/reservations/ReservationNotice";
import { checkFolder, FolderField, useFolderCheck } from "../files/FolderField";
import { AppFields, type FieldValues, valuesOf } from "./AppFields";
import { appIcon, showSession, startSession, useSessions } from "./context";

const DEFAULT_TIME_S = 4 * HOUR_S;

// Not for translation.
const choicesKey = (): string => `choices of ${me().user}`;

function sizeFor(environment: Environment, { gpus, gpu_type }: Choices): Size | undefined {
  const { sizes } = environment;
  return (
    sizes.find((size) => size.max_gpus > 0 === !!gpus && size.gpu_type === (gpu_type ?? null)) ??
    sizes[0]
  );
}

/** Choices that were made on another day, or for another environment, may no longer be on offer. */
function fit(choices: Choices, environment: Environment): Choices {
  const hasType = environment.sizes.some((size) => size.gpu_type === choices.gpu_type);
  const gpu_type = hasType ? choices.gpu_type : undefined;
  const limits = sizeFor(environment, { ...choices, gpu_type });
  if (!limits) return choices;
  return {
    gpu_type,
    gpu_memory_bytes: choices.gpu_memory_bytes,
    gpus: Math.min(choices.gpus ?? 0, limits.max_gpus),
    cpus: Math.min(choices.cpus ?? 1, limits.max_cpus),
    memory_bytes: Math.min(choices.memory_bytes ?? 0, limits.max_memory_bytes),
    time_limit_s: Math.min(choices.time_limit_s ?? DEFAULT_TIME_S, limits.max_time_s),
  };
}

function Form({
  offers,
  first,
  last,
  payer,
  setPayer,
}: {
  offers: Offers;
  first: Environment;
  last: Choices;
  payer: Payer;
  setPayer: (payer: Payer) => void;
}): VNode {
  const apps = offers.apps.filter(({ name }) =>
    offers.environments.some((each) => each.apps.includes(name)),
  );
  const [wantedApp, setApp] = useState(last.app);
  const [wantedEnvironment, setEnvironment] = useState(last.environment);
  const [folder, setFolder] = useState(last.folder ?? "");
  const app = (apps.find(({ name }) => name === wantedApp) ?? apps[0])?.name ?? "";
  const environments = offers.environments.filter((each) => each.apps.includes(app));
  const environment =
    environments.find(({ name }) => name === wantedEnvironment) ?? environments[0] ?? first;
  const [amounts, setAmounts] = useState(() => amountsOf(fit(last, environment)));

  const gpuTypes = environment.sizes.flatMap((size) => size.gpu_type ?? []);
  const hasGpus = environment.sizes.some((size) => size.max_gpus);
  const gpuType = gpuTypes.includes(amounts.gpuType) ? amounts.gpuType : "";
  const withGpu = sizeFor(environment, { gpus: 1, gpu_type: gpuType || undefined });
  const nodes = useGet("GET /nodes", {}).data?.nodes ?? [];
  const gpuSizes = gpuSizesOf(nodes).filter(
    (bytes) => bytes <= (withGpu?.max_gpu_memory_bytes ?? 0),
  );
  const offered = {
    ...amounts,
    gpus: hasGpus ? amounts.gpus : "",
    gpuType,
    gpuMemory: gpuSizes.includes(Number(amounts.gpuMemory)) ? amounts.gpuMemory : "",
  };
  const choices: Choices = {
    app,
    environment: environment.name ?? undefined,
    account: payer.account || undefined,
    qos: payer.qos || undefined,
    ...choicesOf(offered),
  };
  const ownFields = apps.find(({ name }) => name === app)?.fields ?? [];
  const [typed, setTyped] = useState(new Map<string, FieldValues>());
  const earlier = [last, ...(useSessions().data?.sessions ?? []).map((each) => each.choices)];
  const values = valuesOf(ownFields, [
    typed.get(app),
    earlier.find((each) => each.app === app)?.fields,
  ]);
  const all: Choices = {
    ...choices,
    folder: folder.trim() || undefined,
    fields: ownFields.length ? values : undefined,
  };
  const folderCheck = useFolderCheck(folder.trim());
  const [tried, setTried] = useState("");
  const action = useAction(async () => {
    setTried(toJson(all));
    await checkFolder(all.folder ?? "");
    const id = await startSession(all);
    saveSetting(choicesKey(), all);
    showSession(id, apps.find(({ name }) => name === app)?.listens === "terminal");
  });
  // A refusal is shown only while the form holds what was refused.
  const problem = (tried === toJson(all) && action.error) || folderCheck.error;

  return (
    <form class="card stack loose" onSubmit={action.run}>
      <fieldset class="apps">
        <legend>{t("App")}</legend>
        {apps.map(({ name, title, summary }) => (
          <label key={name}>
            <input
              type="radio"
              name="app"
              class="unseen"
              checked={name === app}
              onChange={() => setApp(name)}
            />
            <span class="tile">
              <Icon name={appIcon(name)} />
            </span>
            <span>
              <b>{translated(title ?? name)}</b> <small>{summary && translated(summary)}</small>
            </span>
          </label>
        ))}
      </fieldset>
      {environment.name !== null && (
        <Select
          label={t("Environment")}
          note={environment.image}
          value={environment.name}
          set={setEnvironment}
          options={environments.map(({ name, title }) => [name ?? "", title])}
        />
      )}
      <AppFields
        key={app}
        fields={ownFields}
        values={values}
        set={(edited) => setTyped(new Map(typed).set(app, edited))}
      />
      <PayerFields payer={payer} set={setPayer} />
      <AmountFields
        amounts={offered}
        set={setAmounts}
        gpuTypes={gpuTypes}
        gpuSizes={gpuSizes}
        limits={sizeFor(environment, choices)}
        maxGpus={sizeFor(environment, { ...choices, gpus: 1 })?.max_gpus}
      />
      <FolderField
        label={t("Start in")}
        placeholder={t("Your home folder")}
        note={t("Or another folder, such as ~/projects/survey")}
        value={folder}
        set={setFolder}
        check={folderCheck}
      />
      {problem ? (
        <ErrorNotice error={problem} />
      ) : (
        <Forecast
          body={choices}
          dryRun={(body, signal) => call("POST /session-dry-runs", { body, signal })}
        />
      )}
      <div class="row">
        <button class="primary" aria-busy={action.busy}>
          {t("Launch")}
        </button>
        <a class="button" href="/sessions">
          {t("Cancel")}
        </a>
      </div>
    </form>
  );
}

export function Launch(): VNode {
  const [payer, setPayer] = useState<Payer>(() => {
    const saved = loadSetting<Choices>(choicesKey());
    return { account: saved?.account ?? "", qos: saved?.qos ?? "" };
  });
  const offers = useGet(
    "GET /session-offers",
    { query: { account: payer.account || undefined, qos: payer.qos || undefined } },
    { topics: ["config", "nodes"], keep: true },
  );
  const sessions = useSessions();
  // If this browser has saved no choices, the form starts from those of the latest session.
  const last = loadSetting<Choices>(choicesKey()) ?? sessions.data?.sessions[0]?.choices ?? {};

  function form(offered: Offers): VNode {
    const [first] = offered.environments;
    if (!first)
      return (
        <Empty icon="cluster" title={t("No machine can run a session for you")}>
          {offered.obstacles.map((text) => (
            <p key={text}>
              <TextWithCode text={saidAsSentence(text)} />
            </p>
          ))}
        </Empty>
      );
    return sessions.outdated ? (
      <Loading />
    ) : (
      <Form offers={offered} {...{ first, last, payer, setPayer }} />
    );
  }

  return (
    <Page narrow title={t("New session")} lead={t("Only what you can get is offered.")}>
      <ReservationNotice />
      <Loaded from={offers}>
        {(data) => (
          <>
            {me().admin &&
              data.apps.map(
                ({ name, problem }) =>
                  problem && (
                    <Notice key={name} tone="wait">
                      {t("The app {name} is not offered: {problem}", {
                        name,
                        problem: said(problem),
                      })}
                    </Notice>
                  ),
              )}
            {form(data)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
