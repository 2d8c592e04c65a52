// Runs while the browser is still reading the page: keeps the files that follow, and starts main.js as soon as
// the programs are there. It is the one script that is no module.
"use strict";
{
  const READING = 0.4; // Of the progress bar.
  const LAST_NEEDED = "tour.json"; // To start. The programs come before it.
  const OLDEST_SAFARI = 17; // Before it, three.js does not trust createImageBitmap, which makes every texture.
  const { body } = document;
  let received = 0;

  const cover = {
    show(message, share) {
      if (body.dataset.state !== "loading") return;
      document.getElementById("message").textContent = message;
      const bar = document.getElementById("progress");
      bar.value = Math.max(bar.value, share);
    },
    fail(message) {
      body.dataset.state = "failed";
      document.getElementById("message").textContent = message;
    },
  };

  // Opaque, or the page would show through the soft edges of leaves.
  const context = document.getElementById("view").getContext("webgl2", { alpha: false, antialias: true });
  // Every browser on an iPhone or iPad is Safari inside, and has its system's version.
  const { userAgent } = navigator;
  const isSafari = /AppleWebKit/.test(userAgent) && !/Chrome|Android/.test(userAgent);
  const safari = isSafari ? Number(/(?:Version\/|CPU (?:iPhone )?OS )(\d+)/.exec(userAgent)?.[1]) : NaN;
  cover.show("Loading…", 0);
  if (!context) {
    cover.fail(
      "This world needs WebGL 2, which this browser lacks or has turned off. " +
        "Turn on graphics acceleration in its settings, or try another browser.",
    );
  } else if (safari < OLDEST_SAFARI) {
    cover.fail(
      `This world needs Safari ${OLDEST_SAFARI} or later, or on an iPhone or iPad, iOS ${OLDEST_SAFARI}. ` +
        "Update it, or open the file on another device.",
    );
  } else if (!window.DecompressionStream || !window.WebAssembly || !HTMLScriptElement.supports("importmap")) {
    cover.fail("This browser is too old or too restricted to show the world. Update it, or try another.");
  }

  // Each file stays as it came, in blobs, which a browser keeps outside the tab's memory.
  const stored = new Map();
  const entry = (name) => {
    if (!stored.has(name)) {
      const made = { pieces: [] };
      stored.set(name, Object.assign(made, { whole: new Promise((resolve) => (made.finish = resolve)) }));
    }
    return stored.get(name);
  };
  const decoded = async (piece) => (await fetch(`data:;base64,${await piece.text()}`)).blob();
  const files = {
    // Waits until the browser has read that far, and unpacks the file anew.
    async get(name) {
      const { pieces, whole } = entry(name);
      await whole;
      const packed = new Blob(await Promise.all(pieces.map(decoded)));
      return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
    },
  };

  const start = async () => {
    const imports = {};
    const link = async (name) => {
      imports[name] = URL.createObjectURL(new Blob([await files.get(name)], { type: "text/javascript" }));
    };
    await Promise.all([...stored.keys()].filter((name) => !/\.(json|txt|wasm)$/.test(name)).map(link));
    const map = { type: "importmap", textContent: JSON.stringify({ imports }) };
    document.head.append(Object.assign(document.createElement("script"), map));
    const { main } = await import("main.js");
    const progress = (share) => cover.show("Building the world…", READING + (1 - READING) * share);
    await main({ files, context, progress, fail: cover.fail });
  };

  const giveUp = (error) => {
    if (body.dataset.state !== "failed") cover.fail(`The world could not be opened: ${error.message}`);
    console.error(error);
  };

  let arriving; // The name of the file whose pieces are being read.
  const finish = () => {
    entry(arriving).finish();
    if (arriving === LAST_NEEDED) start().catch(giveUp);
  };

  window.receive = (name, text) => {
    document.currentScript.remove();
    if (body.dataset.state === "failed") return;
    if (arriving && arriving !== name) finish();
    entry((arriving = name)).pieces.push(new Blob([text]));
    if (++received === Number(body.dataset.pieces)) finish();
    cover.show("Loading…", (READING * received) / body.dataset.pieces);
  };

  addEventListener("DOMContentLoaded", () => {
    if (body.dataset.state !== "failed" && received < body.dataset.pieces)
      cover.fail("This file is incomplete. Download or copy it again.");
  });
}
