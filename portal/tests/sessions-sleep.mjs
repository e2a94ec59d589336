// A JupyterLab tab that is left open sleeps, says so, and comes back to the same kernel.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { picture } from "./jobs-rig.mjs";
import { connect, idle, launch, newNotebook, runCell } from "./jupyter.mjs";
import { berth, button, card, eventually, facts, link, logIn, scenario } from "./rig.mjs";

const KERNEL = "Python 3 (ipykernel)";
const sleepOf = (id) => JSON.parse(berth("show", String(id), "--json")).sleep;

function sleepAfter(time) {
  const input = `${berth("config", "show")}\n[cluster]\nsleep_after = ${time}\n`;
  execFileSync("berth", ["config", "apply", "-"], { input });
}

/** Returns what ends it. */
function borrow(name) {
  const gate = `${facts.work}/${name}`;
  const line = `until [ -e ${gate} ]; do sleep 0.1; done`;
  const job = berth("submit", "--gpus", "1", "--time", "10m", "--", "sh", "-c", line);
  return { job, end: () => writeFileSync(gate, "") };
}

await scenario(async (open) => {
  sleepAfter("1h");
  const page = await open();
  await logIn(page, facts.analyst);
  const id = await launch(page, { GPUs: 1 });
  const lab = await connect(page, id);
  await newNotebook(lab, KERNEL);
  const code = "import cuda_program; tensor = cuda_program.Memory(8); print('kept')";
  assert.equal(await runCell(lab, code), "kept");

  sleepAfter("6s");
  for (const until = Date.now() + 14_000; Date.now() < until;) {
    await lab.keyboard.press("Shift", { delay: 500 });
    assert.equal(sleepOf(id), null);
  }
  await eventually(() => sleepOf(id)?.state === "asleep");
  sleepAfter("1h");
  const banner = lab.getByRole("alert", { name: "Your session" });
  await banner.getByText("It was idle, and fell asleep").waitFor();
  await card(page, id).getByText("Asleep", { exact: true }).waitFor();
  await page.getByText("1 session asleep.").waitFor();
  const reported = lab.waitForResponse(/used=1/);
  await lab.keyboard.press("Shift");
  await reported;
  assert.equal(sleepOf(id).state, "asleep");
  await picture(page, "card-asleep");
  await picture(lab, "lab-asleep");

  const first = borrow("first");
  await link(page, "Cluster").click();
  await page.getByText(`Lent by ${facts.analyst.name}`).waitFor();
  await picture(page, "cluster-lent");
  await button(banner, "Wake").click();
  await banner.getByText(`Job ${first.job} has borrowed what it needs`).waitFor();
  await banner.getByText("at the latest").waitFor();
  berth("update", String(id), "--time", "9m");
  await banner.getByText("Its time limit may come before it wakes").waitFor();
  await link(banner, "Extend").waitFor();
  await picture(lab, "lab-waiting");
  first.end();
  await banner.waitFor({ state: "detached" });
  await lab.locator(".jp-Dialog").waitFor({ state: "detached" });
  await idle(lab, KERNEL);
  assert.equal(await runCell(lab, "print(tensor.is_intact())"), "True");
  await lab.keyboard.press("Control+s");
  await lab.close();

  await link(page, "Sessions").click();
  await button(card(page, id), "Sleep").click();
  await button(card(page, id), "Wake").waitFor();
  const second = borrow("second");
  await eventually(() => JSON.parse(berth("show", second.job, "--json")).state === "running");
  const again = await connect(page, id);
  await again.getByText(`Job ${second.job} has borrowed what it needs`).waitFor();
  await button(card(page, id), "Stop waiting").waitFor();
  await picture(again, "connect-waiting");
  await picture(page, "card-waiting");
  second.end();
  await again.locator(".jp-FileBrowser-toolbar").waitFor();

  await page.goto(`${facts.url}/cluster/usage`);
  await page.getByText("won by sleep").waitFor();
  await picture(page, "usage");
});
