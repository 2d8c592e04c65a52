// The fly-through and the stops on it. A position on the path is a time, in seconds.
import { Euler, MathUtils, Quaternion, Vector3 } from "three";

const LEAST_JUMP = 1.5; // m. Photographs of a walk can be a step apart, and a jump should get somewhere.
const LOYALTY = 0.02; // m of distance that a second along the path counts as, where the path meets itself.

export class Path {
  #times;
  #positions;
  #turns;
  #speed;

  constructor({ times, positions, turns, speed }, stops) {
    this.#times = times;
    this.#positions = positions.map((position) => new Vector3(...position));
    this.#turns = turns.map((turn) => new Quaternion(...turn).normalize());
    this.#speed = speed;
    this.stops = stops;
    this.duration = times.at(-1);
  }

  poseAt(time) {
    const found = this.#times.findIndex((each) => each > time);
    const after = found < 0 ? this.#times.length - 1 : Math.max(found, 1);
    const share = MathUtils.clamp(
      MathUtils.inverseLerp(this.#times[after - 1], this.#times[after], time),
      0,
      1,
    );
    const turn = this.#turns[after - 1].clone().slerp(this.#turns[after], share);
    const { x: pitch, y: yaw } = new Euler().setFromQuaternion(turn, "YXZ");
    return { eye: this.#positions[after - 1].clone().lerp(this.#positions[after], share), yaw, pitch };
  }

  // Of the path's nearest point to an eye that was last at the time `before`.
  timeNear(eye, before) {
    const cost = (position, index) =>
      position.distanceTo(eye) + LOYALTY * Math.abs(this.#times[index] - before);
    return this.#times[least(this.#positions.map(cost))];
  }

  stopNear(time) {
    return least(this.stops.map(({ visits }) => Math.min(...visits.map((visit) => Math.abs(visit - time)))));
  }

  // The stop that a jump forward (1) or back (-1) leads to; -1 at the end.
  stopBeyond(time, direction) {
    const ahead = this.stops.map((stop) => direction * (stop.time - time) * this.#speed);
    const end = direction > 0 ? ahead.length - 1 : 0;
    if (ahead[end] < LEAST_JUMP) return ahead[end] > 0 ? end : -1;
    return least(ahead.map((metres) => (metres < LEAST_JUMP ? Infinity : metres)));
  }
}

function least(values) {
  return values.reduce((best, value, index) => (value < values[best] ? index : best), 0);
}
