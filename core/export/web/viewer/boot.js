// Runs while the browser is still reading the page: keeps the files that follow, and starts main.js as soon as
// the programs are there. It is the one script that is no module.
"use strict";
{
  const READING = 0.4; // Of the progress bar.
  const LAST_NEEDED = "tour.json"; // To start. The programs come before it.
  const OLDEST_SAFARI = 17; // Before it, three.js does not trust createImageBitmap, which makes every texture.
  const { body } = document;
  const wholeRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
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

  // A file's pieces stay as they came: in their elements, and once `stow` is called in blobs, which a browser
  // keeps outside the tab's memory. Making those costs more than reading the page, so it can wait.
  const stored = new Map();
  const entry = (name) => {
    if (!stored.has(name)) {
      const made = {};
      stored.set(name, Object.assign(made, { pieces: new Promise((resolve) => (made.arrive = resolve)) }));
    }
    return stored.get(name);
  };
  const decoded = async (piece) => {
    const text = atob(piece.textContent ?? (await piece.text()));
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return bytes;
  };
  const files = {
    // Waits until the browser has read that far, and unpacks the file anew.
    async get(name) {
      const left = [...(await entry(name).pieces)];
      const pull = async (stream) => (left.length ? stream.enqueue(await decoded(left.shift())) : stream.close());
      return new Response(new ReadableStream({ pull }).pipeThrough(new DecompressionStream("gzip"))).blob();
    },
    async stow() {
      await wholeRead;
      for (const file of stored.values()) {
        const pieces = await file.pieces;
        for (const [index, { textContent }] of pieces.entries()) {
          pieces[index] = new Blob([textContent]);
          await new Promise((resolve) => setTimeout(resolve));
        }
      }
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

  window.receive = (name) => {
    const pieces = [...body.querySelectorAll(":scope > data")];
    for (const element of [...pieces, document.currentScript]) element.remove();
    if (body.dataset.state === "failed") return;
    entry(name).arrive(pieces);
    cover.show("Loading…", (READING * ++received) / body.dataset.files);
    if (name === LAST_NEEDED) start().catch(giveUp);
  };

  wholeRead.then(() => {
    if (body.dataset.state !== "failed" && received < body.dataset.files)
      cover.fail("This file is incomplete. Download or copy it again.");
  });
}
