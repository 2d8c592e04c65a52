// The textures of a world of any length, within a fixed share of the graphics card. Each is decoded only as
// large as it looks from the eye.
import { LinearFilter, LinearMipmapLinearFilter, SRGBColorSpace, Texture } from "three";

const MOST_HALVINGS = 4;
const SLACK = 1.3; // Times as far as it need be, at which a picture is halved. One does not pace across both.
const AT_ONCE = 3; // Pictures that are being decoded, each of them whole.
const AS_STORED = { premultiplyAlpha: "none", colorSpaceConversion: "none" };

function halvingsAt(distance, { sharpWithin }) {
  return Math.min(Math.floor(Math.log2(Math.max(distance / sharpWithin, 1))), MOST_HALVINGS);
}

const isDue = ({ wanted, halvings, file, isInterim }) =>
  wanted !== undefined && (wanted !== halvings || Boolean(isInterim && file));

export class Pictures {
  #renderer;
  #most;
  #giveUp;
  #held = new Map(); // By texture.
  #decoding = 0;

  // `most` is how many texels there may be.
  constructor(renderer, most, giveUp) {
    this.#renderer = renderer;
    this.#most = most;
    this.#giveUp = giveUp;
  }

  // How many there are on the card.
  get texels() {
    return this.#texelsAt(({ halvings }) => halvings ?? Infinity);
  }

  // A picture has a `file` and its `size`, the `box` that it lies in, and the distance from that within which
  // all its texels show. It is decoded by `follow`. With a `rough` one, which is a file and how often it is
  // halved, its own may `arrive` later.
  add(picture) {
    const anisotropy = this.#renderer.capabilities.getMaxAnisotropy();
    const texture = new Texture();
    texture.setValues({ anisotropy, colorSpace: SRGBColorSpace, flipY: false });
    this.#held.set(texture, { ...picture, texture });
    return texture;
  }

  arrive(texture, file) {
    this.#held.get(texture).file = file;
  }

  remove(texture) {
    this.#held.delete(texture);
    texture.dispose();
  }

  isDrawable(texture) {
    return this.#held.get(texture).halvings !== undefined;
  }

  // The card has lost them all.
  forget() {
    for (const picture of this.#held.values()) picture.halvings = undefined;
  }

  // Returns the share that are as they should be from the eye. The others are on their way.
  follow(eye) {
    const all = [...this.#held.values()];
    for (const picture of all) picture.distance = picture.box.distanceToPoint(eye);
    // If they do not fit, all count as farther than they are, which leaves the nearest sharp.
    let farther = 1;
    const wanted = (picture) => {
      if (!picture.file) return picture.rough.halvings;
      const [least, most] = [SLACK, 1].map((slack) => halvingsAt((farther * picture.distance) / slack, picture));
      return Math.min(Math.max(picture.halvings ?? most, least), most);
    };
    while (this.#texelsAt(wanted) > this.#most && farther < 4 ** MOST_HALVINGS) farther *= 2;
    for (const picture of all) picture.wanted = wanted(picture);
    this.#decodeNearest();
    return 1 - all.filter((picture) => isDue(picture) || picture.isBusy).length / Math.max(all.length, 1);
  }

  #texelsAt(halvingsOf) {
    const each = [...this.#held.values()].map((picture) => {
      const [width, height] = picture.size;
      return (width * height) / 4 ** halvingsOf(picture);
    });
    return each.reduce((total, texels) => total + texels, 0);
  }

  #decodeNearest() {
    const waiting = [...this.#held.values()].filter((picture) => isDue(picture) && !picture.isBusy);
    waiting.sort((a, b) => a.distance - b.distance);
    for (const picture of waiting.slice(0, AT_ONCE - this.#decoding)) {
      this.#decode(picture).catch(this.#giveUp);
    }
  }

  async #decode(picture) {
    const { size, texture, wanted, rough } = picture;
    const { file, halvings } = wanted >= rough?.halvings ? rough : { file: picture.file, halvings: 0 };
    const [resizeWidth, resizeHeight] = size.map((side) => Math.ceil(side / 2 ** wanted));
    const resizing = wanted > halvings ? { resizeWidth, resizeHeight, resizeQuality: "medium" } : {};
    const isInterim = !picture.file; // For so short a time, mipmaps are not worth making.
    this.#decoding++;
    picture.isBusy = true;
    const bitmap = await createImageBitmap(file, { ...AS_STORED, ...resizing });
    if (this.#held.has(texture)) {
      texture.dispose(); // A texture on the card cannot change its size.
      texture.image = bitmap;
      texture.generateMipmaps = !isInterim;
      texture.minFilter = isInterim ? LinearFilter : LinearMipmapLinearFilter;
      texture.needsUpdate = true;
      this.#renderer.initTexture(texture);
    }
    bitmap.close();
    Object.assign(picture, { halvings: wanted, isInterim, isBusy: false });
    this.#decoding--;
    this.#decodeNearest();
  }
}
