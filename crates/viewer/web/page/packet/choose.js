// Chooses the packet to inspect.

/** @import {Packet} from "../answers.js" */
import { ask, reason } from "../api.js";
import { complain } from "../messages.js";
import { update, view } from "../state.js";
import { moveCursor } from "../timeline/navigation.js";

/** A click looks this many pixels to either side, and further if it finds nothing. */
const REACHES = [3, 12, 60];
/** Steps wait for each other, so that a key that is held down skips none. */
let steps = Promise.resolve();

/** @param {unknown} search */
async function find(search) {
  const { recording } = view;
  const packet = await ask("packet", search).catch((error) => complain(reason(error)));
  if (!packet || recording !== view.recording) return false;
  inspect(packet);
  return true;
}

/** @param {Packet} packet */
function inspect(packet) {
  update({ packet: packet.address, tab: "packet" });
  moveCursor(packet.time);
}

/**
 * @param {number} time
 * @param {number} perPixel
 * @param {boolean} up
 */
export async function pickPacket(time, perPixel, up) {
  for (const pixels of REACHES) {
    const [from, to] = [time - pixels * perPixel, time + pixels * perPixel];
    if (await find({ largest: { connection: view.connection, from, to, up } })) return;
  }
}

/** @param {"before" | "after"} way */
export function stepPacket(way) {
  steps = steps.then(async () => {
    if (view.packet) await find({ [way]: view.packet });
  });
}
