// From times and values to pixels.

/** @import {Columns, Picture, Range} from "../answers.js" */

/** Where a picture's columns lie in a range, which during a drag is not the one it was made for. */
export class Scale {
  /**
   * @param {Picture} picture
   * @param {Range} range
   * @param {number} width
   */
  constructor(picture, [from, to], width) {
    this.picture = picture;
    this.from = from;
    this.perSecond = width / (to - from);
    this.columnWidth = picture.step * this.perSecond;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) * this.perSecond;
  }

  /** @param {number} column */
  time(column) {
    return this.picture.start + (column + 0.5) * this.picture.step;
  }

  /** @param {number} column */
  middle(column) {
    return this.x(this.time(column));
  }

  /**
   * The pixels between most columns of a series and the next.
   * @param {Columns} columns
   */
  spacing({ at }) {
    const steps = at.slice(1).map((column, index) => column - at[index]);
    return at.length > 1 ? quantile(steps, 0.4) * this.columnWidth : Number.POSITIVE_INFINITY;
  }
}

/**
 * @param {number[]} values
 * @param {number} share
 */
function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.floor((values.length - 1) * share)] ?? 0;
}

/**
 * The least of 1, 2, 5, 10, 20… that is no less than `value`.
 * @param {number} value
 */
export function roundStep(value, steps = [1, 2, 5]) {
  const power = 10 ** Math.floor(Math.log10(value));
  return (steps.find((step) => step * power >= value) ?? 10) * power;
}

/**
 * The top of a scale. A few values that dwarf the rest, such as a map's loading, go over it.
 * @param {number[]} values
 * @param {number} dwarfing How many times the usual that takes.
 */
export function ceiling(values, dwarfing = 6) {
  const limit = quantile(values, 0.97) * dwarfing || Number.POSITIVE_INFINITY;
  const top = Math.max(...values.filter((value) => value <= limit));
  return top > 0 ? roundStep(top, [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]) : 1;
}

/**
 * To the display's own pixels, so that edges are sharp.
 * @param {number} position
 */
export function snap(position) {
  return Math.round(position * devicePixelRatio) / devicePixelRatio;
}
