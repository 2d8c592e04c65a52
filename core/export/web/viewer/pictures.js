// The textures of a world of any length, within a fixed share of the graphics card: the nearest are sharp.
import { Texture, Vector3 } from "three";

const SHRINK = 4; // How many times narrower a far texture is.
const REPLAN = 2; // m walked
const AS_STORED = { premultiplyAlpha: "none", colorSpaceConversion: "none" };

export class Pictures {
  #renderer;
  #texels;
  #files = new Map(); // By source, which the clones of a texture share.
  #used = new Map();
  #plannedAt = new Vector3(Infinity, 0, 0);
  busy = false;

  // `texels` is how many may be sharp at once.
  constructor(renderer, texels) {
    this.#renderer = renderer;
    this.#texels = texels;
  }

  // As a loader of three.js, but the file stays compressed until it is needed.
  load(url, onLoad, _onProgress, onError) {
    fetch(url)
      .then(async (response) => {
        const texture = new Texture();
        this.#files.set(texture.source, await response.blob());
        onLoad(texture);
      })
      .catch(onError);
  }

  seenAt(texture, place) {
    const { source } = texture;
    if (!this.#used.has(source)) this.#used.set(source, { source, place, textures: new Set() });
    this.#used.get(source).textures.add(texture);
    texture.anisotropy = this.#renderer.capabilities.getMaxAnisotropy();
  }

  // The card has lost them all.
  forget() {
    for (const picture of this.#used.values()) picture.sharp = undefined;
    this.#plannedAt.x = Infinity;
  }

  isDue(eye) {
    return !this.busy && eye.distanceTo(this.#plannedAt) > REPLAN;
  }

  async gather(eye, progress = () => {}) {
    this.busy = true;
    const from = this.#plannedAt.copy(eye).clone();
    const nearest = [...this.#used.values()].sort(
      (a, b) => a.place.distanceTo(from) - b.place.distanceTo(from),
    );
    let room = this.#texels;
    try {
      for (const [index, picture] of nearest.entries()) {
        const whole = picture.size ? undefined : await this.#decode(picture);
        if (whole) picture.size = [whole.width, whole.height];
        const [width, height] = picture.size;
        const sharp = room > 0;
        room -= width * height;
        if (sharp !== picture.sharp) {
          const small = { resizeWidth: Math.ceil(width / SHRINK), resizeHeight: Math.ceil(height / SHRINK) };
          const size = sharp ? {} : { ...small, resizeQuality: "high" };
          this.#upload(picture, sharp && whole ? whole : await this.#decode(picture, size));
          picture.sharp = sharp;
        }
        whole?.close();
        progress((index + 1) / nearest.length);
      }
    } finally {
      this.busy = false;
    }
  }

  #decode(picture, size = {}) {
    return createImageBitmap(this.#files.get(picture.source), { ...AS_STORED, ...size });
  }

  #upload({ source, textures }, bitmap) {
    for (const texture of textures) texture.dispose(); // A texture on the card cannot change its size.
    source.data = bitmap;
    for (const texture of textures) texture.needsUpdate = true;
    for (const texture of textures) this.#renderer.initTexture(texture);
    bitmap.close();
  }
}
