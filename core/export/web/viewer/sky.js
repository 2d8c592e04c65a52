// The skies, infinitely far away, mixed in linear light by the eye's position, as core/route/sky_mix.py says.
import * as THREE from "three";
import { panoramaFrom, release } from "./panoramas.js";

const { clamp, smoothstep } = THREE.MathUtils;
const FETCHED = 1.25 ** 2; // The gap within which a sky is decoded: a little before it shows.
const KEPT = 1.5 ** 2;
const SLOTS = [0, 1, 2, 3]; // Only the very middle of a loop has more skies than these.

// For each sky, by how much the mean square of the links from the eye to it exceeds the least.
export function gapsAt({ stations, links, hops, softness }, eye) {
  const nearest = links.map(([start, end]) => {
    const [[startX, , startZ], [endX, , endZ]] = [stations[start], stations[end]];
    const [linkX, linkZ, eyeX, eyeZ] = [endX - startX, endZ - startZ, eye.x - startX, eye.z - startZ];
    const along = clamp((eyeX * linkX + eyeZ * linkZ) / Math.max(linkX ** 2 + linkZ ** 2, 1e-9), 0, 1);
    return { start, end, along, distance: Math.hypot(eyeX - along * linkX, eyeZ - along * linkZ) };
  });
  const least = Math.min(...nearest.map((link) => link.distance));
  const weights = nearest.map(({ distance }) => Math.exp((least - distance) / softness));
  const total = sum(weights) || 1;
  const squares = hops.map((to) => {
    const each = nearest.map(({ start, end, along }) => Math.min(to[start] + along, to[end] + 1 - along));
    return sum(each.map((count, link) => weights[link] * count ** 2)) / total;
  });
  const best = Math.min(...squares);
  return squares.map((square) => square - best);
}

export function sharesOf(gaps, hold) {
  const odds = gaps.map((gap) => smoothstep((1 - gap) / 2, hold, 1 - hold)).map((each) => each / (1 - each));
  const total = sum(odds);
  return odds.map((each) => each / total);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

const shadersWith = (photographs) => ({
  vertexShader: `
    varying vec3 direction;
    void main() {
      // In a headset, each eye's projection is off its axis.
      vec2 focal = vec2(projectionMatrix[0][0], projectionMatrix[1][1]);
      vec3 inView = vec3((position.xy + projectionMatrix[2].xy) / focal, -1.0);
      direction = inView * mat3(viewMatrix);
      gl_Position = vec4(position.xy, 1.0, 1.0);
    }`,
  fragmentShader: `
    #include <common>
    ${photographs.shader}
    uniform sampler2D skies[${SLOTS.length}];
    uniform float shares[${SLOTS.length}];
    varying vec3 direction;
    void main() {
      float latitude = atan(direction.y, length(direction.xz));
      vec2 uv = vec2(0.5 + atan(direction.z, direction.x) / PI2, 0.5 - latitude / PI);
      gl_FragColor = ${SLOTS.map((k) => `shares[${k}] * texture2D(skies[${k}], uv)`).join(" + ")};
      gl_FragColor.rgb = projectedSky(direction, gl_FragColor.rgb);
      #include <colorspace_fragment>
    }`,
});

export class Sky {
  #plan;
  #files;
  #held = new Map(); // Only the skies round the eye are on the card: null while one is decoded.
  #uniforms = { skies: { value: [] }, shares: { value: [] } };

  constructor(plan, files, photographs) {
    this.#plan = plan;
    this.#files = files;
    const uniforms = { ...this.#uniforms, ...photographs.uniforms };
    const material = new THREE.ShaderMaterial({ ...shadersWith(photographs), uniforms, depthWrite: false });
    this.mesh = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
    // Last, so that it is only computed where it shows.
    Object.assign(this.mesh, { frustumCulled: false, renderOrder: 1, visible: false });
  }

  // Whether the sky at the eye is ready. If not, it is on its way, and the last one stays.
  follow(eye) {
    const { pictures, hold } = this.#plan;
    if (!pictures.length) return true;
    const gaps = gapsAt(this.#plan, eye);
    const shares = sharesOf(gaps, hold);
    const within = (gap) => pictures.filter((_, index) => gaps[index] < gap);
    for (const name of within(FETCHED)) if (!this.#held.has(name)) this.#fetch(name);
    const seen = [...gaps.keys()].filter((index) => shares[index]).sort((a, b) => gaps[a] - gaps[b]);
    const skies = SLOTS.map((slot) => this.#held.get(pictures[seen[slot] ?? seen[0]]));
    if (!skies.every(Boolean)) return false;
    const shown = SLOTS.map((slot) => shares[seen[slot]] ?? 0);
    this.#uniforms.skies.value = skies;
    this.#uniforms.shares.value = shown.map((share) => share / sum(shown));
    this.mesh.visible = true;
    for (const [name, texture] of this.#held) {
      if (!texture || within(KEPT).includes(name)) continue;
      release(texture);
      this.#held.delete(name);
    }
    return true;
  }

  async #fetch(name) {
    this.#held.set(name, null);
    this.#held.set(name, await panoramaFrom(await this.#files.get(name), THREE.SRGBColorSpace));
  }
}
