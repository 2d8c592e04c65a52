// Puts the viewer together, and draws a frame whenever something has changed.
import { Fence } from "./fence.js";
import { poseOf, startOf } from "./guide/address.js";
import { Guide } from "./guide/guide.js";
import { Headset } from "./headset/headset.js";
import { Landings } from "./landings.js";
import { Path } from "./path.js";
import { openScenery } from "./scenery.js";
import { Screen } from "./screen.js";
import { Visitor } from "./visitor.js";
import { Walker } from "./walker.js";

const LONGEST_FRAME = 0.5; // Seconds. After a longer stall, one does not leap ahead.
const REST = 200; // Milliseconds without a change, after which the picture is drawn in full.

export async function main({ files, context, progress, fail }) {
  progress(0);
  const tour = JSON.parse(await (await files.get("tour.json")).text());
  const screen = new Screen(context);
  const path = new Path(tour.path, tour.stops);
  const scenery = await openScenery({ files, tour, screen, start: startOf(path), progress, fail });
  const fence = new Fence(tour.map.fence);
  const visitor = new Visitor(new Walker(scenery.solid), path, new Landings(scenery.solid, fence, path));
  const { eye } = visitor.walker;
  const scene = scenery.scene.add(fence.mesh);

  if (context.isContextLost()) throw new Error("it is too large for this device's graphics card.");

  const { dataset } = document.body;
  let last; // When the frame before was drawn, while one follows another.
  let isAsked = false;
  let resting;

  function wake() {
    if (dataset.state === "still") dataset.state = "moving";
    clearTimeout(resting);
    if (!isAsked) requestAnimationFrame(frame);
    isAsked = true;
  }

  function frame(now) {
    isAsked = false;
    if (headset.visit) return void (last = undefined); // It draws its own.
    const seconds = last === undefined ? 1 / 60 : Math.min((now - last) / 1000, LONGEST_FRAME);
    if (last !== undefined) screen.noteFrame(seconds);
    const goesOn = guide.advance(seconds);
    const isWaiting = !scenery.follow(eye);
    const isFirst = dataset.state === "loading" && scenery.isDrawable;
    if (isFirst) dataset.state = "moving";
    if (dataset.state === "moving") screen.draw(scene, visitor, true);
    if (isFirst) performance.mark("first frame");
    last = goesOn ? now : undefined;
    if (goesOn || isWaiting) wake();
    else resting = setTimeout(rest, REST);
  }

  function rest() {
    if (dataset.state !== "moving" || headset.visit) return;
    if (screen.isCoarse) screen.draw(scene, visitor, false);
    guide.rest();
    dataset.state = "still";
  }

  const guide = new Guide({ files, tour, screen, scenery, path, fence, visitor, wake });
  const headset = new Headset({ tour, screen, scenery, path, fence, visitor, guide, wake });
  addEventListener("resize", wake);
  // Phones take the graphics card from a page that is in the background.
  context.canvas.addEventListener("webglcontextlost", () => {
    fail("The browser has taken the graphics card away. If the world does not return, reload the page.");
  });
  context.canvas.addEventListener("webglcontextrestored", () => {
    dataset.state = "loading";
    scenery.forget();
    wake();
  });
  context.canvas.focus();
  wake();

  window.walk = {
    visitor,
    scenery,
    screen,
    guide,
    headset,
    get pose() {
      return { ...poseOf(visitor), fov: screen.fov };
    },
  };
}
