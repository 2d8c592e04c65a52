// What stands in the picture: a ring on the ground at each stop in sight, and the author's labels.
import { MathUtils, Vector3 } from "three";
import { element, putAt, Room, stamped } from "./dom.js";
import { isNumbered } from "./names.js";

const RING = 0.45; // m across
const RING_PIXELS = [34, 130];
const FLATTEST = 0.36; // A far ring is shown as from higher up, or it would be a mere line.
const UNDERFOOT = 0.6; // m. A nearer stop has no ring.
const APART = 1.2; // m between rings. The photographs of a walk can be a step apart.
const FARTHEST = 45; // m
const MOST_RINGS = 6;
const ON_SURFACE = 0.5; // m. A label this far inside the collider is on its surface, and not behind it.
const OVER_GROUND = 0.3; // m. One on the ground is in sight if a point so far above it is.
const CONTROLS = "header > *, nav, #stick, #small-map, #hint"; // Nothing is put under these.
const EDGE = 8; // Pixels between a text and the window's side.

// Lays a ring on the ground, as it is seen from the eye.
export function layRing(node, place, feet, eye) {
  const width = MathUtils.clamp(RING * place.metre, ...RING_PIXELS);
  const height = width * Math.max((eye.y - feet.y) / eye.distanceTo(feet), FLATTEST);
  node.style.setProperty("--width", `${width.toFixed(1)}px`);
  node.style.setProperty("--height", `${height.toFixed(1)}px`);
  putAt(node, place);
  return { width, height };
}

export class Markers {
  #lens;
  #ground;
  #eye;
  #stops;
  #labels;

  constructor({ lens, ground, visitor, stops, shortNames, labels, wake }) {
    [this.#lens, this.#ground, this.#eye] = [lens, ground, visitor.walker.eye];
    const made = (template, text, action) => {
      const node = element("markers").appendChild(stamped(template));
      node.querySelector("span").textContent = text;
      // A pointer's press comes as a tap, since it may also start a drag.
      node.addEventListener("click", ({ detail }) => {
        if (!detail) action(node);
        wake();
      });
      return node;
    };
    this.#stops = stops.map(({ name, eye, feet }, index) => {
      const node = made("marker", shortNames[index], () => visitor.jump(index, { glides: true }));
      node.classList.toggle("numbered", isNumbered(name));
      node.setAttribute("aria-label", `Go to ${name}`);
      return { node, at: feet, seen: eye };
    });
    this.#labels = labels.map(({ text, at }) => {
      const node = made("label", text, (own) => own.classList.toggle("whole"));
      return { node, at: new Vector3(...at) };
    });
  }

  update() {
    const [room, shown, rings] = [new Room(), new Set(), []];
    for (const control of document.querySelectorAll(CONTROLS)) room.reserve(control.getBoundingClientRect());
    const takesText = ({ node, place }, lift) => {
      node.hidden = false;
      const { offsetWidth: width, offsetHeight: height } = node.querySelector("b");
      const left = MathUtils.clamp(place.x - width / 2, EDGE, innerWidth - EDGE - width);
      node.style.setProperty("--shift", `${(left - place.x).toFixed(1)}px`);
      return room.take(left, place.y - lift - height, width, height);
    };
    for (const label of this.#inView(this.#labels)) {
      const places = [label.at, label.at.clone().setY(label.at.y + OVER_GROUND)];
      if (!places.some((place) => this.#sees(place, ON_SURFACE))) continue;
      putAt(label.node, label.place);
      label.node.classList.toggle("crowded", !takesText(label, 22));
      shown.add(label.node);
    }
    for (const stop of this.#inView(this.#stops)) {
      const { node, at, place } = stop;
      if (rings.length === MOST_RINGS) break;
      if (Math.hypot(at.x - this.#eye.x, at.z - this.#eye.z) < UNDERFOOT) continue;
      if (rings.some((other) => other.distanceTo(at) < APART) || !this.#sees(stop.seen, 0)) continue;
      const { width, height } = layRing(node, place, at, this.#eye);
      if (!room.take(place.x - width / 4, place.y - height / 4, width / 2, height / 2)) continue;
      const isQuiet = node.classList.contains("numbered");
      node.classList.toggle("crowded", !takesText(stop, height / 2 + 6) || isQuiet);
      rings.push(at);
      shown.add(node);
    }
    for (const { node } of [...this.#labels, ...this.#stops]) node.hidden = !shown.has(node);
  }

  // The nearest first.
  #inView(things) {
    const placed = things.map((thing) => ({
      ...thing,
      place: this.#lens.toScreen(thing.at),
      away: thing.at.distanceTo(this.#eye),
    }));
    const isShown = ({ place, away }) =>
      away < FARTHEST && place && Math.min(place.x, place.y, innerWidth - place.x, innerHeight - place.y) > 0;
    return placed.filter(isShown).sort((one, other) => one.away - other.away);
  }

  #sees(point, allowance) {
    const way = point.clone().sub(this.#eye);
    const far = way.length() - allowance;
    return far <= 0 || this.#ground.distance(this.#eye, way.normalize(), far) === Infinity;
  }
}
