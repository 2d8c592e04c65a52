// The skies, infinitely far away, mixed in linear light by the eye's place, as core/storage/sky_plan.py says.
import * as THREE from "three";

const { clamp, smoothstep } = THREE.MathUtils;
const FETCHED = 1.25; // Links from the eye, within which a sky is decoded: a little before it shows.
const KEPT = 1.5;

// How far along the stations an eye is, seen from above: from 0 to their number less 1.
export function progressAlong({ stations, softness }, eye) {
  const links = stations.slice(1).map(([x, , z], index) => {
    const [startX, , startZ] = stations[index];
    const [linkX, linkZ, eyeX, eyeZ] = [x - startX, z - startZ, eye.x - startX, eye.z - startZ];
    const share = clamp((eyeX * linkX + eyeZ * linkZ) / Math.max(linkX ** 2 + linkZ ** 2, 1e-9), 0, 1);
    return { progress: index + share, distance: Math.hypot(eyeX - share * linkX, eyeZ - share * linkZ) };
  });
  const nearest = Math.min(...links.map((link) => link.distance));
  let [total, weights] = [0, 0];
  for (const { progress, distance } of links) {
    const weight = Math.exp((nearest - distance) / softness);
    total += weight * progress;
    weights += weight;
  }
  return total / Math.max(weights, 1);
}

const SHADERS = {
  vertexShader: `
    varying vec3 direction;
    void main() {
      vec3 inView = vec3(position.x / projectionMatrix[0][0], position.y / projectionMatrix[1][1], -1.0);
      direction = inView * mat3(viewMatrix);
      gl_Position = vec4(position.xy, 1.0, 1.0);
    }`,
  fragmentShader: `
    #include <common>
    uniform sampler2D before, after;
    uniform float share;
    varying vec3 direction;
    void main() {
      float latitude = atan(direction.y, length(direction.xz));
      vec2 place = vec2(0.5 + atan(direction.z, direction.x) / PI2, 0.5 - latitude / PI);
      gl_FragColor = mix(texture2D(before, place), texture2D(after, place), share);
      #include <colorspace_fragment>
    }`,
};

export class Sky {
  #plan;
  #files;
  #held = new Map(); // Only the skies round the eye are on the card: null while one is decoded.
  #uniforms = { before: { value: null }, after: { value: null }, share: { value: 0 } };

  constructor(plan, files) {
    this.#plan = plan;
    this.#files = files;
    const material = new THREE.ShaderMaterial({ ...SHADERS, uniforms: this.#uniforms, depthWrite: false });
    this.mesh = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
    // Last, so that it is only computed where it shows.
    Object.assign(this.mesh, { frustumCulled: false, renderOrder: 1, visible: false });
  }

  // Whether the sky of this place is ready. If not, it is on its way, and the last one stays.
  follow(eye) {
    const { pictures, hold } = this.#plan;
    if (!pictures.length) return true;
    const progress = progressAlong(this.#plan, eye);
    const first = Math.floor(progress);
    const share = smoothstep(progress - first, hold, 1 - hold);
    const within = (links) => pictures.filter((_, index) => Math.abs(index - progress) < links);
    for (const name of within(FETCHED)) if (!this.#held.has(name)) this.#fetch(name);
    const pair = [share < 1 ? first : first + 1, share > 0 ? first + 1 : first];
    const [before, after] = pair.map((index) => this.#held.get(pictures[index]));
    if (!before || !after) return false;
    this.#uniforms.before.value = before;
    this.#uniforms.after.value = after;
    this.#uniforms.share.value = share;
    this.mesh.visible = true;
    for (const [name, texture] of this.#held) {
      if (!texture || within(KEPT).includes(name)) continue;
      texture.dispose();
      texture.image.close();
      this.#held.delete(name);
    }
    return true;
  }

  async #fetch(name) {
    this.#held.set(name, null);
    const texture = new THREE.Texture(await createImageBitmap(this.#files.get(name)));
    // Mipmaps would draw a line where the longitude wraps.
    const settings = { wrapS: THREE.RepeatWrapping, minFilter: THREE.LinearFilter, generateMipmaps: false };
    texture.setValues({ ...settings, colorSpace: THREE.SRGBColorSpace, flipY: false });
    texture.needsUpdate = true;
    this.#held.set(name, texture);
  }
}
