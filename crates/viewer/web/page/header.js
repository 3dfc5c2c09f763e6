// The top of the page: which recording and connection, how the game is, and what can be saved.

/** @import {Recording} from "./answers.js" */
import { url } from "./api.js";
import { byId, changes, fill, h } from "./lib/dom.js";
import { duration } from "./lib/format.js";
import { menu } from "./lib/widgets.js";
import { tell } from "./messages.js";
import { connectionName, current, extent, isLive, recordings, survey } from "./recordings.js";
import { AFRESH, go, view } from "./state.js";

const MOST_CONNECTIONS = 500;
const [choosersChanged, statusChanged, downloadsChanged] = [changes(), changes(), changes()];
/** @type {Set<string>} */
const warned = new Set();

/** @param {number?} connection */
export function chooseConnection(connection) {
  go({ connection, packet: null, finding: null });
}

export function drawHeader() {
  const recording = current();
  if (!recording) return;
  drawChoosers();
  drawStatus(recording);
  if (downloadsChanged(view.recording)) drawDownloads(recording);
  for (const warning of recording.warnings.map((it) => `${recording.name}: ${it}`)) {
    if (!warned.has(warning)) tell(warning, "warning");
    warned.add(warning);
  }
}

function drawChoosers() {
  const names = (recordings ?? []).map((it, number) => [String(number), it.name]);
  const listed = survey()?.connections.slice(0, MOST_CONNECTIONS) ?? [];
  // By number, so that the menu holds still while a game's connections change ranks.
  const ids = [...new Set([...listed.map((it) => it.id), view.connection])]
    .filter((id) => id !== null)
    .sort((a, b) => a - b);
  const connections = [["", "All connections"], ...ids.map((id) => [`${id}`, connectionName(id)])];
  if (!choosersChanged(JSON.stringify([names, connections]), view.recording, view.connection))
    return;
  const openRecording = (/** @type {string} */ it) => go({ ...AFRESH, recording: Number(it) });
  const choose = (/** @type {string} */ id) => chooseConnection(id ? Number(id) : null);
  fill(
    byId("choosers"),
    menu("Recording", names, String(view.recording), openRecording),
    (ids.length > 1 || view.connection !== null) &&
      menu("Connection", connections, String(view.connection ?? ""), choose),
  );
}

/** @param {Recording} recording */
function drawStatus({ game, extent: known }) {
  const { source, tags = {} } = survey() ?? {};
  const [first, last] = extent();
  const facts = [known && duration(last - first), source];
  const about = [...facts, ...Object.entries(tags).map((tag) => tag.join(": "))].filter(Boolean);
  let state = game && (isLive() ? "Live" : "An earlier run");
  if (game?.trouble && game.recording === view.recording) {
    state = game.patient ? `Waiting: ${game.trouble}` : `Stopped: ${game.trouble}`;
  }
  const line = about.join(" · ");
  if (!statusChanged(state, line)) return;
  fill(
    byId("status"),
    state && h("span", { class: `chip ${isLive() ? "good" : "warn"}` }, state),
    h("span", { class: "quiet clipped", title: line }, line),
  );
}

/** @param {Recording} recording */
function drawDownloads({ name, game }) {
  document.title = `${name} · tickscope`;
  const stem = game ? name.replace(/\W+/g, "-") : name.replace(/\.[^.]*$/, "");
  /** @type {(label: string, path: string, suffix: string, title: string) => HTMLElement} */
  const download = (label, path, suffix, title) => {
    const href = url(`/${view.recording}/${path}`);
    return h("a", { class: "button", href, download: stem + suffix, title }, label);
  };
  fill(
    byId("downloads"),
    game && download("Save capture", "capture", ".tickscope", "All that the game has sent so far"),
    download("Report", "report", ".html", "One offline page, to attach to a bug report"),
  );
}
