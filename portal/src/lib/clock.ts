// The controller's time. Deadlines are by its clock, and a laptop's may be minutes out.
import { useEffect, useState } from "preact/hooks";

let aheadMs = 0;

export function setClock(controllerMs: number): void {
  aheadMs = controllerMs - Date.now();
}

export function now(): number {
  return Date.now() + aheadMs;
}

/** Draws its component again every second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    // On the second, so that two countdowns agree.
    const timer = setTimeout(() => setTick(Date.now()), 1000 - (now() % 1000));
    return () => clearTimeout(timer);
  });
  return now();
}

export function sleep(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
