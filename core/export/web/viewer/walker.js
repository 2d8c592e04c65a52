// A person on the collider: climbs steps, slides along walls and the fence, and never steps into the void.
import { Vector3 } from "three";

export const RADIUS = 0.2; // m. Passes a narrow door.
const STEP_UP = 0.35; // m
const STEP_DOWN = 0.6; // m
const SHOULDERS = 1.5; // m. The head ducks under anything higher.
const HEADROOM = 0.15; // m over the eye, which keeps a ceiling outside the camera's near plane.
const STRIDE = 0.05; // m between tests. Well under the radius, so that nothing thin is passed through.
const EASING = 0.25; // m walked, in which the eye makes up most of a step's height.
const LONGEST_DROP = 10; // m from an eye that is put somewhere to its floor.
const SQUEEZE = 0.02; // m by which one who is put against a wall may be in it.
const PUSHES = 3; // A corner needs more than one.
const SWERVES = [0, 0.9, -0.9]; // Radians. Where the floor ends, one goes on along its edge.
const HAIR = new Vector3(0.00037, 0, 0.00061); // m. A wall through the body's very axis would push no way.
const UP = new Vector3(0, 1, 0);
const DOWN = new Vector3(0, -1, 0);

export class Walker {
  #solid;
  feet = new Vector3();
  eye = new Vector3();
  height = 1.7; // m from the floor to the eye, on level ground.

  constructor(solid) {
    this.#solid = solid;
  }

  place(eye) {
    const drop = this.#solid.distance(eye, DOWN, LONGEST_DROP);
    this.eye.copy(eye);
    this.feet.copy(eye).y -= Number.isFinite(drop) ? drop : this.height;
  }

  // Stands on the floor under a point, and tells whether there is one, with room for the body.
  standUnder(point) {
    const drop = this.#solid.distance(point, DOWN, LONGEST_DROP);
    if (drop === Infinity) return false;
    this.feet.copy(point).y -= drop;
    this.eye.copy(this.feet).setY(this.#eyeLevel());
    return !this.#solid.pushOut(this.feet.clone().add(HAIR), ...this.#spine(), RADIUS - SQUEEZE);
  }

  // As much of a level move as there is room for.
  walk(move) {
    const strides = Math.ceil(move.length() / STRIDE);
    const stride = move.clone().divideScalar(strides);
    const swerved = (angle) => stride.clone().applyAxisAngle(UP, angle).multiplyScalar(Math.cos(angle));
    for (let count = 0; count < strides; count++) {
      if (!SWERVES.some((angle) => this.#step(swerved(angle)))) return;
      const level = this.#eyeLevel();
      const y = level + (this.eye.y - level) * Math.exp(-stride.length() / EASING);
      this.eye.copy(this.feet).setY(y);
    }
  }

  #eyeLevel() {
    const knee = this.#above(this.feet, STEP_UP);
    const ceiling = STEP_UP + this.#solid.distance(knee, UP, this.height + HEADROOM);
    return this.feet.y + Math.min(this.height, ceiling - HEADROOM);
  }

  // The heights between which the body's axis runs.
  #spine() {
    const low = STEP_UP + RADIUS;
    return [low, Math.max(Math.min(this.height, SHOULDERS) - RADIUS, low + 0.01)];
  }

  #above(point, metres) {
    return point.clone().addScaledVector(UP, metres);
  }

  #step(stride) {
    const [low, high] = this.#spine();
    const next = this.feet.clone().add(stride);
    for (let count = 0; count < PUSHES && this.#solid.pushOut(next, low, high, RADIUS); count++);

    // Whatever the pushes did, the body's axis passes through nothing.
    const way = next.clone().sub(this.feet);
    const length = way.length();
    if (length === 0) return false;
    way.normalize();
    const isClear = (metres) =>
      this.#solid.distance(this.#above(this.feet, metres), way, length + 0.01) === Infinity;
    if (![low, high].every(isClear)) return false;

    const drop = this.#solid.distance(this.#above(next, STEP_UP), DOWN, STEP_UP + STEP_DOWN);
    if (drop === Infinity) return false;
    this.feet.copy(next).y += STEP_UP - drop;
    return true;
  }
}
