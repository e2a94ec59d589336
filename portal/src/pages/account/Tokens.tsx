import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Token } from "../../api/types";
import { visible } from "../../lib/bytes";
import { DAY_S, moment } from "../../lib/format";
import { t } from "../../lib/text";
import { Copyable, Dialog, DialogButton } from "../../ui/actions";
import { Input, Select } from "../../ui/fields";
import { Section } from "../../ui/Page";
import { Loaded } from "../../ui/states";

function NewToken({ onClose }: { onClose: () => void }): VNode {
  const [name, setName] = useState("");
  const [days, setDays] = useState("90");
  const [token, setToken] = useState<Token>();
  async function make(): Promise<"stay"> {
    setToken(await call("POST /tokens", { body: { name, lifetime_s: Number(days) * DAY_S } }));
    return "stay";
  }
  return (
    <Dialog
      title={token ? t("Your new token") : t("New token")}
      onClose={onClose}
      verb={token ? undefined : t("Make token")}
      work={make}
    >
      {token ? (
        <>
          <p>
            {t("It acts as you, and is shown only now. These lines point berth's commands at it:")}
          </p>
          <Copyable
            // Not for translation.
            text={`export BERTH_URL=${token.url} BERTH_TOKEN=${token.secret}`}
          />
        </>
      ) : (
        <>
          <Input
            label={t("What it is for")}
            value={name}
            set={setName}
            maxLength={100}
            required
            autofocus
          />
          <Select
            label={t("Good for")}
            value={days}
            set={setDays}
            options={[
              ["7", t("A week")],
              ["90", t("90 days")],
              ["365", t("A year")],
            ]}
          />
        </>
      )}
    </Dialog>
  );
}

export function Tokens(): VNode {
  const tokens = useGet("GET /tokens", {});
  const closing = (close: () => void) => (): void => {
    close();
    tokens.reload();
  };
  return (
    <Section
      title={t("API tokens")}
      actions={
        <DialogButton label={t("New token")}>
          {(close) => <NewToken onClose={closing(close)} />}
        </DialogButton>
      }
    >
      <Loaded from={tokens}>
        {({ tokens: list }) =>
          list.length ? (
            <ul class="list">
              {list.map((token) => (
                <li key={token.id}>
                  <div>
                    <b>{visible(token.name ?? token.id)}</b>
                    <small>
                      {token.user !== me().user && `${visible(token.user)} · `}
                      {t("made {time}", { time: moment(token.created_ms) })}
                      {token.expires_ms &&
                        ` · ${t("expires {time}", { time: moment(token.expires_ms) })}`}
                    </small>
                  </div>
                  <DialogButton label={t("Revoke")}>
                    {(close) => (
                      <Dialog
                        title={t("Revoke this token?")}
                        verb={t("Revoke")}
                        danger
                        onClose={closing(close)}
                        work={() => call("DELETE /tokens/{id}", { path: { id: token.id } })}
                      >
                        <p>
                          {t("Whatever uses “{name}” stops working at once.", {
                            name: visible(token.name ?? token.id),
                          })}
                        </p>
                      </Dialog>
                    )}
                  </DialogButton>
                </li>
              ))}
            </ul>
          ) : (
            <p class="muted">
              {t("There are none. A token lets a script, or Prometheus, use the API as you.")}
            </p>
          )
        }
      </Loaded>
    </Section>
  );
}
