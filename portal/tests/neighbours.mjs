// What a second user, and a page that an app serves, can and cannot reach.
import assert from "node:assert/strict";
import { connect, launch } from "./jupyter.mjs";
import { berth, facts, link, logIn, scenario, sendPassword } from "./rig.mjs";

await scenario(async (open) => {
  const page = await open();
  await logIn(page, facts.analyst);
  const id = await launch(page, { app: "Echo" });
  const app = await connect(page, id);
  await app.getByText('"target"').waitFor();
  const address = app.url();
  assert.notEqual(new URL(address).origin, facts.url);
  assert.doesNotMatch(await app.locator("body").innerText(), /__Host/i);

  await app.goto(`${address}?page=<p>a page of the app</p>`);
  const answers = [];
  app.on(
    "response",
    (reply) => reply.url().startsWith(`${facts.url}/api`) && answers.push(reply.status()),
  );
  const seen = await app.evaluate(async (api) => {
    const body = JSON.stringify({ command: ["true"] });
    const tried = (path, options) =>
      fetch(api + path, { credentials: "include", ...options }).then(
        (reply) => reply.text(),
        () => "",
      );
    const socket = new WebSocket(`${api.replace("https", "wss")}/events`);
    return [
      document.cookie,
      await new Promise((resolve) =>
        Object.assign(socket, { onopen: () => resolve("open"), onerror: () => resolve("") }),
      ),
      await tried("/home"),
      await tried("/home", { mode: "no-cors" }),
      await tried("/jobs", { method: "POST", body, mode: "no-cors" }),
      await tried("/jobs", { method: "POST", body, headers: { "Berth-Portal": "1" } }),
    ].join("");
  }, `${facts.url}/api/v1`);
  assert.equal(seen, "");
  assert(answers.every((status) => status === 403));
  assert.equal(JSON.parse(berth("jobs", "--all", "--json")).length, id);

  const other = await open(address);
  await sendPassword(other, facts.student);
  await other.getByText(`you have no session ${id}`).waitFor();
  await link(other, "Go to your sessions").click();
  await other.getByText("Work on the cluster from here").waitFor();
  await other.goto(`${facts.url}/jobs/${facts.job}`);
  await other.getByText(`private to ${facts.analyst.name}`).waitFor();
  await other.goto(`${facts.url}/file/theirs/secret`);
  await other.getByText("Permission denied").waitFor();
  const statuses = await other.evaluate(
    (paths) => Promise.all(paths.map(async (path) => (await fetch(`/api/v1/jobs/${path}`)).status)),
    [
      `${id}/logs`,
      ...["logs", "results", "results.tar.gz", "draft"].map((part) => `${facts.job}/${part}`),
    ],
  );
  assert.deepEqual(statuses, [403, 403, 403, 403, 403]);
});
