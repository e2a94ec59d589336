// A login for which PAM asks for a one-time code, and then for a new password.
import { facts, field, scenario, sendPassword } from "./rig.mjs";

await scenario(async (open) => {
  const german = await open(facts.url, { locale: "de" });
  for (const [kind, text] of [
    ["username", facts.analyst.name],
    ["current-password", facts.analyst.password],
    ["one-time-code", facts.codes[0]],
    ["current-password", facts.analyst.password],
    ["new-password", "a new one!"],
  ]) {
    await german.locator(`input[autocomplete=${kind}]`).fill(text);
    if (kind !== "username") await german.keyboard.press("Enter");
  }
  await german.getByLabel(/Passwort.*(noch einmal|wiederholen)/).fill("another");
  await german.keyboard.press("Enter");
  await german.getByText("Die beiden Passwörter stimmen nicht überein").waitFor();

  const page = await open();
  async function answer(label, text) {
    await field(page, label).waitFor();
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  }
  await sendPassword(page, facts.analyst);
  await answer("One-time code", "000000");
  await page.getByText("the password or the code is wrong").waitFor();
  await sendPassword(page, facts.analyst);
  await answer("One-time code", facts.codes[1]);
  await page.getByText("Your password has expired").waitFor();
  await answer("Current password", facts.analyst.password);
  await answer("New password", "a new one!");
  await answer("New password, once more", "a new one!");
  await page.getByRole("navigation", { name: "Main" }).waitFor();
});
