// Puts the viewer together, and draws a frame whenever something has changed.
import { MathUtils, Vector3 } from "three";
import { Input } from "./input.js";
import { Panel } from "./panel.js";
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
  const scenery = await openScenery({ files, tour, screen, start: new Vector3(...tour.stops[0].eye), progress, fail });
  const visitor = new Visitor(new Walker(scenery.solid), path);
  const { eye } = visitor.walker;
  const { scene } = scenery;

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
    const seconds = last === undefined ? 1 / 60 : Math.min((now - last) / 1000, LONGEST_FRAME);
    if (last !== undefined) screen.noteFrame(seconds);
    const goesOn = visitor.advance(seconds, input.wish);
    panel.update(goesOn);
    const isWaiting = !scenery.follow(eye);
    if (dataset.state === "loading" && !isWaiting) dataset.state = "moving";
    if (dataset.state === "moving") screen.draw(scene, visitor, true);
    last = goesOn ? now : undefined;
    if (goesOn || isWaiting) wake();
    else resting = setTimeout(rest, REST);
  }

  function rest() {
    if (dataset.state !== "moving") return;
    if (screen.isCoarse) screen.draw(scene, visitor, false);
    dataset.state = "still";
  }

  const licences = await (await files.get("licences.txt")).text();
  const panel = new Panel({ visitor, path, mayFly: tour.mayFly, licences, wake });
  const look = (right, down) => {
    visitor.look(right * screen.radiansPerPixel, down * screen.radiansPerPixel);
    wake();
  };
  const input = new Input({ wake, look, shortcuts: panel.shortcuts });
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
    // In the world's axes and in degrees, as `render` takes them.
    get pose() {
      const [yaw, pitch] = [visitor.yaw + Math.PI / 2, visitor.pitch].map(MathUtils.radToDeg);
      return { position: [eye.x, -eye.z, eye.y], yaw, pitch, fov: screen.fov };
    },
  };
}
