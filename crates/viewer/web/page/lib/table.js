// Tables, which may be sorted by a column and have a row chosen.

/** @import {Child} from "./dom.js" */
import { redraw } from "../state.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { button } from "./widgets.js";

const MOST_ROWS = 1000;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} show
 * @property {(row: Row) => number | string | null} [rank] What it sorts by, if it sorts.
 * @property {string} [kind] `name` takes the room that is left, and `text` is no figure.
 */

/** The column that a table is sorted by. With none, rows keep the server's order. */
export class Order {
  /** @param {string} [title] */
  constructor(title) {
    this.title = title;
    this.descends = true;
  }

  get key() {
    return `${this.title} ${this.descends}`;
  }

  /**
   * What is not known comes last either way.
   * @template Row
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  sorted(columns, rows) {
    const rank = columns.find((column) => column.title === this.title)?.rank;
    if (!rank) return rows;
    return rows.toSorted((one, other) => {
      const [a, b] = [rank(one), rank(other)];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      const rising = typeof a === "string" ? a.localeCompare(String(b)) : a - Number(b);
      return this.descends ? -rising : rising;
    });
  }

  /** @param {{title: string, kind?: string}} column */
  heading({ title, kind }) {
    const way = this.descends ? "descending" : "ascending";
    const sort = () => {
      this.descends = this.title === title ? !this.descends : !kind;
      this.title = title;
      redraw();
    };
    const attributes = { class: kind, "aria-sort": this.title === title ? way : null };
    return h("th", attributes, button(title, sort));
  }
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {object} [options]
 * @param {Order} [options.order]
 * @param {(row: Row) => boolean} [options.isChosen]
 * @param {(row: Row) => void} [options.choose]
 */
export function table(columns, rows, { order, isChosen, choose } = {}) {
  const headings = columns.map((column) =>
    order && column.rank ? order.heading(column) : h("th", { class: column.kind }, column.title),
  );
  const lines = rows.slice(0, MOST_ROWS).map((row, at) => {
    const cells = columns.map((column) => h("td", { class: column.kind }, column.show(row)));
    const line = h("tr", { "aria-selected": isChosen?.(row), "data-key": `row ${at}` }, ...cells);
    if (choose) makeChoosable(line, () => choose(row));
    return line;
  });
  const rest = rows.length - lines.length;
  const caption = rest > 0 && h("caption", {}, `${count(rest)} more rows are not shown`);
  const head = h("thead", {}, h("tr", {}, ...headings));
  return h("table", {}, caption, head, h("tbody", {}, ...lines));
}

/**
 * @param {HTMLElement} line
 * @param {() => void} choose
 */
function makeChoosable(line, choose) {
  line.tabIndex = 0;
  line.addEventListener("click", choose);
  line.addEventListener("keydown", (event) => {
    const step = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling }[event.key];
    if (event.key === "Enter" && event.target === line) choose();
    else if (step instanceof HTMLElement) step.focus();
    else return;
    event.preventDefault();
  });
}

/**
 * Scrolls to the chosen row.
 * @param {HTMLElement} parent
 */
export function reveal(parent) {
  parent.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
}
