// What the scenarios share. Each is run by a test in tests/e2e, which starts the cluster and
// passes the facts about it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const PATIENCE_MS = 90_000;

export const facts = JSON.parse(process.argv[2]);

export function berth(...words) {
  return execFileSync("berth", words, { encoding: "utf8" }).trim();
}

/** Returns the first true value. */
export async function eventually(condition) {
  for (const deadline = Date.now() + PATIENCE_MS; ;) {
    const value = await condition();
    if (value) return value;
    assert(Date.now() < deadline, `this did not happen: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

export function controllerPid() {
  return Number(readFileSync(join(process.env.BERTH_STATE, "berthd.pid"), "utf8"));
}

export async function restartController() {
  process.kill(controllerPid(), "SIGKILL");
  berth("up", "--detach");
}

/** Restarts it, and waits until a new WebSocket whose address holds `part` has had a message. */
export async function restartAndRejoin(page, part) {
  const hasNews = (socket) =>
    socket.waitForEvent("framereceived").then(
      () => true,
      () => false,
    );
  const rejoined = page.waitForEvent(
    "websocket",
    (socket) => socket.url().includes(part) && hasNews(socket),
  );
  await restartController();
  await rejoined;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const field = (within, name) => within.getByLabel(name, { exact: true });
export const card = (page, id) => page.getByRole("article", { name: `Session ${id}`, exact: true });

export async function sendPassword(page, { name, password }) {
  await field(page, "User name").fill(name);
  await field(page, "Password").fill(password);
  await page.keyboard.press("Enter");
}

export async function logIn(page, person) {
  await sendPassword(page, person);
  await page.getByRole("navigation", { name: "Main" }).waitFor();
}

/** As if it were dragged from a file manager. */
export async function drop(page, path) {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await browser.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
}

export async function downloaded(page, start) {
  const [download] = await Promise.all([page.waitForEvent("download"), start.click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

/** Runs the steps, which get a function that opens the portal in a new browser. It fails if the
 * portal's script throws, or if the portal asks another site for anything. */
export async function scenario(steps) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
  const faults = [];
  const isPortal = (url) => url.startsWith(`${facts.url}/`) || url.startsWith(`blob:${facts.url}/`);
  async function open(url = facts.url, options = {}) {
    const context = await browser.newContext({
      ignoreHTTPSErrors: true,
      viewport: { width: 1280, height: 800 },
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => isPortal(page.url()) && faults.push(error.stack));
    page.on("request", (request) => {
      if (isPortal(page.url()) && !request.isNavigationRequest() && !isPortal(request.url()))
        faults.push(request.url());
    });
    await page.goto(url);
    return page;
  }
  try {
    await steps(open);
    assert.deepEqual(faults, []);
  } catch (error) {
    for (const page of browser.contexts().flatMap((context) => context.pages()))
      console.log(
        page.url(),
        (await page.locator("body").innerText()).replace(/\s+/g, " ").slice(0, 1500),
      );
    console.log(
      faults,
      error.stack
        .split("\n")
        .filter((line, at) => at < 12 || line.includes(".mjs:"))
        .join("\n"),
    );
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
}
