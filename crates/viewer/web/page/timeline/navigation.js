// Moves the timeline's range.

/** @import {Range} from "../answers.js" */
import { extent, isLive, visibleRange } from "../recordings.js";
import { update, view } from "../state.js";

const SHORTEST = 0.001;

/**
 * To the microsecond, which is as fine as a recording is.
 * @param {number} time
 */
export function tidy(time) {
  return Math.round(time * 1e6) / 1e6;
}

/**
 * Shows so many seconds from `start`, within the recording.
 * @param {number} start
 * @param {number} length
 */
export function show(start, length) {
  const [first, last] = extent();
  if (length >= last - first && !isLive()) return update({ range: null });
  const from = Math.max(Math.min(start, last - length), first);
  update({ range: [tidy(from), tidy(from + length)] });
}

/**
 * @param {number} factor Above 1 shows more.
 * @param {number} [anchor] The time that keeps its place.
 */
export function zoom(factor, anchor) {
  const [[from, to], [first, last]] = [visibleRange(), extent()];
  const length = Math.min(Math.max((to - from) * factor, SHORTEST), Math.max(last - first, 30));
  if (isLive() && !view.range) return update({ last: tidy(length) });
  const cursor = view.cursor !== null && view.cursor >= from && view.cursor <= to;
  const fixed = anchor ?? (cursor ? Number(view.cursor) : (from + to) / 2);
  show(fixed - ((fixed - from) / (to - from)) * length, length);
}

/** @param {number} share Of the range in view. */
export function pan(share) {
  const [from, to] = visibleRange();
  show(from + (to - from) * share, to - from);
}

export function showAll() {
  const [first, last] = extent();
  show(first, last - first);
}

export function follow() {
  update({ range: null, cursor: null, selection: null });
}

/**
 * A stretch with some room to either side.
 * @param {Range} stretch
 * @returns {Range}
 */
export function around([from, to]) {
  const [first, last] = extent();
  const room = Math.max(Math.min((to - from) * 2, 2), (to - from) / 10, 0.25);
  const [start, end] = [Math.max(from - room, first), Math.min(to + room, last)];
  return start < end ? [tidy(start), tidy(end)] : [first, last];
}

/**
 * Puts the cursor at a time, and brings it into view. A game is no longer followed.
 * @param {number} time
 */
export function moveCursor(time) {
  const [from, to] = visibleRange();
  if (time < from || time > to) show(time - (to - from) / 2, to - from);
  else if (isLive()) show(from, to - from);
  update({ cursor: tidy(time) });
}
