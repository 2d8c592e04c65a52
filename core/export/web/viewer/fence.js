// The edge of the land that is made for walking: what lies inside it, and a net that shows where it is met.
import { Box2, BufferGeometry, DoubleSide, Line3, Mesh, ShaderMaterial, Vector3 } from "three";
import { RADIUS } from "./walker.js";

const SAME_STOREY = 1.4; // m between a floor and that of a band of the land, within which they go together.
const TOUCH = RADIUS + 0.03; // m
const [BELOW, ABOVE] = [3, 3]; // m from a band's floor to the net's foot and top.
const [RISE, FALL] = [0.12, 1.4]; // Seconds in which the net appears and fades.

const NET = {
  vertexShader: `
    varying vec3 place;
    void main() {
      place = position;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform float strength;
    varying vec3 place;
    const float CELL = 0.04, REACH = 3.5; // m
    void main() {
      vec3 across = abs(cross(dFdx(place), dFdy(place)));
      vec2 cells = vec2(across.x > across.z ? place.z : place.x, place.y) / CELL;
      vec2 fine = fwidth(cells), pixels = abs(fract(cells) - 0.5) / fine;
      float sharp = 1.0 - smoothstep(0.1, 0.35, max(fine.x, fine.y));
      float thread = mix(0.2, 1.0 - smoothstep(0.6, 1.6, min(pixels.x, pixels.y)), sharp);
      float near = 1.0 - smoothstep(0.0, REACH, distance(place, cameraPosition));
      vec4 net = mix(vec4(0.1, 0.42, 1.0, 0.1), vec4(0.7, 0.85, 1.0, 0.65), thread);
      gl_FragColor = vec4(net.rgb, net.a * strength * near);
    }`,
};

function encloses(rings, { x, z }) {
  let isInside = false;
  for (const { ring, box } of rings) {
    if (x < box.min.x || x > box.max.x || z < box.min.y || z > box.max.y) continue;
    for (let at = 1; at < ring.length; at++) {
      const [[x0, z0], [x1, z1]] = [ring[at - 1], ring[at]];
      if (z0 > z !== z1 > z && x < x0 + ((z - z0) / (z1 - z0)) * (x1 - x0)) isInside = !isInside;
    }
  }
  return isInside;
}

export class Fence {
  #strength = { value: 0 };
  #isShowing = false;

  // Each band of the land has a `floor`, the `rings` round it, and the `panels` of them that are fence.
  constructor(bands) {
    this.bands = bands.map(({ floor, rings, panels }) => {
      const lines = panels.map((ends) => new Line3(...ends.map(([x, z]) => new Vector3(x, floor, z))));
      const boxed = (ring) => ({ ring, box: new Box2().setFromPoints(ring.map(([x, y]) => ({ x, y }))) });
      return { floor, rings: rings.map(boxed), lines };
    });
    const at = (end, rise) => end.clone().setY(end.y + rise);
    const corners = this.bands.flatMap(({ lines }) =>
      lines.flatMap(({ start, end }) => [
        ...[at(start, -BELOW), at(end, -BELOW), at(end, ABOVE)],
        ...[at(start, -BELOW), at(end, ABOVE), at(start, ABOVE)],
      ]),
    );
    const look = {
      uniforms: { strength: this.#strength },
      transparent: true,
      depthWrite: false,
      side: DoubleSide,
    };
    this.mesh = new Mesh(
      new BufferGeometry().setFromPoints(corners),
      new ShaderMaterial({ ...NET, ...look }),
    );
    Object.assign(this.mesh, { name: "fence", visible: false });
  }

  // From 0 to 1.
  get strength() {
    return this.#strength.value;
  }

  // About the floor's height at a place in plan, on the storey of the height `near`; undefined outside.
  floorAt(place, near) {
    const floors = this.#round(near).filter(({ rings }) => encloses(rings, place));
    return floors.map(({ floor }) => floor).sort((a, b) => Math.abs(a - near) - Math.abs(b - near))[0];
  }

  touches(place, near) {
    const [level, nearest] = [place.clone(), new Vector3()];
    const isNear = (line) =>
      line.closestPointToPoint(level.setY(line.start.y), true, nearest).distanceTo(level) < TOUCH;
    return this.#round(near).some(({ lines }) => lines.some(isNear));
  }

  // It comes up in full, and then fades.
  show() {
    this.#isShowing = true;
  }

  // Returns whether it is to be seen.
  advance(seconds) {
    const strength = this.strength + (this.#isShowing ? seconds / RISE : -seconds / FALL);
    this.#isShowing &&= strength < 1;
    this.#strength.value = Math.min(Math.max(strength, 0), 1);
    return (this.mesh.visible = strength > 0 || this.#isShowing);
  }

  #round(height) {
    return this.bands.filter(({ floor }) => Math.abs(floor - height) < SAME_STOREY);
  }
}
