// Puts the viewer together, and draws a frame whenever something has changed.
import { Color, HemisphereLight, MathUtils, Scene } from "three";
import { Input } from "./input.js";
import { Panel } from "./panel.js";
import { Path } from "./path.js";
import { Photographs } from "./photographs.js";
import { Pictures } from "./pictures.js";
import { Screen } from "./screen.js";
import { Sky } from "./sky.js";
import { Visitor } from "./visitor.js";
import { Walker } from "./walker.js";
import { loadWorld } from "./world.js";

const SHARP_TEXELS = { phone: 48e6, computer: 160e6 }; // With their mipmaps, 250 and 850 MB.
const LONGEST_FRAME = 0.5; // Seconds. After a longer stall, one does not leap ahead.
const REST = 200; // Milliseconds without a change, after which the picture is drawn in full.
const NO_SKY = 0x20242c;
const MESH_SHARE = 0.3; // Of the progress. The rest is the textures'.

export async function main({ files, context, progress, fail }) {
  progress(0);
  const tour = JSON.parse(await files.get("tour.json").text());
  const screen = new Screen(context);
  const device = matchMedia("(pointer: coarse)").matches ? "phone" : "computer";
  const pictures = new Pictures(screen.renderer, SHARP_TEXELS[device]);
  const photographs = new Photographs(tour.photographs, files);
  const world = await loadWorld(files, tour, pictures, photographs);
  const path = new Path(tour.path, tour.stops);
  const visitor = new Visitor(new Walker(world.solid), path);
  const { eye } = visitor.walker;
  const sky = new Sky(tour.sky, files, photographs);
  const isReady = () => [sky, photographs].map((each) => each.follow(eye)).every(Boolean);
  isReady();
  await pictures.gather(eye, (share) => progress(MESH_SHARE + (1 - MESH_SHARE) * share));
  // The world is unlit. The light is for the artist's own objects.
  const scene = new Scene().add(world.scene, sky.mesh, new HemisphereLight(0xffffff, 0x777066, Math.PI));
  scene.background = new Color(NO_SKY);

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
    if (pictures.isDue(eye)) pictures.gather(eye);
    const isWaiting = !isReady() || pictures.busy;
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

  const licences = await files.get("licences.txt").text();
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
    pictures.forget();
    wake();
  });
  context.canvas.focus();
  wake();

  window.walk = {
    visitor,
    photographs,
    // In the world's axes and in degrees, as `render` takes them.
    get pose() {
      const [yaw, pitch] = [visitor.yaw + Math.PI / 2, visitor.pitch].map(MathUtils.radToDeg);
      return { position: [eye.x, -eye.z, eye.y], yaw, pitch, fov: screen.fov };
    },
  };
}
