// The GLB, sorted into what is seen and what is walked on.
import { Vector3 } from "three";
import { DRACOLoader } from "./DRACOLoader.js";
import { GLTFLoader } from "./GLTFLoader.js";
import { Solid } from "./solid.js";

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
  return { scene, solid: new Solid(solids) };
}
