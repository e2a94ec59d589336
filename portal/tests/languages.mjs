// Choosing a language, and what depends on it: errors, endings, numbers, and the apps' origin.
import assert from "node:assert/strict";
import { berth, button, facts, field, inFirefox, link, scenario } from "./rig.mjs";

const json = (...words) => JSON.parse(berth(...words, "--json"));
const problemOf = (input) => input.evaluate(({ validationMessage }) => validationMessage);

async function retype(input, text) {
  await input.clear();
  await input.pressSequentially(text);
}

await scenario(async (open) => {
  const english = await open(facts.url, { locale: "sv-SE" });
  await english.getByText("Log in to berth").waitFor();
  const fetched = () => performance.getEntriesByType("resource").map(({ name }) => name);
  assert.doesNotMatch((await english.evaluate(fetched)).join(), /\/(de|fr|ja|pt-BR)-/);

  const page = await open(facts.url, { locale: "fr-CA" });
  await field(page, "Nom d’utilisateur").fill(facts.analyst.name);
  await field(page, "Mot de passe").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("Le nom ou le mot de passe est incorrect.").waitFor();
  await page.getByText("Les traductions sont automatiques.").waitFor();
  await field(page, "Langue").selectOption({ label: "Deutsch" });
  await field(page, "Benutzername").fill(facts.analyst.name);
  await field(page, "Passwort").fill(facts.analyst.password);
  await page.keyboard.press("Enter");
  await link(page, "Neue Sitzung").waitFor();
  assert.equal(await page.locator("html").getAttribute("lang"), "de");

  // Endings are stored in English, and a name that looks like a message stays as it is.
  await page.goto(`${facts.url}/jobs/${facts.failed}`);
  await page.getByRole("heading", { name: "<b>{count}</b> it was stopped" }).waitFor();
  await page.getByText(/mit Exit-Code 3\./).waitFor();
  await page.goto(`${facts.url}/jobs/${facts.orphan}`);
  await page.getByText(`Er wartete auf Job ${facts.failed}, der nicht erfolgreich war.`).waitFor();
  await page.goto(`${facts.url}/jobs/${facts.unlaunched}`);
  await page
    .getByText("Fehler beim Ausführen von /nowhere: Datei oder Ordner nicht gefunden")
    .first()
    .waitFor();
  await page.goto(`${facts.url}/jobs/${facts.later}`);
  await page.getByText(/soll nicht vor \d\d\.\d\d\.2099, \d\d:\d\d beginnen/).waitFor();

  await page.goto(`${facts.url}/jobs/new`);
  await field(page, "Befehl").fill("true");
  await retype(field(page, "Stunden"), "30,5");
  await page
    .getByText("Queue „main“ erlaubt 1 Tg., aber dieser Job fordert 1 Tg. 6 Std. 30 Min. an.")
    .waitFor();
  await retype(field(page, "Stunden"), "1.500");
  assert.equal(await problemOf(field(page, "Stunden")), "Schreiben Sie 1500 oder 1,5.");
  await retype(field(page, "Stunden"), "1,5");
  await button(page, "Einreichen").click();
  await page.waitForURL(/jobs\/\d+$/);
  assert.equal(json("show", page.url().split("/").at(-1)).time_limit_s, 5400);

  await link(page, `Konto ${facts.analyst.name}`).click();
  await field(page, "Sprache").selectOption({ label: "日本語" });
  await link(page, "ジョブ").click();
  await link(page, "ジョブを投入").click();
  await field(page, "コマンド").and(page.locator("textarea")).fill("true");
  await retype(field(page, "時間"), "２。５");
  await retype(field(page, "アレイの添字"), "１ー３");
  await field(page, "名前").focus();
  if (!inFirefox) {
    // The Enter that ends an input method's conversion must not send the form.
    const browser = await page.context().newCDPSession(page);
    const selection = { selectionStart: 2, selectionEnd: 2 };
    await browser.send("Input.imeSetComposition", { text: "解析", ...selection });
    const enter = { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 };
    await browser.send("Input.dispatchKeyEvent", enter);
  }
  await page.keyboard.insertText("解析");
  await page.keyboard.type("2");
  await button(page, "投入").click();
  await page.waitForURL(/jobs\/\d+$/);
  const array = json("show", page.url().split("/").at(-1));
  assert.deepEqual([array.name, array.tasks, array.time_limit_s], ["解析2", 3, 9000]);

  // Her choice reaches the apps' origin, though the browser asks for French.
  await page.goto(`${facts.url}/sessions/new`);
  await page.locator(".apps").getByText("Echo").click();
  await button(page, "起動").click();
  const url = await link(page, "接続").getAttribute("href");
  const app = await page.context().newPage();
  await app.goto(`${url}?page=hello`);
  await app.getByText("hello", { exact: true }).waitFor();
  berth("cancel", /\/s\/(\d+)/.exec(url)[1]);
  await app.getByText("このセッションは終了しました: root が停止しました。").waitFor();
  await page.getByText(/^root が停止しました。/).waitFor();
  await app.evaluate(() => localStorage.clear());
  await app.reload();
  await app.getByRole("heading", { name: /^セッション \d+ は終了しています$/ }).waitFor();
  await link(app, "セッション一覧へ").waitFor();
});
