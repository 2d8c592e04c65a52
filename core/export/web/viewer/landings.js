// Where a visitor can be put who asks for a point: on a floor inside the fence, with room to walk away.
import { MathUtils, Vector3 } from "three";
import { Walker } from "./walker.js";

const STEP = 0.1; // m between the places that are tried.
const FARTHEST = 100; // m from the path. No fence is wider.
const OVER_FLOOR = [1.2, 3]; // m from which the floor is sought: under any ceiling, else over any rise.
const FREEDOM = 2; // m. One who cannot walk so far is on a table, or inside a rock.
const HALF_BODY = 0.8; // m. Raised by this, all from a floor to its eye is nearest to that storey's path.
const ARRIVED = 0.3; // m
const LEDGE = 0.3; // m. What is higher than the ground round it must also be climbed again.
const UP = new Vector3(0, 1, 0);

export class Landings {
  #solid;
  #fence;
  #path;
  #scout;

  constructor(solid, fence, path) {
    [this.#solid, this.#fence, this.#path] = [solid, fence, path];
    this.#scout = new Walker(solid);
  }

  // The first good place on the way from `point` back to `from`, an eye; by default, to the nearest path.
  // `isFenced` tells whether the point itself lies outside the fence.
  find(point, from) {
    // What is seen above the eye is no floor, and must not lead through a ceiling.
    const goal = this.#onPath(point.clone().setY(Math.min(point.y, from?.y ?? Infinity)));
    const home = from ? { ...this.#onPath(from), eye: from } : goal;
    const way = point.clone().sub(home.eye).setY(0).clampLength(0, FARTHEST);
    const isFenced = this.#fence.floorAt(point, goal.floor) === undefined;
    const steps = Math.ceil(way.length() / STEP);
    for (let step = steps; step > 0; step--) {
      const place = home.eye.clone().addScaledVector(way, step / steps);
      const floor = this.#fence.floorAt(place, MathUtils.lerp(home.floor, goal.floor, step / steps));
      const found = floor !== undefined && this.#standing(place.setY(floor));
      if (found) return { ...found, isFenced };
    }
    this.#scout.place(home.eye);
    return { ...this.#where(), isFenced };
  }

  #onPath(point) {
    const time = this.#path.timeNear(point.clone().addScaledVector(UP, HALF_BODY));
    const [{ eye }, { height }] = [this.#path.poseAt(time), this.#path.stops[this.#path.stopNear(time)]];
    return { eye, height, floor: eye.y - height };
  }

  #where() {
    return { eye: this.#scout.eye.clone(), feet: this.#scout.feet.clone() };
  }

  #standing(place) {
    const over = OVER_FLOOR.map((metres) => place.clone().addScaledVector(UP, metres));
    const top = over.find((point) => this.#solid.distance(point, UP.clone().negate(), Infinity) < Infinity);
    const nearest = this.#onPath(over[0]);
    this.#scout.height = nearest.height;
    if (!top || !this.#scout.standUnder(top)) return undefined;
    const found = this.#where();
    const back = nearest.eye
      .clone()
      .sub(place)
      .setY(0)
      .clampLength(0, 1.5 * FREEDOM);
    const getsAway = (quarters) => {
      this.#scout.standUnder(top);
      const move = quarters ? back.clone().setLength(1.5 * FREEDOM) : back;
      this.#scout.walk(move.applyAxisAngle(UP, (quarters * Math.PI) / 2));
      const { eye } = this.#scout;
      if (eye.distanceTo(nearest.eye) > ARRIVED && eye.distanceTo(found.eye) < FREEDOM) return false;
      const drop = found.feet.y - this.#scout.feet.y;
      if (drop < LEDGE) return true;
      this.#scout.walk(found.feet.clone().sub(this.#scout.feet).setY(0));
      return this.#scout.feet.distanceTo(found.feet) < ARRIVED;
    };
    return [0, 1, -1, 2].some(getsAway) ? found : undefined;
  }
}
