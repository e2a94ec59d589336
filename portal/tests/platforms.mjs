// Where machines differ in kind, the form asks which a job is for.
import assert from "node:assert/strict";
import { berth, button, facts, field, link, scenario } from "./rig.mjs";

await scenario(async (open) => {
  const page = await open(berth("login"));
  await link(page, "Jobs").click();
  await link(page, "Submit a job").first().click();
  await field(page, "Command").fill("echo this is $(uname -m)");
  await field(page, "Folder").fill(facts.work);
  await page.getByText("It starts now, on n1.").waitFor();
  const kind = field(page, "Kind of machine");
  assert.deepEqual(await kind.getByRole("option").allInnerTexts(), [
    "The server's",
    "Any",
    ...facts.platforms,
  ]);
  await kind.selectOption("linux/i686");
  await page.getByText("It starts now, on old.").waitFor();
  await button(page, "Submit").click();
  await page.getByText(/It ran for .* on old/).waitFor();
  await page.getByText("this is i686").waitFor();
});
