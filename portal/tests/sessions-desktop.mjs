// A desktop shows a window and takes keys. Keys keep it awake, and its frames do not.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { picture } from "./jobs-rig.mjs";
import { connect, launch } from "./jupyter.mjs";
import { berth, card, eventually, facts, logIn, scenario } from "./rig.mjs";

const sleepOf = (id) => JSON.parse(berth("show", String(id), "--json")).sleep;

function sleepAfter(time) {
  const input = `${berth("config", "show")}\n[cluster]\nsleep_after = ${time}\n`;
  execFileSync("berth", ["config", "apply", "-"], { input });
}

function written(name) {
  const path = `${facts.analyst.home}/${name}`;
  return eventually(() => existsSync(path) && readFileSync(path, "utf8").trim());
}

/** Waits until a window's worth of the screen has this colour, and returns the middle of that. */
function findWindow(tab, colour) {
  function look(canvas, colour) {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [count, x, y] = [0, 0, 0];
    for (let at = 0; at < data.length / 4; at++) {
      if (colour.some((part, index) => Math.abs(data[4 * at + index] - part) > 16)) continue;
      count++;
      x += at % canvas.width;
      y += at / canvas.width;
    }
    return count > 50_000 && [x / count, y / count];
  }
  return eventually(() => tab.locator("#noVNC_container canvas").evaluate(look, colour));
}

await scenario(async (open) => {
  sleepAfter("1h");
  const page = await open();
  await logIn(page, facts.analyst);
  const id = await launch(page, { app: "Desktop" });
  const tab = await connect(page, id);
  const type = (line) => tab.keyboard.type(`${line}\n`, { delay: 20 });
  await tab.locator("html.noVNC_connected").waitFor();
  await tab.mouse.click(...(await findWindow(tab, [255, 255, 255])));
  await type("echo $((6 * 7)) >answer; printf '\\e]11;#00ff00\\a'");
  assert.equal(await written("answer"), "42");
  await findWindow(tab, [0, 255, 0]);
  await picture(tab, "desktop");

  // Like a clock in a panel. The browser asks for another frame after each.
  await type("while printf .; do read -t 1; done");
  sleepAfter("6s");
  for (const until = Date.now() + 14_000; Date.now() < until;) {
    await tab.keyboard.press("Shift", { delay: 500 });
    assert.equal(sleepOf(id), null);
  }
  await eventually(() => sleepOf(id)?.state === "asleep");
  sleepAfter("1h");
  const banner = tab.getByRole("alert", { name: "Your session" });
  await banner.getByText("It was idle, and fell asleep").waitFor();
  await picture(tab, "desktop-asleep");
  await eventually(async () => {
    await tab.keyboard.press("Control+c", { delay: 200 });
    return !sleepOf(id);
  });
  await banner.waitFor({ state: "detached" });
  await type("echo awake >after");
  assert.equal(await written("after"), "awake");

  await type("openbox --exit");
  await card(page, id).getByText("It was closed").waitFor();
});
