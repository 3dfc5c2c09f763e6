// The time axis, with the stretches in which the doctor found something.

/** @import {Finding, Range} from "../answers.js" */
import { sheet } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { color } from "../lib/theme.js";
import { roundStep, snap } from "./scale.js";

const LEAST_TICK_PIXELS = 84;
const LONG_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];

/**
 * @param {Range} range
 * @param {number} width
 */
export function ticksOf([from, to], width) {
  const least = ((to - from) * LEAST_TICK_PIXELS) / Math.max(width, 1);
  const step = (least > 10 && LONG_STEPS.find((it) => it >= least)) || roundStep(least);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => {
    const time = (first + at) * step;
    const x = snap(((time - from) / (to - from)) * width);
    return { x, label: step > 10 && time >= 0 ? clock(time, to) : moment(time, step) };
  });
}

/**
 * @param {number} time
 * @param {number} end
 */
function clock(time, end) {
  const parts = [time / 3600, (time / 60) % 60, time % 60].slice(end >= 3600 ? 0 : 1);
  return parts.map((part, at) => String(Math.floor(part)).padStart(at ? 2 : 1, "0")).join(":");
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Range} range
 * @param {Finding[]} findings
 */
export function paintAxis(canvas, range, findings) {
  const { pen, width, height } = sheet(canvas);
  for (const { x, label } of ticksOf(range, width)) {
    pen.fillStyle = color("line");
    pen.fillRect(x, 4, 1, height);
    pen.fillStyle = color("quiet");
    if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, 13);
  }
  const perSecond = width / (range[1] - range[0]);
  for (const { severity, spans } of findings.toReversed()) {
    pen.fillStyle = color(severity === "problem" ? "bad" : "warn");
    for (const [from, to] of spans) {
      const length = Math.max((to - from) * perSecond, 3);
      pen.fillRect((from - range[0]) * perSecond, height - 3, length, 3);
    }
  }
}
