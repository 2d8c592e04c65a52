// Whole panoramas as textures: the skies, and a captured site's photographs.
import { LinearFilter, RepeatWrapping, Texture } from "three";

export async function panoramaFrom(file, colorSpace) {
  const texture = new Texture(await createImageBitmap(file, { colorSpaceConversion: "none" }));
  // Mipmaps would draw a line where the longitude wraps.
  const settings = { wrapS: RepeatWrapping, minFilter: LinearFilter, generateMipmaps: false };
  texture.setValues({ ...settings, colorSpace, flipY: false });
  texture.needsUpdate = true;
  return texture;
}

export function release(texture) {
  texture.dispose();
  texture.image.close();
}
