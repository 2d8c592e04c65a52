// All that is drawn and walked on, kept ready for wherever the eye is.
import { Color, HemisphereLight, Mesh, Scene } from "three";
import { DRACOLoader } from "./DRACOLoader.js";
import { decode, Land } from "./land.js";
import { Photographs } from "./photographs.js";
import { Pictures } from "./pictures.js";
import { Sky } from "./sky.js";
import { Solid } from "./solid.js";

const MOST_TEXELS = { phone: 48e6, computer: 160e6 }; // With their mipmaps, 250 and 850 MB.
const DECODERS = 2; // Threads, each of which keeps the memory of its largest mesh.
const NO_SKY = 0x20242c;

async function dracoFrom(files) {
  const address = async (name) => URL.createObjectURL(await files.get(name));
  const [js, wasm] = await Promise.all(["draco_wasm_wrapper.js", "draco_decoder.wasm"].map(address));
  return new DRACOLoader().setDecoderPath({ js, wasm }).setWorkerLimit(DECODERS);
}

// `start` is about where the visitor will first stand.
export async function openScenery({ files, tour, screen: { renderer }, start, progress, fail }) {
  const device = matchMedia("(pointer: coarse)").matches ? "phone" : "computer";
  const giveUp = (error) => fail(`A part of the world could not be opened: ${error.message}`);
  const pictures = new Pictures(renderer, MOST_TEXELS[device], giveUp);
  const photographs = new Photographs(tour.photographs, files);
  const sky = new Sky(tour.sky, files, photographs);
  const draco = await dracoFrom(files);
  const land = new Land(tour.land, { files, draco, pictures, photographs, giveUp });

  let [isDrawable, isSharp, finishing] = [false, false];

  // Whether all that shows from the eye is there. If not, it is on its way.
  function follow(eye) {
    const shares = [land, pictures, sky, photographs].map((each) => Number(each.follow(eye)));
    progress(shares.reduce((total, share) => total + share) / shares.length);
    if (shares.some((share) => share < 1)) return false;
    isDrawable = true;
    // The horizon's sharp pictures are many in a long world, and the first frame does without them.
    finishing ??= [land.sharpen().then(() => (isSharp = true), giveUp), files.stow()];
    return isSharp;
  }

  async function included() {
    if (!tour.included) return { solids: [] };
    const { loadIncluded } = await import("included.js");
    const anisotropy = renderer.capabilities.getMaxAnisotropy();
    const own = await loadIncluded(await files.get(tour.included), tour.placement, draco, anisotropy);
    land.group.add(own.scene);
    return own;
  }

  for (const each of [land, sky, photographs]) each.follow(start);
  const blocks = [...tour.land.ground, ...tour.land.fence];
  const [{ geometries }, { solids }] = await Promise.all([decode(blocks, files, draco), included(), land.open()]);
  const ground = geometries.map((geometry) => new Mesh(geometry));
  const fence = ground.splice(tour.land.ground.length);
  // The world is unlit. The light is for the artist's own objects.
  const scene = new Scene().add(land.group, sky.mesh, new HemisphereLight(0xffffff, 0x777066, Math.PI));
  scene.background = new Color(NO_SKY);

  return {
    scene,
    land: land.group,
    solid: new Solid([...ground, ...solids, ...fence]),
    ground: new Solid([...ground, ...solids]), // Without the fence.
    follow,
    // Whether `follow` has gathered enough for a first frame. From then on there is always something to draw.
    get isDrawable() {
      return isDrawable;
    },
    // The graphics card has lost everything.
    forget() {
      isDrawable = false;
      pictures.forget();
    },
    // What is decoded.
    get held() {
      return { parts: land.held, texels: pictures.texels, photographs: photographs.held };
    },
  };
}
