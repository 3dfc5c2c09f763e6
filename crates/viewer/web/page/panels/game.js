// Changes a running game: its log level, each connection's dump, its simulated link, any setting.

/** @import {Controls, Fault, Setting} from "../answers.js" */
/** @import {Child} from "../lib/dom.js" */
/** @import {Column} from "../lib/table.js" */
import { ask, Query, reason } from "../api.js";
import { byId, changes, fill, h } from "../lib/dom.js";
import { table } from "../lib/table.js";
import { button, empty, menu, pending, prose } from "../lib/widgets.js";
import { current, isLive } from "../recordings.js";
import { redraw, view } from "../state.js";

const TIERS = [["stats"], ["packets"], ["fields"]];
const NOT_LIVE =
  "Have a game listen, with `Scope::builder().listen(ADDR)`, and run " +
  "`tickscope view --connect ADDR`. `tickscope demo --view` shows how it works.";
const NO_LINK =
  "This game offers none. It needs a setting named `link` whose text it gives to the link simulator.";
const NO_RELAY = "`tickscope watch` only listens. To change the link, use `tickscope relay`.";

const query = new Query("controls");
const changed = changes();
/** Counts what the game has been told. A refusal changes nothing, and its control must show that. */
let orders = 0;

/**
 * @param {"console" | "link"} topic
 * @param {string} text
 */
async function order(topic, text) {
  const answer = byId("answer");
  try {
    [answer.textContent, answer.className] = [await ask(topic, text), ""];
  } catch (error) {
    [answer.textContent, answer.className] = [reason(error), "worse"];
  }
  orders += 1;
  redraw();
}

export function startConsole() {
  const line = /** @type {HTMLInputElement} */ (byId("line"));
  byId("console").addEventListener("submit", (event) => {
    event.preventDefault();
    void order("console", line.value);
    line.select();
  });
}

export function drawGame() {
  const panel = byId("controls");
  byId("console").hidden = !isLive();
  if (!isLive()) {
    const { game } = current() ?? {};
    const why = game?.trouble ?? "This is an earlier run of it.";
    const notice = game
      ? empty("The game is not attached", why)
      : empty("This is a file", NOT_LIVE);
    if (changed(notice.textContent)) fill(panel, notice);
    return;
  }
  const controls = query.get(null, { version: [orders, Math.floor(Date.now() / 2000)] });
  const isEditing = panel.querySelector("[data-edited]:focus") !== null;
  if (query.isBusy && controls) return;
  if (isEditing || !changed(JSON.stringify(controls), query.error, orders, view.recording)) return;
  fill(panel, controls ? sections(controls) : pending(query));
}

/** @param {Controls} controls */
function sections({ settings, connections, link }) {
  /** @type {(title: string, ...children: Child[]) => HTMLElement} */
  const section = (title, ...children) => h("section", {}, h("h3", {}, title), ...children);
  // A game that is recorded from outside, by `watch` or `relay`, has nothing to set but its link.
  if (settings.length === 0)
    return h(
      "div",
      { class: "sections" },
      section(
        "Simulated link",
        ...(link ? faultsTable(link) : [h("p", { class: "quiet padded" }, ...prose(NO_RELAY))]),
      ),
    );
  const level = settings.find((setting) => setting.name === "log_level");
  /** @type {Column<Setting>[]} */
  const columns = [
    { title: "Name", kind: "name", show: (it) => h("span", { title: it.help }, it.name) },
    { title: "Value", show: control },
  ];
  return h(
    "div",
    { class: "sections" },
    section(
      "Logging",
      level && h("label", { class: "bar padded" }, "Log level", control(level, "Log level")),
      connectionsTable(connections),
    ),
    section(
      "Simulated link",
      ...(link ? faultsTable(link) : [h("p", { class: "quiet padded" }, ...prose(NO_LINK))]),
    ),
    section("Settings", table(columns, settings)),
  );
}

/**
 * @param {string} name
 * @param {string} value
 * @param {{placeholder: string, title: string}} hints
 * @param {(text: string) => void} set
 */
function textField(name, value, hints, set) {
  const input = h("input", { value, "aria-label": name, "data-key": name, ...hints });
  input.addEventListener("input", () => input.toggleAttribute("data-edited", true));
  input.addEventListener("change", () => {
    input.removeAttribute("data-edited");
    set(input.value.trim());
  });
  return input;
}

/**
 * @param {string} name
 * @param {boolean} checked
 * @param {(word: string) => void} set
 */
function checkbox(name, checked, set) {
  const box = h("input", { type: "checkbox", checked, "aria-label": name, "data-key": name });
  box.addEventListener("change", () => set(box.checked ? "on" : "off"));
  return box;
}

/** @param {Setting} setting */
function control({ name, value, choices, takes, default: usual }, label = name) {
  const set = (/** @type {string} */ text) => order("console", `${name} "${text || usual}"`);
  if (String(choices) === "0,1") return checkbox(label, value === "1", set);
  if (choices.length > 0)
    return menu(
      label,
      choices.map((choice) => [choice]),
      value,
      set,
    );
  return textField(label, value, { placeholder: usual, title: `It takes ${takes}` }, set);
}

/** @param {Controls["connections"]} connections */
function connectionsTable(connections) {
  /** @type {(setting: string, id: number) => (value: string) => void} */
  const set = (setting, id) => (value) => order("console", `${setting} ${id} ${value}`);
  /** @type {Column<Controls["connections"][number]>[]} */
  const columns = [
    { title: "Connection", kind: "name", show: (it) => it.name },
    { title: "Tier", show: (it) => menu(`Tier of ${it.name}`, TIERS, it.tier, set("tier", it.id)) },
    {
      title: "Dump",
      show: (it) => checkbox(`Dump ${it.name}`, it.dumping, set("packet_dump", it.id)),
    },
  ];
  return table(columns, connections);
}

/** @param {Fault[]} faults */
function faultsTable(faults) {
  const ways = ["down", "up"];
  const send = () => {
    const set = faults.flatMap(({ name, values }) =>
      ways.flatMap((way, at) => (values[at] ? [`${way}.${name}=${values[at]}`] : [])),
    );
    void order("link", set.join(",") || "none");
  };
  /** @type {(way: string, at: number) => Column<Fault>} */
  const column = (way, at) => ({
    title: at === 0 ? "↓ Down" : "↑ Up",
    show: ({ name, values, example, help }) =>
      textField(
        `${way}.${name}`,
        values[at],
        { placeholder: "-", title: `${help}, such as ${example}` },
        (text) => {
          values[at] = text;
          send();
        },
      ),
  });
  /** @type {Column<Fault>} */
  const names = {
    title: "Fault",
    kind: "name",
    show: (it) => h("span", { title: it.help }, it.name, " ", h("small", {}, `e.g. ${it.example}`)),
  };
  const clear = button("Clear every fault", () => order("link", "none"), { class: "link padded" });
  return [table([names, ...ways.map(column)], faults), clear];
}
