// The view, which the URL holds. Whatever changes it has the whole page drawn again; each part skips
// what is as it was.

/** @import {Range} from "./answers.js" */

const DEFAULTS = {
  recording: 0,
  connection: /** @type {number?} */ (null),
  /** The timeline's range. With none it shows a whole file, or follows a game. */
  range: /** @type {Range?} */ (null),
  /** The seconds in view while it follows a game. */
  last: 30,
  selection: /** @type {Range?} */ (null),
  cursor: /** @type {number?} */ (null),
  stack: "category",
  tab: "ledger",
  /** The path of the ledger's chosen row. */
  row: /** @type {string[]?} */ (null),
  list: "tree",
  search: "",
  packet: /** @type {number[]?} */ (null),
  side: "bytes",
  finding: /** @type {string?} */ (null),
  /** The recording that this one is compared with. */
  baseline: /** @type {number?} */ (null),
};

/** @typedef {typeof DEFAULTS} View */

/** What means nothing in another recording. */
export const AFRESH = {
  connection: null,
  range: null,
  selection: null,
  cursor: null,
  row: null,
  packet: null,
  finding: null,
  baseline: null,
};

/** Browsers limit how often the URL may change. */
const URL_DELAY_MS = 200;

export const view = { ...DEFAULTS };
let draw = () => {};
let isDue = false;
let urlTimer = 0;

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

/** @param {Partial<View>} change */
export function update(change) {
  Object.assign(view, change);
  clearTimeout(urlTimer);
  urlTimer = setTimeout(() => history.replaceState(null, "", link({})), URL_DELAY_MS);
  redraw();
}

/**
 * As `update`, and the browser's Back undoes it.
 * @param {Partial<View>} change
 */
export function go(change) {
  history.replaceState(null, "", link({}));
  history.pushState(null, "", link(change));
  update(change);
}

/**
 * The URL's fragment for the view after a change.
 * @param {Partial<View>} change
 */
export function link(change) {
  const [next, fields] = [{ ...view, ...change }, new URLSearchParams()];
  for (const name of /** @type {(keyof View)[]} */ (Object.keys(DEFAULTS))) {
    const value = next[name];
    if (value === DEFAULTS[name]) continue;
    fields.set(name, name === "row" ? JSON.stringify(value) : String(value));
  }
  return `#${String(fields).replaceAll("%2C", ",")}`;
}

/** A URL may have been edited or cut, so whatever makes no sense is left at its default. */
function readUrl() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = (/** @type {string} */ name, /** @type {number} */ length) => {
    const all = fields.get(name)?.split(",").map(Number.parseFloat);
    return all?.length === length && all.every(Number.isFinite) ? all : null;
  };
  const indexes = (/** @type {string} */ name, length = 1) => {
    const all = numbers(name, length);
    return all?.every((it) => Number.isInteger(it) && it >= 0) ? all : null;
  };
  const range = (/** @type {string} */ name) => {
    const ends = numbers(name, 2);
    return ends && ends[0] < ends[1] ? /** @type {Range} */ (ends) : null;
  };
  for (const name of /** @type {const} */ (["stack", "tab", "list", "search", "side"])) {
    view[name] = fields.get(name) ?? DEFAULTS[name];
  }
  update({
    recording: indexes("recording")?.[0] ?? 0,
    connection: indexes("connection")?.[0] ?? null,
    range: range("range"),
    last: Math.abs(numbers("last", 1)?.[0] ?? 0) || DEFAULTS.last,
    selection: range("selection"),
    cursor: numbers("cursor", 1)?.[0] ?? null,
    row: readPath(fields.get("row")),
    packet: indexes("packet", 2),
    finding: fields.get("finding"),
    baseline: indexes("baseline")?.[0] ?? null,
  });
}

/** @param {string?} text */
function readPath(text) {
  try {
    const path = JSON.parse(text ?? "");
    return Array.isArray(path) && path.length > 0 ? path.map(String) : null;
  } catch {
    return null;
  }
}

/** @param {() => void} drawPage */
export function startView(drawPage) {
  draw = drawPage;
  addEventListener("hashchange", readUrl);
  readUrl();
}
