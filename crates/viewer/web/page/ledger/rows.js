// The ledger's table: a tree, or a flat list of its fields or of what a search finds.

/** @import {Account} from "../answers.js" */
/** @import {Column} from "../lib/table.js" */
import { bitRate, count, number, percent } from "../lib/format.js";
import { Order, table } from "../lib/table.js";
import { empty, meter, pathName, twig } from "../lib/widgets.js";
import { redraw, update, view } from "../state.js";

/** @typedef {{account: Account, path: string[], isOpen?: boolean?}} Row */

/** Rows from this share on start unfolded. */
const OPEN_PERCENT = 20;
export const NO_FIELDS =
  "A capture at the `fields` tier, from a build with the feature `debug`, has them; so does a Source demo.";

const order = new Order("Bits");
/** @type {Map<string, boolean>} */
const unfolded = new Map();

/** @type {Column<Row>[]} */
const COLUMNS = [
  { title: "Name", kind: "name", show: name, rank: (row) => row.account.name },
  {
    title: "Bits",
    show: ({ account }) => (account.estimated ? "~" : "") + count(account.bits),
    rank: (row) => row.account.bits,
  },
  {
    title: "Share",
    show: ({ account }) => meter(percent(account.percent), (account.percent ?? 0) / 100),
    rank: (row) => row.account.percent,
  },
  { title: "Count", show: (row) => count(row.account.count), rank: (row) => row.account.count },
  {
    title: "Mean bits",
    show: (row) => number(row.account.mean_bits),
    rank: (row) => row.account.mean_bits,
  },
  {
    title: "Rate",
    show: (row) => bitRate(row.account.bits_per_s),
    rank: (row) => row.account.bits_per_s,
  },
];

/** Changes whenever the table must be made again for the same ledger. */
export function arrangement() {
  return JSON.stringify([order.key, [...unfolded], view.list, view.search]);
}

/** @param {string[]} path */
export function isChosen(path) {
  return view.row?.length === path.length && leadsToChosen(path);
}

/** @param {string[]} path */
function leadsToChosen(path) {
  return path.every((name, depth) => view.row?.[depth] === name);
}

/**
 * Shows a row's cost on the timeline, or no longer.
 * @param {string[]} path
 */
export function toggleRow(path) {
  for (const depth of path.keys()) unfolded.set(JSON.stringify(path.slice(0, depth)), true);
  update({ row: isChosen(path) ? null : path });
}

/** @param {Row} row */
function name({ account, path, isOpen }) {
  if (isOpen === undefined) return pathName(path);
  const fold = () => {
    unfolded.set(JSON.stringify(path), !isOpen);
    redraw();
  };
  return twig({ depth: path.length - 1, name: account.name, isOpen, fold });
}

/** @type {(row: Row) => Row[]} */
const childrenOf = ({ account, path }) =>
  account.children.map((child) => ({ account: child, path: [...path, child.name] }));

/** @type {(row: Row) => Row[]} */
const descendants = (row) => childrenOf(row).flatMap((child) => [child, ...descendants(child)]);

/** @type {(account: Account) => boolean} */
const holdsFields = (account) =>
  account.children.some((it) => it.kind === "field" || holdsFields(it));

/**
 * @param {Row} parent
 * @returns {Row[]}
 */
function tree(parent) {
  return order.sorted(COLUMNS, childrenOf(parent)).flatMap((row) => {
    const { account, path } = row;
    if (account.children.length === 0) return [{ ...row, isOpen: null }];
    const isNotable = path.length === 1 || (account.percent ?? 0) >= OPEN_PERCENT;
    const holdsChosen = leadsToChosen(path) && !isChosen(path);
    const isOpen = unfolded.get(JSON.stringify(path)) ?? (isNotable || holdsChosen);
    return [{ ...row, isOpen }, ...(isOpen ? tree(row) : [])];
  });
}

/** @param {Row} root */
function list(root) {
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(name: string, word: string) => boolean} */
  const has = (name, word) => name.toLowerCase().includes(word);
  // Each word may name the row or something above it, and one must name the row.
  const isFound = (/** @type {Row} */ { account, path }) =>
    words.every((word) => path.some((name) => has(name, word))) &&
    (view.list === "fields"
      ? account.kind === "field" && !holdsFields(account)
      : words.some((word) => has(account.name, word)));
  return order.sorted(COLUMNS, descendants(root).filter(isFound));
}

/** @param {Account} account */
export function ledgerTable(account) {
  const [root, search] = [{ account, path: [] }, view.search.trim()];
  const rows = search || view.list === "fields" ? list(root) : tree(root);
  if (rows.length === 0) {
    return search ? empty(`Nothing here is named “${search}”`) : empty("No fields", NO_FIELDS);
  }
  return table(COLUMNS, rows, {
    order,
    isChosen: (row) => isChosen(row.path),
    choose: (row) => toggleRow(row.path),
  });
}
