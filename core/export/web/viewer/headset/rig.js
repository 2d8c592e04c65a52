// The visitor's real room, set into the world at its true size. Their body follows their head where it can.
import { Euler, Group, MathUtils, Quaternion, Vector3 } from "three";

const LEAN = 0.8; // m by which the head may leave a body that something holds back, such as a table.
const CLEAR = 0.1; // m that it keeps from a wall or the fence, so that neither eye looks through.
const [DUSK, DARK] = [0.08, 0.02]; // m before either limit, between which the picture fades.
const STILL = 0.02; // m by which the head sways without a step.
const EASING = 0.5; // m walked, in which the floor makes up most of a rise.
const UP = new Vector3(0, 1, 0);

const level = (vector) => vector.setY(0);

export class Rig {
  #visitor;
  #solid;
  #left; // The visitor's feet and yaw, as this left them.
  group = new Group(); // Its origin is on the real floor.
  head = new Vector3();
  facing = new Quaternion();
  darkness = 0; // From 0 to 1, as the head nears what it must not pass.

  constructor(visitor, solid) {
    this.#visitor = visitor;
    this.#solid = solid;
  }

  // The headset has moved the origin of its room.
  reset() {
    this.#left = undefined;
  }

  // Takes a pose in the room to a position and a turn in the world.
  placed({ position: at, orientation: { x, y, z, w } }) {
    const { position, quaternion } = this.group;
    return [
      new Vector3(at.x, at.y, at.z).applyQuaternion(quaternion).add(position),
      new Quaternion(x, y, z, w).premultiply(quaternion),
    ];
  }

  // Whatever else has moved or turned the visitor takes the room along. Returns whether anything has.
  follow(pose) {
    const [visitor, { feet }] = [this.#visitor, this.#visitor.walker];
    const wasMoved = !this.#left?.feet.equals(feet) || this.#left.yaw !== visitor.yaw;
    if (wasMoved) {
      this.group.rotation.y += visitor.yaw - this.#look(pose);
      this.#look(pose);
      this.group.position.add(feet.clone().sub(this.head)).setY(feet.y);
    } else this.#walk(pose);
    [visitor.yaw, visitor.pitch] = [this.#look(pose), 0];
    this.#left = { feet: feet.clone(), yaw: visitor.yaw };
    return wasMoved;
  }

  // Notes where the head is, and returns its yaw.
  #look(pose) {
    [this.head, this.facing] = this.placed(pose);
    return new Euler().setFromQuaternion(this.facing, "YXZ").y;
  }

  #walk(pose) {
    const { walker } = this.#visitor;
    const gap = () => level(this.head.clone().sub(walker.feet));
    const from = walker.feet.clone();
    this.#look(pose);
    if (gap().length() > STILL) walker.walk(gap());
    const { position } = this.group;
    position.y = MathUtils.damp(position.y, walker.feet.y, 1 / EASING, from.distanceTo(walker.feet));

    // The room is only ever pushed back in the dark, where that turns no stomach.
    const [away, way] = [gap().length(), gap().normalize()];
    const neck = walker.feet.clone().addScaledVector(UP, Math.max(pose.position.y, CLEAR));
    const room =
      away > STILL ? MathUtils.clamp(this.#solid.distance(neck, way, LEAN + CLEAR) - CLEAR, 0, LEAN) : LEAN;
    this.darkness = MathUtils.smoothstep(away, room - DUSK, room - DARK);
    position.addScaledVector(way, Math.min(room - away, 0));
  }
}
