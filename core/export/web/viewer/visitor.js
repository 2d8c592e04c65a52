// Where the visitor is and looks: on foot, or carried along the fly-through.
import { MathUtils, Vector3 } from "three";

const WALK = 2.2; // m/s
const RUN = 5; // m/s
const TURN = 1.6; // Radians a second, by key.
const INERTIA = 0.08; // Seconds to start and to stop.
const RESTING = 0.05; // m/s
const MAX_PITCH = 1.5; // Radians
const UP = new Vector3(0, 1, 0);

export class Visitor {
  #path;
  #velocity = new Vector3();
  yaw = 0; // Radians to the left of -Z.
  pitch = 0;
  time = 0; // Of the nearest point of the path.
  flying = false;

  constructor(walker, path) {
    this.walker = walker;
    this.#path = path;
    this.jump(0);
  }

  jump(index) {
    const stop = this.#path.stops[index];
    if (!stop) return;
    this.seek(stop.time);
    this.walker.place(new Vector3(...stop.eye));
  }

  seek(time) {
    this.flying = false;
    this.#velocity.set(0, 0, 0);
    ({ yaw: this.yaw, pitch: this.pitch } = this.#carry(time));
  }

  toggleFlight() {
    if (this.flying) {
      this.flying = false;
      return;
    }
    this.seek(this.time < this.#path.duration - 0.5 ? this.time : 0);
    this.flying = true;
  }

  look(left, up) {
    this.yaw += left;
    this.pitch = MathUtils.clamp(this.pitch + up, -MAX_PITCH, MAX_PITCH);
  }

  // `ahead`, `right` and `left` (a turn) are from -1 to 1. Returns whether there is more movement to come.
  advance(seconds, { ahead, right, left, running }) {
    const wish = new Vector3(right, 0, -ahead).clampLength(0, 1);
    this.look(left * TURN * seconds, 0);
    if (ahead || right) this.flying = false;
    if (this.flying) {
      // The path turns the head, and leaves it free to look around.
      const before = this.#path.poseAt(this.time);
      const after = this.#carry(Math.min(this.time + seconds, this.#path.duration));
      this.look(after.yaw - before.yaw, after.pitch - before.pitch);
      this.flying = this.time < this.#path.duration;
      return this.flying;
    }
    wish.applyAxisAngle(UP, this.yaw).multiplyScalar(running ? RUN : WALK);
    this.#velocity.lerp(wish, 1 - Math.exp(-seconds / INERTIA));
    if (!ahead && !right && this.#velocity.length() < RESTING) return Boolean(left);
    this.walker.walk(this.#velocity.clone().multiplyScalar(seconds));
    this.#note(this.#path.timeNear(this.walker.eye, this.time));
    return true;
  }

  #carry(time) {
    const pose = this.#path.poseAt(time);
    this.#note(time);
    this.walker.place(pose.eye);
    return pose;
  }

  #note(time) {
    this.time = time;
    this.walker.height = this.#path.stops[this.#path.stopNear(time)].height;
  }
}
