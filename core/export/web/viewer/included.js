// The artist's own objects, which are kept whole.
import { GLTFLoader } from "./GLTFLoader.js";

const UNSEEN = /-(conv)?colonly$/; // As game engines name a collider.

// Returns their scene, and those of its meshes that are solid: all that do not bend.
export async function loadIncluded(file, placement, draco, anisotropy) {
  const { scene } = await new GLTFLoader().setDRACOLoader(draco).parseAsync(await file.arrayBuffer(), "");
  scene.matrix.fromArray(placement);
  scene.matrixAutoUpdate = false;
  scene.updateMatrixWorld(true);
  const solids = [];
  scene.traverse((node) => {
    if (UNSEEN.test(node.userData.name)) node.visible = false;
    if (!node.isMesh) return;
    if (!node.isSkinnedMesh) solids.push(node);
    node.material.alphaToCoverage = node.material.alphaTest > 0;
    for (const value of Object.values(node.material)) if (value?.isTexture) value.anisotropy = anisotropy;
  });
  return { scene, solids };
}
