// Where the visitor is and looks: on foot, carried along the fly-through, or gliding to a chosen place.
import { MathUtils, Vector3 } from "three";
import { fromDegrees, turnOf } from "./path.js";

const WALK = 2.2; // m/s
const RUN = 5; // m/s
const TURN = 1.6; // Radians a second, by key.
const TURN_START = 0.4; // Seconds in which a turn by key gathers speed, so that a tap aims finely.
const INERTIA = 0.08; // Seconds to start and to stop.
const RESTING = 0.05; // m/s
const MAX_PITCH = 1.5; // Radians
const GLIDE = 0.7; // Seconds
const UP = new Vector3(0, 1, 0);
const CALM = matchMedia("(prefers-reduced-motion: reduce)");

export class Visitor {
  #path;
  #landings;
  #velocity = new Vector3();
  #turning = 0; // Seconds for which a key has turned the head.
  #glide; // The turn that is being made, perhaps with a move, and the share of its time that has gone.
  #isPaused = false; // A flight was stopped here.
  yaw = 0; // Radians to the left of -Z.
  pitch = 0;
  time = 0; // Of the nearest point of the path.
  flying = false;
  stride = { wanted: 0, made: 0 }; // Metres on foot in the last frame, and the `move` that was tried.

  constructor(walker, path, landings) {
    this.walker = walker;
    this.#path = path;
    this.#landings = landings;
    this.jump(0);
  }

  get stop() {
    return this.#path.stopNear(this.time);
  }

  // About the height of the floor, as the path has it.
  get floor() {
    return this.#path.poseAt(this.time).eye.y - this.walker.height;
  }

  jump(index, { glides } = {}) {
    const stop = this.#path.stops[index];
    if (stop) this.#go(stop.eye, stop.time, fromDegrees(stop.view), glides);
  }

  landing(point, from) {
    return this.#landings.find(point, from);
  }

  // `view` is a yaw and a pitch. A glide leads straight there, so it is for a place in sight.
  stand({ eye }, { view = this, glides } = {}) {
    this.#go(eye, this.#path.timeNear(eye, glides ? this.time : undefined), view, glides);
  }

  seek(time) {
    const pose = this.#path.poseAt(time);
    this.#go(pose.eye, time, pose);
  }

  // A flight that was paused goes on with the view as it is. Any other turns to look along the path.
  toggleFlight() {
    const [wasFlying, isOver] = [this.flying, this.time > this.#path.duration - 0.5];
    if (!wasFlying && isOver) this.seek(0);
    else if (!wasFlying && !this.#isPaused) {
      const pose = this.#path.poseAt(this.time);
      this.#go(pose.eye, this.time, this);
      this.#glide = { ...this.#turnTo(pose), gone: 0 };
    }
    [this.flying, this.#isPaused] = [!wasFlying, wasFlying];
  }

  look(left, up) {
    this.yaw += left;
    this.pitch = MathUtils.clamp(this.pitch + up, -MAX_PITCH, MAX_PITCH);
  }

  // `ahead` and `right`, and the turns `left` and `up`, are from -1 to 1. Returns whether more is to come.
  advance(seconds, { ahead, right, left, up, running }) {
    this.#turning = left || up ? this.#turning + seconds : 0;
    const turn = TURN * seconds * Math.min(this.#turning / TURN_START, 1);
    this.look(left * turn, up * turn);
    this.stride = { wanted: 0, made: 0 };
    if (ahead || right) this.flying = this.#isPaused = false;
    if (this.#glide) this.#glideOn(seconds);
    if (this.flying) this.#flyOn(seconds);
    else if (!this.#glide?.to) this.#walkOn(seconds, new Vector3(right, 0, -ahead), running);
    return Boolean(this.flying || this.#glide || this.stride.wanted || ahead || right || left || up);
  }

  #go(eye, time, view, glides) {
    const from = this.walker.eye.clone();
    [this.flying, this.#isPaused, this.#glide] = [false, false, undefined];
    this.#velocity.set(0, 0, 0);
    this.#note(time);
    this.walker.place(eye);
    if (glides && !CALM.matches) this.#glide = { from, to: eye.clone(), ...this.#turnTo(view), gone: 0 };
    else [this.yaw, this.pitch] = [view.yaw, MathUtils.clamp(view.pitch, -MAX_PITCH, MAX_PITCH)];
  }

  #turnTo({ yaw, pitch }) {
    return { left: turnOf(yaw - this.yaw), up: pitch - this.pitch };
  }

  #glideOn(seconds) {
    const { from, to, left, up, gone } = this.#glide;
    this.#glide.gone += seconds / GLIDE;
    const [before, after] = [gone, this.#glide.gone].map((share) => MathUtils.smoothstep(share, 0, 1));
    this.look(left * (after - before), up * (after - before));
    if (to) this.walker.eye.lerpVectors(from, to, after);
    if (after === 1) this.#glide = undefined;
  }

  // The path turns the head, and leaves it free to look around.
  #flyOn(seconds) {
    const before = this.#path.poseAt(this.time);
    this.#note(Math.min(this.time + seconds, this.#path.duration));
    const after = this.#path.poseAt(this.time);
    this.walker.place(after.eye);
    this.look(after.yaw - before.yaw, after.pitch - before.pitch);
    this.flying = this.time < this.#path.duration;
  }

  #walkOn(seconds, wish, running) {
    wish.clampLength(0, 1).applyAxisAngle(UP, this.yaw);
    this.#velocity.lerp(wish.multiplyScalar(running ? RUN : WALK), 1 - Math.exp(-seconds / INERTIA));
    if (!wish.length() && this.#velocity.length() < RESTING) return;
    const [from, move] = [this.walker.feet.clone(), this.#velocity.clone().multiplyScalar(seconds)];
    this.walker.walk(move);
    this.stride = { move, wanted: move.length(), made: from.distanceTo(this.walker.feet) };
    this.#note(this.#path.timeNear(this.walker.eye, this.time));
  }

  #note(time) {
    this.time = time;
    this.walker.height = this.#path.stops[this.stop].height;
  }
}
