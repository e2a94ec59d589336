// A session in an image: its kernels and its terminals are inside, on her own files.
import assert from "node:assert/strict";
import { connect, launch, newNotebook, runCell, stop } from "./jupyter.mjs";
import { facts, logIn, scenario } from "./rig.mjs";

await scenario(async (open) => {
  const page = await open();
  await logIn(page, facts.analyst);
  const id = await launch(page, { environment: "In an image", GPUs: 1, gpuType: "v100" });
  const lab = await connect(page, id);
  await newNotebook(lab, "Python 3 (ipykernel)");
  const code =
    "import os; print(open('/edition').read().strip(), os.environ['BERTH_GPU_UUIDS'], os.getcwd())";
  assert.equal(await runCell(lab, code), `jupyter ${facts.gpus.v100} ${facts.analyst.home}`);
  await lab.close();
  await stop(page, id);

  await launch(page, { app: "Terminal", environment: "In an image" });
  await page.getByText("Connected to").waitFor();
  await page.keyboard.type("echo in $(cat /edition) with $(ls *.ipynb)\n");
  await page.getByText("in jupyter with Untitled.ipynb").waitFor();
});
