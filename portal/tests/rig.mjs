// What the scenarios share. Each is run by a test in tests/e2e, which starts the cluster and
// passes the facts about it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { chromium, firefox } from "playwright-core";
import { englishAmong, language, translated, watchTexts } from "./language.mjs";

const PATIENCE_MS = 90_000;

export const facts = JSON.parse(process.argv[2]);
export const inFirefox = facts.browser.name === "firefox";
const DOWNLOADS = join(facts.work, "..", "downloads");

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

/** Runs in each page, and lists the addresses of its WebSockets as each has its first message.
 * Playwright cannot report them from Firefox. */
function listSockets() {
  window.heardSockets = [];
  // noVNC would refuse a socket of a subclass.
  window.WebSocket = new Proxy(WebSocket, {
    construct(...words) {
      const made = Reflect.construct(...words);
      made.addEventListener("message", () => window.heardSockets.push(made.url), { once: true });
      return made;
    },
  });
}

/** Restarts it, and waits until a new WebSocket whose address holds `part` has had a message. */
export async function restartAndRejoin(page, part) {
  await page.evaluate(() => (window.heardSockets.length = 0));
  await restartController();
  await eventually(() =>
    page.evaluate((part) => window.heardSockets.some((url) => url.includes(part)), part),
  );
}

const named = (name, values) => ({ name: translated(name, values), exact: true });
export const button = (within, name) => within.getByRole("button", named(name));
export const link = (within, name) => within.getByRole("link", named(name));
export const field = (within, name) => within.getByLabel(translated(name), { exact: true });
export const card = (page, id) => page.getByRole("article", named("Session {id}", { id }));

export async function sendPassword(page, { name, password }) {
  await field(page, "User name").fill(name);
  await field(page, "Password").fill(password);
  await page.keyboard.press("Enter");
}

export async function logIn(page, person) {
  await sendPassword(page, person);
  await page.getByRole("navigation", named("Main")).waitFor();
}

function filesAt(path) {
  if (statSync(path).isDirectory())
    return readdirSync(path).flatMap((name) => filesAt(join(path, name)));
  return [path];
}

/** Firefox cannot be told of a drag from outside, so the page makes one up for a file. A folder
 * goes through the page's chooser of folders, which leaves out empty ones. */
async function dropInFirefox(page, top) {
  const files = filesAt(top).map((path) => ({
    path: relative(dirname(top), path),
    bytes: [...readFileSync(path)],
  }));
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const { path, bytes } of files) {
      const file = new File([new Uint8Array(bytes)], path.split("/").at(-1));
      dataTransfer.items.add(Object.defineProperty(file, "webkitRelativePath", { value: path }));
    }
    if (files[0].path.includes("/")) {
      const chooser = document.querySelector("input[webkitdirectory]");
      chooser.files = dataTransfer.files;
      return void chooser.dispatchEvent(new Event("change", { bubbles: true }));
    }
    for (const type of ["dragenter", "dragover", "drop"])
      document
        .elementFromPoint(600, 300)
        .dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}

/** As if it were dragged from a file manager. */
export async function drop(page, path) {
  if (inFirefox) return dropInFirefox(page, path);
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await browser.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
}

/** Playwright misses some of Firefox's downloads, so this watches the folder that they go to.
 * Firefox writes each to a ".part" file, beside an empty one that has its name. */
async function downloadedByFirefox(start) {
  mkdirSync(DOWNLOADS, { recursive: true });
  await start.click();
  const name = await eventually(() => {
    const [name, ...others] = readdirSync(DOWNLOADS);
    const isAlone = name && !others.length && !name.endsWith(".part");
    return isAlone && statSync(join(DOWNLOADS, name)).size && name;
  });
  const bytes = readFileSync(join(DOWNLOADS, name));
  rmSync(join(DOWNLOADS, name));
  return { name, bytes };
}

export async function downloaded(page, start) {
  if (inFirefox) return downloadedByFirefox(start);
  // The link opens a tab, which gets the event in the page's place if it is ready in time.
  const inTab = page
    .context()
    .waitForEvent("page")
    .then(
      (tab) => new Promise((resolve) => tab.once("download", resolve)),
      () => new Promise(() => {}),
    );
  const begun = Promise.race([page.waitForEvent("download"), inTab]);
  const [download] = await Promise.all([begun, start.click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

function launchBrowser() {
  const executablePath = facts.browser.path;
  // This channel drives an ordinary Firefox, and not Playwright's own build of it.
  if (inFirefox)
    return firefox.launch({ executablePath, channel: "moz-firefox", downloadsPath: DOWNLOADS });
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Runs the steps, which get a function that opens the portal in a new browser. It fails if the
 * portal's script throws, if the portal asks another site for anything, or if it shows English
 * though the facts name another language. */
export async function scenario(steps) {
  const browser = await launchBrowser();
  const [faults, texts] = [[], []];
  const isPortal = (url) => url.startsWith(`${facts.url}/`) || url.startsWith(`blob:${facts.url}/`);
  async function open(url = facts.url, options = {}) {
    const context = await browser.newContext({
      ignoreHTTPSErrors: true,
      viewport: { width: 1280, height: 800 },
      locale: language,
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    await context.addInitScript(listSockets);
    if (language) {
      await context.exposeFunction("noteTexts", (news) => texts.push(...news));
      await context.addInitScript(watchTexts, facts.url);
    }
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
    assert.equal(texts.length > 0, !!language);
    assert.deepEqual(englishAmong(new Set(texts), facts.usersWords ?? []), []);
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
