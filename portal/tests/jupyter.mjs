// Launching JupyterLab from the portal, and working in it.
import { partOf, translated } from "./language.mjs";
import { button, card, eventually, field, link } from "./rig.mjs";

/** Returns the session's id, from the sessions page. */
export async function launch(page, { app = "JupyterLab", environment, gpuType, ...amounts }) {
  await link(page, "Sessions").click();
  await link(page, "New session").click();
  await page.locator(".apps").getByText(translated(app), { exact: true }).click();
  if (environment) await field(page, "Environment").selectOption({ label: environment });
  for (const [name, value] of Object.entries(amounts)) await field(page, name).fill(String(value));
  if (gpuType) await field(page, "GPU type").selectOption({ label: translated(gpuType) });
  const [reply] = await Promise.all([
    page.waitForResponse((each) => each.url().endsWith("/v1/sessions") && each.status() === 201),
    button(page, "Launch").click(),
  ]);
  return (await reply.json()).id;
}

export async function connect(page, id) {
  const [tab] = await Promise.all([
    page.context().waitForEvent("page"),
    link(card(page, id), "Connect").click(),
  ]);
  return tab;
}

export async function stop(page, id) {
  await button(card(page, id), "Stop").click();
  await button(page, "Stop session").click();
  await card(page, id).getByText(partOf("It was stopped")).waitFor();
}

export async function newNotebook(lab, kernel) {
  await lab.locator("#jupyterlab-splash").waitFor({ state: "detached" });
  await lab.locator(".jp-FileBrowser-toolbar [data-command='launcher:create']").click();
  await lab
    .locator(`.jp-Launcher:visible .jp-LauncherCard[data-category=Notebook][title="${kernel}"]`)
    .click();
  await idle(lab, kernel);
}

/** The status bar alone will not do, since it may still be about another notebook. */
export async function idle(lab, kernel) {
  const notebook = lab.locator(".jp-NotebookPanel:visible");
  await notebook.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").waitFor();
  await lab.getByText(`${kernel} | Idle`).waitFor();
}

/** Runs code in the notebook's last cell, and returns what it printed. */
export async function runCell(lab, code) {
  const cells = lab.locator(".jp-NotebookPanel:visible .jp-CodeCell");
  const count = await cells.count();
  const cell = cells.nth(count - 1);
  // After an outage JupyterLab may say so in a dialog, which takes the first Enter for itself.
  await eventually(async () => {
    await cell.locator(".cm-content").fill(code);
    await lab.keyboard.press("Shift+Enter");
    await lab.evaluate(
      () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))),
    );
    return (await cells.count()) > count;
  });
  return eventually(async () =>
    (await cell.locator(".jp-OutputArea-output").allInnerTexts()).join("").trim(),
  );
}
