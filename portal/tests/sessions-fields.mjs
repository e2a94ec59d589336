// An app's own fields in the launch form.
import assert from "node:assert/strict";
import { picture } from "./jobs-rig.mjs";
import { button, card, facts, field, logIn, scenario } from "./rig.mjs";

async function openForm(open) {
  const page = await open(`${facts.url}/sessions/new`);
  await logIn(page, facts.analyst);
  await page.locator(".apps").getByText("Echo", { exact: true }).click();
  return page;
}

await scenario(async (open) => {
  const page = await openForm(open);
  assert.equal(await field(page, "Workers").inputValue(), "4");
  assert.equal(await field(page, "Rate").inputValue(), "0.00025");
  await field(page, "<b>Title</b>").fill("x".repeat(61));
  await field(page, "Data").fill("~/data");
  await field(page, "Workers").fill("8");
  await field(page, "Model").selectOption("very large");
  await field(page, "Debug").check();
  await button(page, "Launch").click();
  await page.getByRole("alert").getByText("61 characters is too long").waitFor();
  await picture(page, "fields");
  await field(page, "<b>Title</b>").fill("a $b");
  await button(page, "Launch").click();
  await card(page, 1).waitFor();

  const elsewhere = await openForm(open);
  assert.equal(await field(elsewhere, "Data").inputValue(), "~/data");
  assert.equal(await field(elsewhere, "Model").inputValue(), "very large");
  assert(await field(elsewhere, "Debug").isChecked());
});
