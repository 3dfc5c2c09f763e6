// The lines under the header: what went wrong, and what is being waited for.

import { byId, h } from "./lib/dom.js";
import { button, prose } from "./lib/widgets.js";

/**
 * Shows a line until it is removed or dismissed.
 * @param {string} text
 */
export function tell(text, kind = "info") {
  const dismiss = button("×", () => line.remove(), { "aria-label": "Dismiss", class: "plain" });
  const line = h("div", { class: `message ${kind}` }, h("span", {}, ...prose(text)), dismiss);
  const lines = byId("messages");
  [...lines.children].find((other) => other.textContent === line.textContent)?.remove();
  return lines.appendChild(line);
}

/** @param {string} text */
export function complain(text) {
  tell(text, "error");
}
