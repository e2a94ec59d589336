// Every page, in both themes and at two widths: axe-core finds nothing serious, and nothing sticks
// out sideways or out of its box. With `pictures`, it leaves a screenshot of each in that folder.
import assert from "node:assert/strict";
import axe from "axe-core";
import { launch } from "./jupyter.mjs";
import { findMisfits, language, partOf, translated } from "./language.mjs";
import { berth, button, card, facts, field, link, logIn, scenario } from "./rig.mjs";

const LOOKS = [
  ["light", 1280, 800],
  ["dark", 1280, 800],
  ["light", 390, 780],
  ["dark", 390, 780],
].filter(([theme]) => theme === "light" || !language);
const findings = [];

async function inspect(page, name, awaited) {
  await (typeof awaited === "string" ? page.getByText(partOf(awaited)).first() : awaited).waitFor();
  await page.locator(".skeleton").first().waitFor({ state: "detached" });
  // The markup is the same in every language, and axe takes long.
  if (!language) await page.evaluate(axe.source);
  for (const [colorScheme, width, height] of LOOKS) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const { violations } = await page.evaluate(
      () => window.axe?.run({ resultTypes: ["violations"] }) ?? { violations: [] },
    );
    const look = `${name}-${colorScheme}-${width}`;
    for (const { id, impact, nodes } of violations)
      if (impact === "serious" || impact === "critical")
        findings.push(`${look}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
      findings.push(`${look}: it is too wide`);
    for (const text of await page.evaluate(findMisfits)) findings.push(`${look}: no room: ${text}`);
    if (facts.pictures)
      await page.screenshot({ path: `${facts.pictures}/${look}.png`, fullPage: !!language });
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}

async function visit(page, path, name, awaited) {
  await page.goto(facts.url + path);
  await inspect(page, name, awaited);
}

await scenario(async (open) => {
  const page = await open();
  await inspect(page, "login", "Log in to berth");
  await visit(page, "/login/used", "used-link", "It has been used");
  await link(page, "Log in with a password").click();
  await logIn(page, facts.analyst);
  await inspect(page, "no-sessions", "Work on the cluster");

  const ended = await launch(page, { app: "Terminal", environment: "PyTorch", Hours: 1 });
  await page.getByText(partOf("Connected to")).waitFor();
  await page.keyboard.type("ls --color; echo $((6 * 7))\n");
  await inspect(page, "terminal", page.getByText("42", { exact: true }));
  await page.keyboard.type("exit\n");
  await launch(page, { environment: "Plain" });
  await launch(page, {
    environment: "PyTorch",
    Hours: 8,
    Cores: 4,
    Memory: 64,
    GPUs: 1,
    gpuType: "a100",
  });
  await launch(page, { app: "VS Code", Hours: 2, Cores: 2, Memory: 16, GPUs: 2, gpuType: "a100" });
  await card(page, ended + 2)
    .getByText(/87\s?%/)
    .waitFor();
  await card(page, ended + 1)
    .getByText("conda install")
    .waitFor();
  await inspect(page, "sessions", "Expected start");
  await button(card(page, ended + 2), "Extend").click();
  await inspect(page, "extend", "It would end");
  await visit(page, `/sessions/${ended + 2}/extend`, "extend-page", "It would end");
  await visit(page, "/sessions/new", "launch", "It would wait");

  await visit(page, "/jobs", "jobs", "train-resnet");
  await visit(page, "/jobs?search=nothing", "no-jobs", "No job matches");
  await visit(page, `/jobs/${facts.running}`, "job-running", page.locator("canvas").nth(3));
  await visit(page, `/jobs/${facts.pending}`, "job-pending", "it starts now");
  await visit(page, `/jobs/${facts.bundled}`, "job-results", "3 files read");
  await visit(page, `/jobs/${facts.array}`, "job-array", `${facts.array}_1`);
  await visit(page, `/jobs/${facts.workflow}`, "workflow", page.locator(".stage.failed"));
  await visit(page, "/jobs/9999", "job-missing", "There is no job");
  await page.goto(`${facts.url}/jobs/new`);
  await field(page, "Command").and(page.locator("textarea")).fill("python train.py");
  // Whether it may pass the waiting session depends on how long the jobs without a limit have run.
  await inspect(page, "submit", page.locator(".notice:is(.good, .wait)"));

  await page.goto(`${facts.url}/files`);
  await page
    .getByText(translated("Upload files"))
    .setInputFiles({ name: "notes.md", mimeType: "text/plain", buffer: Buffer.from("x") });
  await inspect(page, "files-upload", button(page, "Skip"));
  await button(page, "Skip").click();
  await field(page, translated("Select {name}", { name: "notes.md" })).check();
  await inspect(page, "files", page.locator(".selection"));
  await button(page, "Move").click();
  await inspect(page, "move", "Move here");
  await visit(page, "/files/models", "empty-folder", "Nothing is here");
  await visit(page, "/file/notes.md", "file", "Survey notes");
  await visit(page, "/file/notes.md?edit=yes", "edit", "Contents");
  await visit(page, "/account", "account", "There are none");
  await visit(page, "/account/password", "password", "your Unix account.");
  await visit(page, "/nowhere", "missing", "nothing at this address");

  await launch(page, { app: "Terminal", Hours: 0.01, GPUs: 0 });
  await link(page, "Sessions").click();
  await inspect(page, "warning", "Save your work, or extend it");
  assert.match(await page.title(), /^⚠/);

  const admin = await open(berth("login"));
  await link(admin, "Cluster").click();
  await inspect(admin, "nodes", link(admin, facts.student.name).first());
  await visit(admin, "/cluster/queues", "queues", "Longest");
  await visit(admin, "/cluster/reservations", "reservations", "There are no reservations");
  await visit(admin, "/cluster/nodes/spare", "node", "It has not joined");
  await visit(admin, "/cluster/usage", "usage", "Hours by");
  await visit(admin, "/cluster/configuration", "configuration", admin.locator(".list li").first());
  await visit(admin, "/cluster/people", "people", "no password yet");
  const dialogs = [
    ["/cluster/people", "Add a person"],
    ["/cluster/reservations", "Reserve nodes"],
    ["/cluster", "Drain"],
    [`/jobs/${facts.array}`, "Cancel job"],
    ["/account", "New token"],
  ];
  for (const [path, name] of dialogs) {
    await admin.goto(facts.url + path);
    await button(admin, name).click();
    await inspect(admin, name.toLowerCase().replaceAll(" ", "-"), admin.getByRole("dialog"));
  }
  assert.deepEqual(findings, []);
});
