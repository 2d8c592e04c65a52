// Measures between two points of a captured site, and says how far the number can be trusted.
import { least } from "../path.js";
import { element, putAt } from "./dom.js";

const INCH = 0.0254; // m
const SURE = 8; // m from the nearest photograph. Depth is the less sure the farther it is.
const BASES = {
  length: () => "The scale is set by a known length.",
  GPS: () => "The scale rests on GPS, and may be 10% off.",
  "eye height": (height) => `The scale is a guess, from a camera height of ${height.toFixed(2)} m.`,
  guess: () => "The scale is a rough guess.",
};
const KNOWN = ["length", "GPS"];
const FAR_POINT = "Far points are less sure.";
const NOT_PHOTOGRAPHED = "Choose a point on the photographed site.";

function inFeet(metres) {
  const inches = Math.round(metres / INCH);
  return inches < 12 ? `${inches} in` : `${Math.floor(inches / 12)} ft ${inches % 12} in`;
}

export class Ruler {
  #lens;
  #stops;
  #visitor;
  #say;
  #ends = [];
  #aim; // Where the second end would be put.
  isOn = false;

  constructor({ lens, stops, visitor, say }) {
    [this.#lens, this.#stops, this.#visitor, this.#say] = [lens, stops, visitor, say];
    this.isOffered = stops.some(({ scale }) => scale);
    for (const each of document.querySelectorAll("#measure, .measuring")) each.hidden = !this.isOffered;
  }

  toggle(isOn = !this.isOn) {
    [this.isOn, this.#ends, this.#aim] = [isOn && this.isOffered, [], undefined];
    document.body.classList.toggle("with-ruler", this.isOn);
    element("measure").setAttribute("aria-pressed", this.isOn);
  }

  get isAiming() {
    return this.#ends.length === 1;
  }

  // Puts an end, by default the next. A third begins anew.
  put(point, end) {
    if (!this.#isInSite(point)) return end === undefined && this.#say(NOT_PHOTOGRAPHED);
    if (end === undefined && this.#ends.length === 2) this.#ends = [];
    [this.#ends[end ?? this.#ends.length], this.#aim] = [point, undefined];
  }

  aim(point) {
    this.#aim = this.isAiming && this.#isInSite(point) ? point : undefined;
  }

  update() {
    if (!this.isOn) return;
    const ends = this.#aim ? [...this.#ends, this.#aim] : this.#ends;
    const nearest = ends.map((end) => this.#stopNear(end));
    const scale = (nearest[0] ?? this.#stops[this.#visitor.stop]).scale;
    const isFar = ends.some((end, index) => end.distanceTo(nearest[index].eye) > SURE);
    const metres = ends.length === 2 ? ends[0].distanceTo(ends[1]) : undefined;
    const length = `${KNOWN.includes(scale?.basis) ? "" : "≈ "}${metres?.toFixed(2)} m`;
    const basis = scale ? (BASES[scale.basis] ?? BASES.guess)(scale.height) : NOT_PHOTOGRAPHED;
    const texts = {
      reading: metres === undefined ? `Mark ${ends.length ? "the other" : "one"} end` : length,
      feet: metres === undefined ? "" : inFeet(metres),
      basis: isFar ? `${basis} ${FAR_POINT}` : basis,
      length,
    };
    // A screen reader repeats whatever is written again.
    for (const [id, text] of Object.entries(texts)) {
      if (element(id).textContent !== text) element(id).textContent = text;
    }
    this.#draw(ends);
  }

  #draw(ends) {
    element("tape")
      .querySelectorAll(".end")
      .forEach((node, index) => {
        const place = this.#ends[index] && this.#lens.toScreen(this.#ends[index]);
        node.hidden = !place;
        if (place) putAt(node, place);
      });
    const [from, to] = (ends.length === 2 && this.#lens.lineToScreen(...ends)) || [];
    element("length").hidden = !from;
    element("line").setAttribute("d", from ? `M${from.x} ${from.y}L${to.x} ${to.y}` : "");
    if (from) putAt(element("length"), { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 });
  }

  #isInSite(point) {
    return Boolean(point && this.#stopNear(point).scale);
  }

  #stopNear(point) {
    return this.#stops[least(this.#stops.map(({ eye }) => eye.distanceTo(point)))];
  }
}
