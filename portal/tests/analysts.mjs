// An analyst who works only in a browser, from her first login to an ended session's card.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, launch, newNotebook, runCell, stop } from "./jupyter.mjs";
import { language, partOf, translated } from "./language.mjs";
import {
  button,
  card,
  eventually,
  facts,
  field,
  link,
  logIn,
  restartAndRejoin,
  scenario,
} from "./rig.mjs";

const PYTHON = "Python 3 (ipykernel)";
const PRINT_GPU = "import os; print(os.environ['BERTH_GPU_UUIDS'])";
const SHOWN = {
  en: {
    card: "80G or more",
    why: /It needs 1 GPU.*Expected start/,
    left: /^(5h|4h5\dm) left$/,
    memory: "62.5G",
  },
  "pt-BR": {
    card: "80\u00a0GB ou mais",
    why: /Precisa de 1 GPU.*Início previsto/,
    left: /^restam (5\sh|4\sh 5\d\smin)$/,
    memory: "62,5 GB",
  },
}[language ?? "en"];

await scenario(async (open) => {
  const page = await open();
  await logIn(page, facts.analyst);

  await link(page, "New session").click();
  await page.getByText(partOf("It starts now")).waitFor();
  assert.equal(await field(page, "GPU type").count(), 0);
  await field(page, "GPUs").fill("1");
  const types = await field(page, "GPU type").locator("option").allInnerTexts();
  assert.deepEqual(types, [translated("Any"), ...Object.keys(facts.gpus)]);
  assert.equal(await field(page, "GPU type").inputValue(), "");
  await field(page, "Memory of each GPU").selectOption({ label: SHOWN.card });
  await field(page, "Unit of memory").selectOption("MB");
  await field(page, "Memory").fill("64000");
  await field(page, "Hours").fill("168");
  await button(page, "Launch").click();
  const first = await connect(page, 1);
  await newNotebook(first, PYTHON);
  assert.equal(await runCell(first, PRINT_GPU), facts.gpus.a100);

  writeFileSync("survey.csv", "age\n41\n");
  const [chooser] = await Promise.all([
    first.waitForEvent("filechooser"),
    first.getByTitle("Upload Files").click(),
  ]);
  await chooser.setFiles("survey.csv");
  await first.locator(".jp-DirListing-item", { hasText: "survey.csv" }).waitFor();
  assert.equal(readFileSync(`${facts.analyst.home}/survey.csv`, "utf8"), "age\n41\n");
  await first.getByRole("tab", { name: "survey.csv" }).waitFor();
  await first.getByRole("tab", { name: "Untitled.ipynb" }).click();
  const install =
    "!python -m venv --system-site-packages --without-pip mine && " +
    "mine/bin/python -m ipykernel install --user --name mine --display-name Mine";
  assert.match(await runCell(first, install), /Installed kernelspec mine/);
  await first.close();
  await stop(page, 1);

  await link(page, "New session").click();
  assert.equal(await field(page, "Memory").inputValue(), "64000");
  assert.equal(await field(page, "Memory of each GPU").inputValue(), String(80 * 2 ** 30));
  const labs = [];
  for (const [gpuType, uuid] of Object.entries(facts.gpus)) {
    const id = await launch(page, { gpuType, Hours: 2 });
    await labs.at(-1)?.lab.close();
    const lab = await connect(page, id);
    await newNotebook(lab, "Mine");
    assert.equal(await runCell(lab, PRINT_GPU), uuid);
    labs.push({ id, lab });
  }
  const { id, lab } = labs.at(-1);
  assert.equal(
    await runCell(lab, "import sys; kept = 42; print(sys.prefix)"),
    `${facts.analyst.home}/mine`,
  );

  const waiting = await launch(page, { gpuType: "Any" });
  await card(page, waiting).getByText(SHOWN.why).waitFor();
  await stop(page, labs[0].id);
  await link(card(page, waiting), "Connect").waitFor();
  await stop(page, waiting);

  await button(card(page, id), "Extend").click();
  await field(page, "More hours").fill("3");
  await page.keyboard.press("Enter");
  await card(page, id).getByText(SHOWN.left).waitFor();
  assert.equal(await runCell(lab, "print(kept)"), "42");

  await restartAndRejoin(lab, "/channels");
  assert.equal(await runCell(lab, "print(kept + 1)"), "43");

  await stop(page, id);
  await page.reload();
  await link(card(page, id), "Log").click();
  await page
    .getByRole("region", { name: translated("Output of {job}", { job: id }) })
    .getByText("Kernel started")
    .waitFor();
  await page.goBack();
  await button(card(page, id), "Delete").click();
  await eventually(async () => !(await card(page, id).count()));
  await button(card(page, 1), "Relaunch").click();
  await card(page, waiting + 1)
    .getByText(SHOWN.memory)
    .waitFor();
});
