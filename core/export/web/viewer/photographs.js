// The nearest photographs of a captured site, projected on to what is seen, as core/viewing/projecting.py says.
import * as THREE from "three";
import { panoramaFrom, release } from "./panoramas.js";

const { smoothstep } = THREE.MathUtils;
const AHEAD = 2; // Photographs that are decoded before they show. One more is kept after it has.
const ARRIVAL = 250; // Milliseconds in which one fades in that was decoded too late.

function shaderOf({ slots, depths, level, misfit, doubt, ahead, falloff, on_station }) {
  const float = (number) => number.toExponential();
  const each = (k) => `
    if (strengths[${k}] > 0.0) addPhotograph(pictures[${k}], guides[${k}], stations[${k}], strengths[${k}], sight, sum, cover);`;
  return `
    uniform sampler2D pictures[${slots}], guides[${slots}];
    uniform vec4 stations[${slots}]; // Each with its photograph's yaw.
    uniform float strengths[${slots}];

    void addPhotograph(
      sampler2D picture, sampler2D guide, vec4 station, float strength, vec3 sight, inout vec4 sum, inout float cover
    ) {
      vec3 stepped = cameraPosition - station.xyz, ray = sight + stepped; // A headset has two cameras.
      float away = max(length(ray), 1e-3), walked = length(stepped);
      vec2 uv = 0.5 + vec2((atan(ray.z, ray.x) + station.w) / PI2, -atan(ray.y, length(ray.xz)) / PI);
      vec2 guided = textureLod(guide, uv, 0.0).rg;
      float surface = ${float(depths[0])} * exp(guided.r * ${float(255 * level)});
      float ratio = clamp(away, ${depths.map(float)}) / surface;
      float misfit = log(ratio) * (ratio - 1.0) * walked / away;
      float sure = strength * guided.g * (1.0 - smoothstep(${misfit.map(float)}, misfit));
      vec3 miss = vec3(distance(sight, ray * length(sight) / away), ${float(ahead)} * walked, ${float(on_station)});
      float weight = sure * sure * pow(dot(miss, miss), ${float(-falloff)});
      sum += weight / (1.0 + misfit * misfit / ${float(doubt ** 2)}) * vec4(textureLod(picture, uv, 0.0).rgb, 1.0);
      cover += sure;
    }

    // The colour at the end of \`sight\`, which leads from the eye.
    vec3 projected(vec3 sight, vec3 own) {
      vec4 sum = vec4(0.0);
      float cover = 0.0;${Array.from({ length: slots }, (_, k) => each(k)).join("")}
      return mix(own, sum.rgb / max(sum.a, 1e-20), min(cover, 1.0));
    }

    vec3 projectedSky(vec3 direction, vec3 own) {
      return projected(normalize(direction) * ${float(depths[1])}, own);
    }`;
}

export class Photographs {
  #plan;
  #files;
  #stations;
  #limits;
  #held = new Map(); // Only those round the eye are on the card: null while one is decoded.
  uniforms = { pictures: {}, guides: {}, stations: {}, strengths: {} };

  constructor(plan, files) {
    this.#plan = plan;
    this.#files = files;
    [this.#stations, this.#limits] = [plan.stations, plan.limits].map((places) =>
      places.map((place) => new THREE.Vector3(...place)),
    );
    this.shader = plan.stations.length ? shaderOf(plan) : "#define projectedSky(direction, own) own";
  }

  get held() {
    return [...this.#held.keys()];
  }

  // Lets a material of one of the world's parts show them.
  dress(material, part) {
    if (!this.#plan.parts.includes(part)) return;
    material.onBeforeCompile = (program) => {
      const after = (source, chunk, code) => source.replace(`#include <${chunk}>`, `$&\n${code}`);
      const declared = (source, code = "") => after(source, "common", `varying vec3 sight;\n${code}`);
      Object.assign(program.uniforms, this.uniforms);
      program.vertexShader = after(
        declared(program.vertexShader),
        "project_vertex",
        "sight = mvPosition.xyz * mat3(viewMatrix);",
      );
      program.fragmentShader = after(
        declared(program.fragmentShader, this.shader),
        "map_fragment",
        "diffuseColor.rgb = projected(sight, diffuseColor.rgb);",
      );
    };
  }

  // Whether those that show from the eye are all there. If not, they are on their way.
  follow(eye) {
    const { slots, reach, fading, yaws } = this.#plan;
    const away = this.#stations.map((station) => station.distanceTo(eye));
    const order = [...away.keys()].sort((a, b) => away[a] - away[b]);
    const limit = Math.min(reach, away[order[slots]] ?? reach, ...this.#limits.map((at) => at.distanceTo(eye)));
    const most = slots + AHEAD + 1;
    for (const index of order.slice(most)) this.#drop(index);
    for (const index of order.slice(0, slots + AHEAD)) {
      if (!this.#held.has(index) && this.#held.size < most) this.#fetch(index);
    }

    const shown = Array.from({ length: slots }, (_, slot) => {
      const index = order[slot];
      const held = this.#held.get(index);
      const due = away[index] < limit ? smoothstep(1 - away[index] / limit, 0, fading) : 0;
      const arrived = held ? smoothstep(performance.now() - held.since, 0, ARRIVAL) : 0;
      const station = held ? [...this.#stations[index], yaws[index]] : [0, 0, 0, 0];
      return { ...held, station, strength: due * arrived, isReady: !due || arrived === 1 };
    });
    this.uniforms.pictures.value = shown.map(({ picture }) => picture);
    this.uniforms.guides.value = shown.map(({ guide }) => guide);
    this.uniforms.stations.value = shown.flatMap(({ station }) => station);
    this.uniforms.strengths.value = shown.map(({ strength }) => strength);
    return shown.every(({ isReady }) => isReady);
  }

  async #fetch(index) {
    this.#held.set(index, null);
    const file = (kind) => this.#files.get(`${kind}-${index}.webp`);
    const picture = await panoramaFrom(await file("photograph"), THREE.SRGBColorSpace);
    const guide = await panoramaFrom(await file("guide"), THREE.NoColorSpace);
    this.#held.set(index, { picture, guide, since: performance.now() });
  }

  #drop(index) {
    const held = this.#held.get(index);
    if (!held) return;
    [held.picture, held.guide].forEach(release);
    this.#held.delete(index);
  }
}
