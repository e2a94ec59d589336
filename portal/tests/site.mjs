// The site's name, notice and logo, before the login and after it.
import assert from "node:assert/strict";
import { picture } from "./jobs-rig.mjs";
import { berth, eventually, facts, logIn, scenario } from "./rig.mjs";

async function seeAll(page, where) {
  await page.getByText(facts.name, { exact: true }).waitFor();
  await page.getByText(facts.notice, { exact: true }).waitFor();
  await eventually(() => page.locator(".site-logo").evaluate((image) => image.naturalWidth));
  await eventually(async () => (await page.title()).endsWith(facts.name));
  await picture(page, `site-${where}`);
}

await scenario(async (open) => {
  const page = await open();
  await seeAll(page, "login");
  await logIn(page, facts.analyst);
  await seeAll(page, "inside");

  const alone = await open(facts.url + (await page.locator(".site-logo").getAttribute("src")));
  assert.equal(await alone.locator("svg").getAttribute("id"), null);

  berth("config", "unset", "cluster", "site_notice");
  berth("config", "logo", "--remove");
  await page.getByText(facts.notice).waitFor({ state: "detached" });
  await page.locator(".site-logo").waitFor({ state: "detached" });
});
