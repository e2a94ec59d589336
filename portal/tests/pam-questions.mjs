// A login for which PAM asks for a one-time code, and then for a new password.
import { facts, field, scenario, sendPassword } from "./rig.mjs";

await scenario(async (open) => {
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
  await answer("One-time code", facts.code);
  await page.getByText("Your password has expired").waitFor();
  await answer("Current password", facts.analyst.password);
  await answer("New password", "a new one!");
  await answer("New password, once more", "a new one!");
  await page.getByRole("navigation", { name: "Main" }).waitFor();
});
