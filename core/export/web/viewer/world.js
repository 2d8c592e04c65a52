// The GLB, sorted into what is seen and what is walked on.
import { Color, HemisphereLight, Scene, Vector3 } from "three";
import { DRACOLoader } from "./DRACOLoader.js";
import { GLTFLoader } from "./GLTFLoader.js";
import { Photographs } from "./photographs.js";
import { Pictures } from "./pictures.js";
import { Sky } from "./sky.js";
import { Solid } from "./solid.js";

const SHARP_TEXELS = { phone: 48e6, computer: 160e6 }; // With their mipmaps, 250 and 850 MB.
const NO_SKY = 0x20242c;
const MESH_SHARE = 0.3; // Of the progress. The rest is the textures'.
const SOLID = new Set(["collider", "object_collider", "fence"]);
const UNSEEN = new Set([...SOLID, "water"]);

// From the node's own extras, or those of the nearest above it that has one.
function inherited(node, key) {
  return node ? (node.userData[key] ?? inherited(node.parent, key)) : undefined;
}

export async function loadWorld(files, tour, pictures, photographs) {
  const address = (name) => URL.createObjectURL(files.get(name));
  const draco = new DRACOLoader().setDecoderPath({
    js: address("draco_wasm_wrapper.js"),
    wasm: address("draco_decoder.wasm"),
  });
  const loader = new GLTFLoader().setDRACOLoader(draco).register((parser) => {
    parser.textureLoader = pictures;
    return { name: "pictures" };
  });
  const { scene } = await loader.parseAsync(await files.get("world.glb").arrayBuffer(), "");
  draco.dispose();
  scene.matrix.fromArray(tour.placement);
  scene.matrixAutoUpdate = false;
  scene.updateMatrixWorld(true);

  const solids = [];
  scene.traverse((node) => {
    if (!node.isMesh) return;
    const role = inherited(node, "role");
    if (SOLID.has(role)) solids.push(node);
    if (UNSEEN.has(role)) {
      node.visible = false;
      return;
    }
    node.material.alphaToCoverage = node.material.alphaTest > 0;
    const part = inherited(node, "part");
    photographs.dress(node.material, part);
    const station = tour.parts[part];
    const place = station ? new Vector3(...station) : node.getWorldPosition(new Vector3());
    for (const value of Object.values(node.material)) if (value?.isTexture) pictures.seenAt(value, place);
  });
  const solid = (isWanted) => new Solid(solids.filter((node) => isWanted(inherited(node, "role") === "fence")));
  return { scene, solid: solid(() => true), ground: solid((is) => !is), fence: solid((is) => is) };
}

export async function openWorld({ files, tour, renderer, progress }) {
  const device = matchMedia("(pointer: coarse)").matches ? "phone" : "computer";
  const pictures = new Pictures(renderer, SHARP_TEXELS[device]);
  const photographs = new Photographs(tour.photographs, files);
  const sky = new Sky(tour.sky, files, photographs);
  const { scene: land, ...solids } = await loadWorld(files, tour, pictures, photographs);
  // The world is unlit. The light is for the artist's own objects.
  const scene = new Scene().add(land, sky.mesh, new HemisphereLight(0xffffff, 0x777066, Math.PI));
  scene.background = new Color(NO_SKY);
  function follow(eye) {
    if (pictures.isDue(eye)) pictures.gather(eye, (share) => progress(MESH_SHARE + (1 - MESH_SHARE) * share));
    return [sky, photographs].map((each) => each.follow(eye)).every(Boolean) && !pictures.busy;
  }
  return { scene, land, ...solids, photographs, follow, forget: () => pictures.forget() };
}
