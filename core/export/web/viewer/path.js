// The fly-through and the stops on it. A position on the path is a time, in seconds.
import { Euler, MathUtils, Quaternion, Vector3 } from "three";

const { degToRad, radToDeg } = MathUtils;
const AT_STOP = 0.15; // m before or past a stop, within which one is at it.
const MOMENT = 0.2; // Seconds over which the path's direction is taken.
const LOYALTY = 0.02; // m of distance that a second along the path counts as, where the path meets itself.
const FIRST_PASS = 0.001; // The same after a jump, which only prefers the first pass to a later one.

export class Path {
  #times;
  #positions;
  #turns;

  constructor({ times, positions, turns }, stops) {
    this.#times = times;
    this.#positions = positions.map((position) => new Vector3(...position));
    this.#turns = turns.map((turn) => new Quaternion(...turn).normalize());
    this.stops = stops.map((stop) => {
      const eye = new Vector3(...stop.eye);
      return { ...stop, eye, feet: eye.clone().setY(eye.y - stop.height) };
    });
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

  // Of the path's nearest point to an eye that was last at the time `before`, or that has come by a jump.
  timeNear(eye, before) {
    const away = (time) => (before === undefined ? time * FIRST_PASS : Math.abs(time - before) * LOYALTY);
    const cost = (position, index) => position.distanceTo(eye) + away(this.#times[index]);
    return this.#times[least(this.#positions.map(cost))];
  }

  stopNear(time) {
    return least(this.stops.map(({ visits }) => Math.min(...visits.map((visit) => Math.abs(visit - time)))));
  }

  // The stop that a jump forward (1) or back (-1) leads to from an eye at a time; -1 at the end.
  stopBeyond(eye, time, direction) {
    const index = this.stopNear(time);
    const stop = this.stops[index];
    const [before, after] = [-1, 1].map((side) => this.poseAt(stop.time + side * MOMENT).eye);
    const past = eye.clone().sub(stop.eye).dot(after.sub(before).setY(0).normalize());
    // On the way back from a branch or round a loop, a stop has been reached already.
    const isFirstVisit = stop.visits.every((visit) => Math.abs(visit - time) >= Math.abs(stop.time - time));
    if (isFirstVisit && direction * past < -AT_STOP) return index;
    return this.stops[index + direction] ? index + direction : -1;
  }
}

// From the world's degrees, as `render` takes them, to radians left of -Z; and back.
export const fromDegrees = ({ yaw, pitch }) => ({ yaw: degToRad(yaw - 90), pitch: degToRad(pitch) });
export const toDegrees = ({ yaw, pitch }) => ({
  yaw: radToDeg(turnOf(yaw + Math.PI / 2)),
  pitch: radToDeg(pitch),
});

// The same turn, the short way round.
export const turnOf = (radians) => Math.atan2(Math.sin(radians), Math.cos(radians));

export function least(values) {
  return values.reduce((best, value, index) => (value < values[best] ? index : best), 0);
}
