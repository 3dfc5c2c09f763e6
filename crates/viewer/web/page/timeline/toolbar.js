// The line above the timeline.

/** @import {Picture} from "../answers.js" */
import { byId, changes, fill, h } from "../lib/dom.js";
import { stretch } from "../lib/format.js";
import { button, prose, segments } from "../lib/widgets.js";
import { isLive } from "../recordings.js";
import { update, view } from "../state.js";
import { HELP } from "./gestures.js";
import { follow, pan, showAll, zoom } from "./navigation.js";
import { missingTracks } from "./tracks.js";

const changed = changes();

/** @param {Picture | undefined} picture */
export function drawToolbar(picture) {
  const progress = picture?.progress ?? null;
  const missing = picture && progress === null ? missingTracks(picture) : [];
  const { stack, row, selection } = view;
  const follows = isLive() ? !view.range : null;
  const bar = byId("timeline-tools");
  if (changed(stack, row, selection, follows, missing.length, progress === null)) {
    fill(
      bar,
      h("span", { class: "quiet" }, "Stack by"),
      segments(
        [
          ["category", "Category"],
          ["type", "Type"],
        ],
        row ? "" : stack,
        (stack) => update({ stack, row: null }),
      ),
      row && chip(String(row.at(-1)), () => update({ row: null })),
      selection && chip(stretch(selection), () => update({ selection: null })),
      h("span", { class: "grow" }),
      progress !== null && h("label", { class: "quiet bar" }, "Indexing", h("progress")),
      missing.length > 0 &&
        popup(
          `${missing.length} not recorded`,
          missing.map((it) => [it.title, `Needs ${it.needs}.`]),
        ),
      follows !== null &&
        button("Follow", follows ? () => pan(0) : follow, { "aria-pressed": follows }),
      h(
        "span",
        { class: "segments" },
        button("−", () => zoom(2), { "aria-label": "Zoom out" }),
        button("+", () => zoom(0.5), { "aria-label": "Zoom in" }),
        button("All", showAll),
      ),
      popup("Keys", HELP),
    );
  }
  bar.querySelector("progress")?.setAttribute("value", String(progress));
}

/**
 * @param {string} text
 * @param {() => void} clear
 */
function chip(text, clear) {
  return button(`${text} ×`, clear, { class: "chip clipped", title: "Clear" });
}

/**
 * @param {string} title
 * @param {string[][]} entries
 */
function popup(title, entries) {
  const items = entries.flatMap(([term, text]) => [h("dt", {}, term), h("dd", {}, ...prose(text))]);
  const sheet = h("dl", { popover: "auto", class: "popup" }, ...items);
  const opener = h("button", { type: "button", class: "plain" }, title);
  opener.popoverTargetElement = sheet;
  return h("span", {}, opener, sheet);
}
