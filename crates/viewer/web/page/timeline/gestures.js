// The wheel, the pointer and the keys.

import { byId } from "../lib/dom.js";
import { pickPacket, stepPacket } from "../packet/choose.js";
import { isLive, visibleRange } from "../recordings.js";
import { update, view } from "../state.js";
import { follow, moveCursor, pan, show, showAll, tidy, zoom } from "./navigation.js";
import { trackAt } from "./timeline.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const CLICK_PIXELS = 4;
const LINE_PIXELS = 32;

/** @type {Record<string, () => void>} */
const KEYS = {
  w: () => zoom(1 / 1.5),
  s: () => zoom(1.5),
  a: () => pan(-0.15),
  d: () => pan(0.15),
  0: showAll,
  f: () => isLive() && follow(),
  z: () => view.selection && update({ range: view.selection, selection: null }),
  ",": () => stepPacket("before"),
  ".": () => stepPacket("after"),
  escape: () => update({ selection: null, row: null, cursor: null, finding: null }),
};
/** @type {Record<string, string>} */
const ALIASES = {
  "+": "w",
  "=": "w",
  "-": "s",
  arrowleft: "a",
  arrowright: "d",
  home: "0",
  end: "f",
};

export const HELP = [
  ["Wheel, W, S", "Zoom"],
  ["Drag, A, D, ←, →", "Move"],
  ["Click", "Inspect the largest packet there"],
  ["Comma, period", "The packet before, and after"],
  ["Shift+drag", "Select a range; or drag on the axis"],
  ["Z", "Zoom to the selection"],
  ["0", "Show all"],
  ["F", "Follow the game"],
  ["Esc", "Clear what is chosen"],
];

/** @param {MouseEvent} event */
function timeAt(event, [from, to] = visibleRange()) {
  const { left, width } = byId("axis").getBoundingClientRect();
  return from + Math.min(Math.max((event.clientX - left) / width, 0), 1) * (to - from);
}

/** @param {WheelEvent} event */
function turnWheel(event) {
  if (!(event.target instanceof HTMLCanvasElement)) return;
  event.preventDefault();
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [sideways, down] = [event.deltaX * pixels, event.deltaY * pixels];
  if (event.shiftKey || Math.abs(sideways) > Math.abs(down)) {
    pan((sideways || down) / event.target.clientWidth);
  } else {
    // A pinch comes as small turns with Control held.
    zoom(Math.exp(down * (event.ctrlKey ? 0.008 : 0.002)), timeAt(event));
  }
  hideTooltip();
}

/** @param {PointerEvent} press */
function drag(press) {
  const canvas = press.target;
  if (!(canvas instanceof HTMLCanvasElement) || press.button !== 0) return;
  const [stage, range, listening] = [byId("stage"), visibleRange(), new AbortController()];
  const [start, perPixel] = [timeAt(press), (range[1] - range[0]) / canvas.clientWidth];
  const selects = press.shiftKey || canvas.id === "axis";
  let hasMoved = false;

  const move = (/** @type {PointerEvent} */ event) => {
    const moved = event.clientX - press.clientX;
    hasMoved ||= Math.abs(moved) > CLICK_PIXELS;
    if (!hasMoved) return;
    const [from, to] = [start, timeAt(event, range)].map(tidy).sort((a, b) => a - b);
    if (!selects) return show(range[0] - moved * perPixel, range[1] - range[0]);
    if (isLive()) show(range[0], range[1] - range[0]);
    update({
      selection: from < to ? [from, to] : null,
      tab: view.tab === "log" ? "log" : "ledger",
    });
  };
  const release = () => {
    if (hasMoved) return;
    const track = trackAt(canvas);
    moveCursor(start);
    if (track?.isUp !== undefined) void pickPacket(start, perPixel, track.isUp);
    else if (selects) update({ selection: null });
  };
  const { signal } = listening;
  stage.setPointerCapture(press.pointerId);
  stage.addEventListener("pointermove", move, { signal });
  stage.addEventListener("pointerup", release, { signal });
  stage.addEventListener("lostpointercapture", () => listening.abort(), { signal });
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  const key = event.key.toLowerCase();
  const action = KEYS[ALIASES[key] ?? key];
  const closesPopup = key === "escape" && document.querySelector(":popover-open");
  if (!action || isTyping || closesPopup || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

export function startGestures() {
  const stage = byId("stage");
  stage.addEventListener("wheel", turnWheel, { passive: false });
  stage.addEventListener("pointerdown", drag);
  stage.addEventListener("pointermove", (event) => showTooltip(event, timeAt(event)));
  stage.addEventListener("pointerleave", hideTooltip);
  addEventListener("keydown", pressKey);
}
