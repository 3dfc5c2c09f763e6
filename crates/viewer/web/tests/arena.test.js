// The arena: recorded at both ends, and while it runs.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  eventually,
  inUrl,
  json,
  open,
  photograph,
  run,
  scratch,
  start,
  thousands,
  track,
  visit,
} from "./harness.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const [client, server] = ["client", "server"].map((end) => join(scratch, `${end}.tickscope`));

before(() =>
  run("demo", "--headless", "--seconds=6", "--out", scratch, "--link=delay=30ms,down.loss=10%"),
);

test("inspects a command packet at both ends", async (t) => {
  const page = await open(t, "view", client, server);
  await track(page, "↑ Up").locator("canvas").click();
  await page.getByText(/ms on the way/).waitFor();
  const [, sequence] = (await page.locator("#facts").innerText()).match(/(sequence \d+)/) ?? [];
  await page.locator(".hex mark").first().waitFor();
  await photograph(page, "packet");

  await page.getByRole("button", { name: "Dump" }).click();
  const dump = await page.locator("pre").innerText();
  assert.match(dump, /\[CSS\]/);
  assert.ok(run("dump", client).includes(dump));
  await page.getByRole("button", { name: "Inputs" }).click();
  await page.locator(".life i[title^=uplink]").first().waitFor();
  await photograph(page, "inputs");

  await page.getByRole("button", { name: "Other end" }).click();
  await page.getByText(new RegExp(`^Received in server.tickscope .* ${sequence}\\b`)).waitFor();
  await photograph(page, "other-end");
  await page.getByRole("button", { name: "Go there" }).click();
  await page.getByText(new RegExp(`^Sent in client.tickscope .* ${sequence}\\b`)).waitFor();
  await page.getByLabel("Next packet").click();
  await page.locator("#facts", { hasText: `sequence ${Number(sequence.slice(9)) + 1}` }).waitFor();
  await page.getByRole("button", { name: "Dump" }).click();
  assert.match(await page.locator("pre").innerText(), /\[CRS\]/);
});

test("a category has the net graph's colour, and commands are no grey remainder", async (t) => {
  const page = await open(t, "view", client);
  /** @type {(title: string, key: string) => Promise<string>} */
  const colorOf = (title, key) =>
    track(page, title)
      .getByTitle(key, { exact: true })
      .locator(".swatch")
      .evaluate((swatch) => getComputedStyle(swatch).backgroundColor);
  assert.equal(await colorOf("↓ Down", "entities"), "rgb(255, 0, 0)");
  assert.notEqual(await colorOf("↑ Up", "no category"), await colorOf("↓ Down", "no category"));
});

test("zooms and moves by wheel, drag and keys, and counts what the summary does", async (t) => {
  const [page, [link]] = [await open(t, "view", client), json("summary", client).connections];
  await track(page, "Lost ↓").getByText(thousands(link.down.lost), { exact: true }).waitFor();
  await page.getByRole("tab", { name: "Connections" }).click();
  await page
    .getByRole("cell", { name: `${link.down.loss_percent.toFixed(1)}%` })
    .first()
    .waitFor();
  await photograph(page, "connections");

  /** @type {(holds: (from: number, to: number) => boolean) => Promise<number[]>} */
  const rangeThat = (holds) =>
    eventually(async () => {
      const [from, to] = await inUrl(page, "range");
      assert.ok(holds(from, to), `${from} to ${to}`);
      return [from, to];
    });
  const canvas = track(page, "↓ Down").locator("canvas");
  await canvas.hover();
  await page.mouse.wheel(0, -1000);
  const [zoomed, end] = await rangeThat((from, to) => to - from < 1.5);
  await canvas.dragTo(canvas, {
    sourcePosition: { x: 400, y: 40 },
    targetPosition: { x: 200, y: 40 },
  });
  const [dragged] = await rangeThat((from) => from > zoomed);
  await page.keyboard.press("a");
  await rangeThat((from) => from < dragged);
  await page.keyboard.press("w");
  await rangeThat((from, to) => to - from < (end - zoomed) * 0.9);
});

