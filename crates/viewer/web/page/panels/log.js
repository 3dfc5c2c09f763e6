// The notes, log lines and changes of settings in the chosen range.

/** @import {Log} from "../answers.js" */
/** @import {Column} from "../lib/table.js" */
import { Query } from "../api.js";
import { byId, changes, fill, h } from "../lib/dom.js";
import { moment, plural } from "../lib/format.js";
import { table } from "../lib/table.js";
import { empty, pending } from "../lib/widgets.js";
import { chosenPart, connectionName } from "../recordings.js";
import { view } from "../state.js";
import { moveCursor } from "../timeline/navigation.js";

const query = new Query("log");
const changed = changes();
/** @type {Record<string, string>} */
const TONES = { warning: "warn", error: "bad", exception: "bad" };

/** @type {Column<Log["lines"][number]>[]} */
const COLUMNS = [
  { title: "Time", show: (line) => moment(line.time) },
  { title: "Connection", kind: "text", show: (line) => connectionName(line.connection) },
  {
    title: "Kind",
    kind: "text",
    show: ({ kind }) => h("span", { class: `chip ${TONES[kind] ?? ""}` }, kind),
  },
  { title: "Text", kind: "name wrapped", show: (line) => line.text },
];

export function drawLog() {
  const { part, version } = chosenPart();
  const [log, panel] = [query.get(part, { subject: view.connection, version }), byId("log")];
  if (!changed(log, query.error)) return;
  if (log?.progress !== null) return fill(panel, pending(query));

  const { lines, earlier, forgotten_until: forgotten } = log;
  const remarks = [
    earlier > 0 && `Zoom in for ${plural(earlier, "earlier line")}.`,
    forgotten !== null && `Lines up to ${moment(forgotten, 1)} are shown only by tickscope dump.`,
  ].filter(Boolean);
  const advice = "A game's notes and log lines show here. `log_level debug` gives more of them.";
  fill(
    panel,
    lines.length > 0
      ? table(COLUMNS, lines.toReversed(), { choose: (line) => moveCursor(line.time) })
      : empty("No notes in this range", advice),
    remarks.length > 0 && h("p", { class: "quiet padded" }, remarks.join(" ")),
  );
}
