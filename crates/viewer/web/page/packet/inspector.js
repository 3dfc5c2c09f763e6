// One packet: its spans, and beside them its bytes, its dump, its other end or its inputs.

/** @import {Answers, OtherEnd, Packet} from "../answers.js" */
import { Query } from "../api.js";
import { byId, changes, fill, h } from "../lib/dom.js";
import { arrow, count, millis, moment } from "../lib/format.js";
import { reveal } from "../lib/table.js";
import { button, empty, pending, segments } from "../lib/widgets.js";
import { connectionName, recordings } from "../recordings.js";
import { AFRESH, go, update, view } from "../state.js";
import { bitOrder, bytesView } from "./bytes.js";
import { stepPacket } from "./choose.js";
import { inputsView } from "./inputs.js";
import { SpanTree } from "./spans.js";

/** @type {[string, string][]} */
const SIDES = [
  ["bytes", "Bytes"],
  ["dump", "Dump"],
  ["end", "Other end"],
  ["inputs", "Inputs"],
];
const ONE_END =
  "Drop a recording of the other end on the page, or name both: " +
  "`tickscope view client.tickscope server.tickscope`.";

const [packets, ends] = [new Query("packet"), new Query("other-end")];
const [toolsChanged, treeChanged, sideChanged] = [changes(), changes(), changes()];
/** @type {WeakMap<Packet, SpanTree>} */
const trees = new WeakMap();

/** @param {Packet} packet */
function treeOf(packet) {
  const tree = trees.get(packet) ?? new SpanTree(packet);
  trees.set(packet, tree);
  return tree;
}

export function drawInspector() {
  const packet = view.packet && packets.get({ at: view.packet });
  const [tools, spans, side] = [byId("packet-tools"), byId("spans"), byId("packet-side")];
  tools.hidden = side.hidden = !packet;
  if (!packet) {
    const advice = "Click a bar on the timeline. The largest packet there opens here.";
    const notice = view.packet ? pending(packets) : empty("No packet is chosen", advice);
    if (treeChanged(view.packet, packets.error)) fill(spans, notice);
    return;
  }
  const tree = treeOf(packet);
  const end = ends.get(packet.address, { subject: packet.address, version: recordings?.length });
  const twin = end?.found === "end" && end.packet ? treeOf(end.packet) : null;
  byId("packet").ariaBusy = String(packets.isBusy || ends.isBusy);
  const connection = connectionName(packet.connection);
  if (toolsChanged(packet, end, view.side, connection)) fill(tools, ...toolbar(packet, end));
  if (treeChanged(tree, tree.version)) {
    const more =
      packet.rows_left_out > 0 && `${count(packet.rows_left_out)} more spans are in the dump`;
    fill(spans, tree.table(), more && h("p", { class: "quiet padded" }, more));
    reveal(spans);
  }
  if (sideChanged(tree, tree.version, end, ends.error, twin?.version, view.side, bitOrder)) {
    fill(side, ...sideView(tree, end));
    side.querySelector(".hex mark")?.scrollIntoView({ block: "nearest" });
  }
}

/** @param {Packet} packet */
function facts({ time, sequence, tick, uncompressed_bytes: content }) {
  const all = [
    moment(time),
    sequence !== null && `sequence ${sequence}`,
    tick !== null && `tick ${tick}`,
    content !== null && `${count(content)} B before compression`,
  ];
  return all.filter(Boolean).join(" · ");
}

/**
 * @param {Packet} packet
 * @param {Answers["other-end"] | undefined} end
 */
function toolbar(packet, end) {
  const about = [facts(packet), connectionName(packet.connection)].filter(Boolean).join(" · ");
  return [
    h(
      "span",
      { class: "segments" },
      button("‹", () => stepPacket("before"), { "aria-label": "Previous packet" }),
      button("›", () => stepPacket("after"), { "aria-label": "Next packet" }),
    ),
    h("strong", {}, `${arrow(packet.direction)} ${count(packet.bytes)} B`),
    h("span", { class: "quiet clipped", id: "facts", title: about }, about),
    end?.found === "end" && fate(end),
    h("span", { class: "grow" }),
    segments(SIDES, view.side, (side) => update({ side })),
  ];
}

/** @param {OtherEnd} end */
function fate({ fate, delay_ms: delay }) {
  if (fate === "lost") return h("span", { class: "chip bad" }, "lost on the way");
  const words = delay === null ? "arrived" : `${millis(delay)} on the way`;
  return fate === "arrived" && h("span", { class: "chip good" }, words);
}

/**
 * @param {SpanTree} tree
 * @param {Answers["other-end"] | undefined} end
 */
function sideView(tree, end) {
  if (view.side === "dump") return [h("pre", { class: "padded" }, tree.packet.dump)];
  if (view.side !== "end" && view.side !== "inputs") return bytesView(tree);
  if (!end) return [pending(ends)];
  if (end.found === "nothing") {
    return [empty("The other end is not open", ONE_END, h("p", {}, end.why))];
  }
  return view.side === "inputs" ? inputsView(end.inputs) : otherEnd(end);
}

/** @param {OtherEnd} end */
function otherEnd({ recording, packet, fate, is_sender: isSender }) {
  const name = recordings?.[recording]?.name;
  if (fate === "lost") return [empty("It never arrived", `${name} was recording, and lacks it.`)];
  if (!packet) {
    const why = `${name} was not recording then${isSender ? "" : ", or this is a second copy"}.`;
    return [empty("It is not known at the other end", why)];
  }
  const { address, time } = packet;
  const jump = () =>
    go({ ...AFRESH, recording, packet: address, cursor: time, range: [time - 0.5, time + 0.5] });
  const about = `${isSender ? "Received" : "Sent"} in ${name} at ${facts(packet)}`;
  const title = h("span", { class: "clipped grow", title: about }, about);
  const bar = h("div", { class: "bar tools" }, title, button("Go there", jump, { class: "link" }));
  return [bar, treeOf(packet).table()];
}
