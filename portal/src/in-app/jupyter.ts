// While its server sleeps, Jupyter keeps opening a dialog that says that the server is gone. That
// is untrue, and it keeps the keyboard from our banner.

/** `isAsleep` is asked whenever Jupyter opens a dialog. */
export function dismissDialogsWhile(isAsleep: () => Promise<boolean>): void {
  async function review(dialog: HTMLElement): Promise<void> {
    // This is a click beside its box, which closes it.
    if (await isAsleep()) dialog.click();
  }
  new MutationObserver((changes) => {
    for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes]))
      if (node instanceof HTMLElement && node.matches(".jp-Dialog")) void review(node);
  }).observe(document.body, { childList: true });
}
