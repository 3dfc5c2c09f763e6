// A packet's tree of spans.

/** @import {Packet, Span} from "../answers.js" */
/** @import {Column} from "../lib/table.js" */
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { table } from "../lib/table.js";
import { meter, twig } from "../lib/widgets.js";
import { redraw } from "../state.js";

/** A packet with no more rows than this starts wholly unfolded. */
const FEW_ROWS = 40;

export class SpanTree {
  /** Counts the changes that the user has made. */
  version = 0;
  /** @type {Span | undefined} */
  chosen;
  /** @type {Map<Span, Span | undefined>} */
  #parents = new Map();
  /** @type {Set<Span>} */
  #open = new Set();

  /** @param {Packet} packet */
  constructor(packet) {
    this.packet = packet;
    /** @type {Span[]} */
    const above = [];
    for (const span of packet.rows) {
      this.#parents.set(span, above[span.depth - 1]);
      above[span.depth] = span;
    }
    if (packet.rows.length <= FEW_ROWS) this.#open = new Set(packet.rows);
    this.#followWidest();
  }

  /** Unfolds down to what costs most, which is as a rule why the packet was clicked. */
  #followWidest() {
    for (const _ of this.packet.rows) {
      const children = this.packet.rows.filter((it) => this.#parents.get(it) === this.chosen);
      const [widest] = children.filter((it) => it.bits > 0).sort((a, b) => b.bits - a.bits);
      if (!widest) return;
      if (this.chosen) this.#open.add(this.chosen);
      this.chosen = widest;
    }
  }

  /** @param {Span} span */
  choose(span) {
    this.chosen = span;
    for (let up = this.#parents.get(span); up; up = this.#parents.get(up)) this.#open.add(up);
    this.#touch();
  }

  /**
   * Chooses the innermost span that has a bit.
   * @param {number} bit
   */
  chooseBit(bit) {
    const covers = (/** @type {Span} */ { offset, bits }) =>
      offset !== null && offset <= bit && bit < offset + bits;
    const span = this.packet.rows.findLast(covers);
    if (span) this.choose(span);
  }

  #touch() {
    this.version += 1;
    redraw();
  }

  /** @type {(span: Span) => boolean} */
  #isShown = (span) => {
    const parent = this.#parents.get(span);
    return !parent || (this.#open.has(parent) && this.#isShown(parent));
  };

  table() {
    const { rows, bytes, uncompressed_bytes: content } = this.packet;
    const branches = new Set(this.#parents.values());
    const name = (/** @type {Span} */ span) => {
      const isOpen = branches.has(span) ? this.#open.has(span) : null;
      const fold = () => {
        if (!this.#open.delete(span)) this.#open.add(span);
        this.#touch();
      };
      const remarks = [span.instance !== null && `#${span.instance}`, span.remark].filter(Boolean);
      return twig({ ...span, isOpen, fold }, " ", h("small", {}, remarks.join(", ")));
    };
    const width = (/** @type {Span} */ { kind, estimated, bits }) =>
      kind !== "annotation" &&
      meter((estimated ? "~" : "") + count(bits), bits / 8 / (content ?? bytes));
    /** @type {Column<Span>[]} */
    const columns = [
      { title: "Span", kind: "name", show: name },
      { title: "Value", kind: "value", show: (it) => h("span", { title: it.value }, it.value) },
      { title: "Bits", show: width },
    ];
    return table(columns, rows.filter(this.#isShown), {
      isChosen: (span) => span === this.chosen,
      choose: (span) => this.choose(span),
    });
  }
}
