// Each of the other apps opens, and does something that needs its own kind of connection.
import { connect, launch, stop } from "./jupyter.mjs";
import { facts, logIn, scenario } from "./rig.mjs";

const WORKS = {
  "Jupyter Notebook": (tab) => tab.getByText("marker.txt").waitFor(),
  "VS Code": (tab) => tab.getByRole("treeitem", { name: "marker.txt" }).waitFor(),
  TensorBoard: (tab) => tab.getByText("No dashboards are active").waitFor(),
};

await scenario(async (open) => {
  const page = await open();
  await logIn(page, facts.analyst);
  const id = await launch(page, { app: facts.app });
  await WORKS[facts.app](await connect(page, id));
  await stop(page, id);
});
