// Opens the files that are dropped on the page, or picked.

import { reason, request, url } from "./api.js";
import { byId } from "./lib/dom.js";
import { complain, tell } from "./messages.js";
import { listRecordings } from "./recordings.js";
import { AFRESH, go } from "./state.js";

const picker = /** @type {HTMLInputElement} */ (byId("file"));

export function pickFiles() {
  picker.click();
}

/** @param {File[]} files */
async function open(files) {
  for (const file of files) {
    const waiting = tell(`Opening ${file.name}…`);
    try {
      await file
        .slice(0, 1)
        .arrayBuffer()
        .catch(() => {
          throw new Error(`${file.name}: it cannot be read. If it is a folder, drop a file in it.`);
        });
      const number = await request(url("", { name: file.name }), { method: "POST", body: file });
      await listRecordings();
      go({ ...AFRESH, recording: Number(number) });
    } catch (error) {
      complain(reason(error));
    }
    waiting.remove();
  }
}

export function startOpening() {
  const target = byId("drop");
  byId("open").addEventListener("click", pickFiles);
  picker.addEventListener("change", () => {
    void open([...(picker.files ?? [])]);
    picker.value = "";
  });
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    target.hidden = false;
  });
  target.addEventListener("dragleave", () => {
    target.hidden = true;
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    target.hidden = true;
    void open([...(event.dataTransfer?.files ?? [])]);
  });
}
