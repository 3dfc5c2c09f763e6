// Where the bits of the chosen range went.

/** @import {Ledger} from "../answers.js" */
import { Query } from "../api.js";
import { byId, changes, fill, h } from "../lib/dom.js";
import { count, percent, plural, stretch } from "../lib/format.js";
import { reveal } from "../lib/table.js";
import { button, empty, pending, prose, segments } from "../lib/widgets.js";
import { chosenPart } from "../recordings.js";
import { update, view } from "../state.js";
import { icicle } from "./icicle.js";
import { arrangement, ledgerTable, NO_FIELDS, toggleRow } from "./rows.js";

const query = new Query("ledger");
const [changed, choiceChanged] = [changes(), changes()];
const search = /** @type {HTMLInputElement} */ (byId("search"));

export function startLedger() {
  search.addEventListener("input", () => update({ search: search.value }));
}

export function drawLedger() {
  const { range, part, version } = chosenPart();
  const answer = query.get(part, { subject: view.connection, version });
  byId("ledger").ariaBusy = String(query.isBusy);
  if (search.value !== view.search) search.value = view.search;
  if (!changed(answer, query.error, view.row, arrangement())) return;

  const [ledger, rows] = [answer?.report, byId("ledger-rows")];
  fill(byId("ledger-tools"), ...(ledger ? tools(ledger, range) : []));
  const hasIcicle = ledger?.count && view.list === "tree" && !view.search.trim();
  fill(byId("icicle"), hasIcicle ? icicle(ledger) : null);
  if (!ledger) return fill(rows, pending(query));
  if (ledger.count === 0) return fill(rows, empty("No packets in this range"));
  const lacksFields = hasIcicle && ledger.dearest_fields.length === 0;
  const advice = h(
    "p",
    { class: "quiet padded" },
    "No fields are known here. ",
    ...prose(NO_FIELDS),
  );
  fill(rows, ledgerTable(ledger), lacksFields ? advice : null);
  if (choiceChanged(view.row)) reveal(rows);
}

/**
 * @param {Ledger} ledger
 * @param {number[]?} range
 */
function tools(ledger, range) {
  const [dearest] = ledger.dearest_fields;
  const totals = `${count(ledger.bits)} bits in ${plural(ledger.count, "packet")}`;
  return [
    segments(
      [
        ["tree", "Tree"],
        ["fields", "Fields"],
      ],
      view.list,
      (list) => update({ list }),
    ),
    h(
      "span",
      { class: "quiet clipped grow", id: "totals" },
      totals,
      range && `, ${stretch(range)}`,
    ),
    dearest && h("span", { class: "quiet" }, "Dearest field"),
    dearest &&
      button(`${dearest.name} ${percent(dearest.percent)}`, () => toggleRow(dearest.path), {
        class: "link clipped",
        id: "dearest",
        title: dearest.path.join(" › "),
      }),
  ];
}