test("opens dropped files, says what is wrong with a bad one, and compares two runs", async (t) => {
  const page = await open(t, "view");
  await page.getByText("Drop a recording here").waitFor();
  await photograph(page, "welcome");
  /** @type {(name: string, bytes: Buffer) => Promise<void>} */
  const drop = async (name, bytes) => {
    const dataTransfer = await page.evaluateHandle(
      ([name, base64]) => {
        const transfer = new DataTransfer();
        transfer.items.add(
          new File([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))], name),
        );
        return transfer;
      },
      [name, bytes.toString("base64")],
    );
    await page.dispatchEvent("body", "drop", { dataTransfer });
  };
  await drop(MARKUP, Buffer.from("dear diary"));
  await page.getByRole("alert").getByText(`${MARKUP}: this is text, not a recording`).waitFor();

  const later = join(scratch, "later.tickscope");
  run("convert", client, "--from=3", "-o", later);
  await drop("before.tickscope", readFileSync(client));
  await page.getByRole("tab", { name: "Compare" }).click();
  await page.getByText("Only one run is open").waitFor();
  await drop("after.tickscope", readFileSync(later));
  const [largest] = json("diff", client, later).ledger;
  const first = page.locator("#compare td span[title]").first();
  assert.equal(await first.getAttribute("title"), largest.path.join(" › "));
  await photograph(page, "compare");
});

test("markup in a label or a name stays text, in the report too", async (t) => {
  const [lines, report] = [join(scratch, "markup.jsonl"), join(scratch, "report.html")];
  run("convert", client, "-o", lines);
  const [{ name }] = json("bits", client).dearest_fields;
  const text = readFileSync(lines, "utf8");
  const [link] = json("summary", client).connections;
  writeFileSync(
    lines,
    text.replaceAll(`"${name}"`, `"${MARKUP}"`).replaceAll(`"${link.name}"`, `"${MARKUP}"`),
  );
  const page = await open(t, "view", lines);
  await page.locator("#dearest", { hasText: MARKUP }).click();
  await track(page, "↓ Down").getByText(MARKUP).or(track(page, "↑ Up").getByText(MARKUP)).waitFor();
  await page.getByRole("tab", { name: "Connections" }).click();
  await page.getByRole("cell", { name: MARKUP }).waitFor();
  assert.equal(await page.locator("img[onerror]").count(), 0);

  run("view", lines, "-o", report);
  const offline = await visit(t, pathToFileURL(report).href);
  await offline.getByRole("cell", { name: MARKUP }).waitFor();
  assert.equal(await offline.locator("img, script").count(), 0);
  await photograph(offline, "report");
});

test("attaches to a live arena, switches on a dump and sees the file appear", async (t) => {
  const folder = join(scratch, "live");
  const flags = ["--headless", "--seconds=600", "--set=packet_dump=off", "--out", folder];
  const game = await start(t, ["demo", "--listen=0", ...flags], /127\.0\.0\.1:\d+/);
  const page = await open(t, "view", "--connect", game.found);
  await track(page, "↓ Down").waitFor();
  await page.getByRole("tab", { name: "Game" }).click();
  const dumps = () => readdirSync(folder).filter((name) => name.endsWith(".log"));
  assert.deepEqual(dumps(), []);
  await page.getByRole("checkbox", { name: /^Dump / }).click();
  await eventually(() => assert.match(readFileSync(join(folder, dumps()[0]), "utf8"), /\[CSS\]/));

  await page.getByLabel("Log level").selectOption("error");
  await page.locator("#answer", { hasText: "error" }).waitFor();
  await page.getByLabel("down.loss", { exact: true }).fill("30%");
  await page.keyboard.press("Enter");
  await page
    .getByRole("link", { name: /^(loss|outage)/ })
    .first()
    .waitFor();
  await photograph(page, "live");
  await page.getByLabel("Console").fill("log_levle 1");
  await page.keyboard.press("Enter");
  await page.getByText("did you mean").waitFor();

  await page.getByRole("button", { name: "Follow", pressed: true }).click();
  await inUrl(page, "range");
  await game.stop();
  await page.getByText(/^Waiting: /).waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Save capture").click(),
  ]);
  const saved = json("summary", await download.path());
  assert.ok(!saved.truncated && saved.connections[0].down.lost > 0);
});

test("the demo shows both of its ends as they play", async (t) => {
  const page = await open(t, "demo", "--view", "--out", join(scratch, "viewed"));
  await track(page, "Interpolation").waitFor();
  await page.getByLabel("Recording").selectOption("server");
  await track(page, "Interpolation").waitFor({ state: "detached" });
  await track(page, "Input margin").waitFor();
  await page.getByText("Live", { exact: true }).waitFor();
});
