// All that is drawn and walked on, kept ready for wherever the eye is.
import { Color, HemisphereLight, Scene } from "three";
import { Photographs } from "./photographs.js";
import { Pictures } from "./pictures.js";
import { Sky } from "./sky.js";
import { loadWorld } from "./world.js";

const SHARP_TEXELS = { phone: 48e6, computer: 160e6 }; // With their mipmaps, 250 and 850 MB.
const NO_SKY = 0x20242c;
const MESH_SHARE = 0.3; // Of the progress. The rest is the textures'.

// `start` is about where the visitor will first stand.
export async function openScenery({ files, tour, screen, start, progress }) {
  const device = matchMedia("(pointer: coarse)").matches ? "phone" : "computer";
  const pictures = new Pictures(screen.renderer, SHARP_TEXELS[device]);
  const photographs = new Photographs(tour.photographs, files);
  const world = await loadWorld(files, tour, pictures, photographs);
  const sky = new Sky(tour.sky, files, photographs);
  const isReady = (eye) => [sky, photographs].map((each) => each.follow(eye)).every(Boolean);
  isReady(start);
  await pictures.gather(start, (share) => progress(MESH_SHARE + (1 - MESH_SHARE) * share));
  // The world is unlit. The light is for the artist's own objects.
  const scene = new Scene().add(world.scene, sky.mesh, new HemisphereLight(0xffffff, 0x777066, Math.PI));
  scene.background = new Color(NO_SKY);

  return {
    scene,
    land: world.scene,
    solid: world.solid,
    // Resolves when `solid` holds what is round a point.
    reach: async (_point) => {},
    // Whether all that shows from the eye is there. If not, it is on its way.
    follow(eye) {
      if (pictures.isDue(eye)) pictures.gather(eye);
      return isReady(eye) && !pictures.busy;
    },
    // The graphics card has lost everything.
    forget: () => pictures.forget(),
  };
}
