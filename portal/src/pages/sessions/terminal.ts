// A terminal that stays joined to its session. It is fetched only when one is opened.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { openSocket } from "../../api/client";
import { t } from "../../lib/text";

const RETRY_MS = 500;
const LARGEST_FRAME = 65536;
const [KEYS, SIZE] = [0x30, 0x77];

function frame(type: number, payload: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(5 + payload.length);
  bytes[0] = type;
  new DataView(bytes.buffer).setUint32(1, payload.length);
  bytes.set(payload, 5);
  return bytes;
}

/** Returns a function that closes the terminal. */
export function openTerminal(
  parent: HTMLElement,
  session: number,
  onConnection: (connected: boolean) => void,
): () => void {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(parent).fontFamily,
    fontSize: 14,
    scrollback: 10000,
    cursorBlink: true,
    minimumContrastRatio: 4.5,
    theme: { background: "#0d1519", foreground: "#dbe6ea" },
  });
  Terminal.strings.promptLabel = t("Terminal input");
  const fit = new FitAddon();
  const resizing = new ResizeObserver(() => fit.fit());
  let socket: WebSocket;
  let timer = 0;
  // What is replayed may hold questions for the terminal, which were answered long ago.
  let replaying = true;

  function send(type: number, payload: Uint8Array): void {
    for (
      let at = 0;
      at < payload.length && socket.readyState === WebSocket.OPEN;
      at += LARGEST_FRAME
    )
      socket.send(frame(type, payload.subarray(at, at + LARGEST_FRAME)));
  }

  function sendSize(): void {
    send(SIZE, Uint8Array.of(terminal.rows >> 8, terminal.rows, terminal.cols >> 8, terminal.cols));
  }

  function connect(): void {
    const head: number[] = [];
    let toReplay = 0;
    replaying = true;
    socket = openSocket("GET /sessions/{session}/terminal", { path: { session } });
    socket.binaryType = "arraybuffer";
    socket.onopen = sendSize;
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      let bytes = new Uint8Array(data);
      if (head.length < 4) {
        const taken = bytes.subarray(0, 4 - head.length);
        head.push(...taken);
        bytes = bytes.subarray(taken.length);
        if (head.length < 4) return;
        toReplay = head.reduce((sum, byte) => sum * 256 + byte);
        terminal.reset();
      }
      toReplay -= bytes.length;
      const isLast = toReplay <= 0 && replaying;
      terminal.write(bytes, () => {
        if (!isLast) return;
        replaying = false;
        onConnection(true);
      });
    };
    socket.onclose = () => {
      onConnection(false);
      timer = setTimeout(connect, RETRY_MS);
    };
  }

  terminal.loadAddon(fit);
  terminal.open(parent);
  fit.fit();
  terminal.focus();
  terminal.onData((text) => {
    if (!replaying) send(KEYS, new TextEncoder().encode(text));
  });
  terminal.onResize(sendSize);
  // Tab belongs to the shell, so this is the keyboard's way out.
  terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));
  resizing.observe(parent);
  connect();
  return () => {
    clearTimeout(timer);
    resizing.disconnect();
    socket.onclose = socket.onmessage = null;
    socket.close();
    // xterm throws if it is disposed of before a timer or a frame that it has asked for.
    requestAnimationFrame(() => setTimeout(() => terminal.dispose()));
  };
}
