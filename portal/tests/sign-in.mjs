// Signing in at Glewlwyd: the first visit, a session, a later visit, and a laptop's terminal.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { button, eventually, facts, link, scenario, sendPassword } from "./rig.mjs";

async function signIn(page) {
  await link(page, "Sign in with Example University").click();
  await page.getByPlaceholder("Your username").fill(facts.there.name);
  await page.getByPlaceholder("Your password").fill(facts.there.password);
  await button(page, "OK").click();
}

await scenario(async (open) => {
  const page = await open();
  await link(page, "Sign in with Example University").waitFor();
  await signIn(page);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText("You have signed in as a.silva").waitFor();
  await page.reload();
  await button(page, "I have no account on the cluster").waitFor();
  await sendPassword(page, facts.analyst);
  await page.getByRole("navigation", { name: "Main" }).waitFor();

  // From now on, the provider alone lets her in.
  const later = await open(`${facts.url}/sessions/new`);
  await signIn(later);
  await later.getByRole("button", { name: "Continue" }).click();
  await later.locator(".apps").getByText("Terminal", { exact: true }).click();
  await button(later, "Launch").click();
  await later.getByText("Connected to").waitFor();
  await later.keyboard.type("id -un >~/who\n");
  const proof = `${facts.analyst.home}/who`;
  await eventually(() => existsSync(proof) && statSync(proof).size);
  assert.equal(readFileSync(proof, "utf8"), `${facts.analyst.name}\n`);

  const env = { PATH: process.env.PATH, HOME: facts.laptop };
  const login = spawn("berth", ["login", facts.url], { env, timeout: 120_000 });
  let said = "";
  login.stdout.on("data", (data) => (said += data));
  await later.goto(await eventually(() => /https:\S+(?=\n)/.exec(said)?.[0]));
  await button(later, "Allow").waitFor();
  await button(later, "Allow").click();
  await later.getByText("The terminal is logged in").waitFor();
  await eventually(() => said.includes(`Logged in as ${facts.analyst.name}`));
});
