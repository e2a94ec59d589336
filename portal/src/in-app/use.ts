// Notices that someone is using the page, which keeps its session awake.

const REPORT_EVERY_MS = 3000;

/** Calls `report` at the first use, and then every few seconds while that goes on. */
export function watchUse(report: () => void): void {
  let reportedMs = -Infinity;
  function noteUse(): void {
    if (performance.now() - reportedMs < REPORT_EVERY_MS) return;
    reportedMs = performance.now();
    report();
  }
  for (const type of ["keydown", "pointerdown", "wheel"])
    addEventListener(type, (event) => event.isTrusted && noteUse(), {
      capture: true,
      passive: true,
    });
  // A key or a click inside a frame raises no event here, but it does activate this page.
  setInterval(() => {
    if (document.activeElement instanceof HTMLIFrameElement && navigator.userActivation.isActive)
      noteUse();
  }, 1000);
}
