// A headset's controllers, hands and gaze. Each aims while its `select` is held, and goes when that ends.
import { Group, Vector3 } from "three";
import { Aim } from "./aim.js";

const [PUSHED, RELEASED] = [0.6, 0.3]; // Of a thumbstick's reach.
const [NEXT, PREVIOUS] = [4, 5]; // The buttons A and B, or X and Y.

// Which way a thumbstick or a touchpad is held. It has to come back to the middle before it counts anew.
function leanOf({ axes }, before) {
  const [x = 0, y = 0] = axes.slice(axes.length > 2 ? 2 : 0);
  if (Math.hypot(x, y) < (before ? RELEASED : PUSHED)) return undefined;
  return before ?? (Math.abs(x) > Math.abs(y) ? (x < 0 ? "left" : "right") : y < 0 ? "ahead" : "back");
}

export class Controls {
  #parts;
  #held = new Map(); // By input source.
  group = new Group();

  // `moves` has `turn(sides)`, `skip(stops)` and `teleport(landing)`. `signs()` lists those that can be chosen.
  constructor(session, parts) {
    this.#parts = parts;
    const on = (type, act) =>
      session.addEventListener(type, (event) => act(this.#of(event.inputSource), event));
    on("selectstart", (held) => (held.isSelecting = true));
    on("select", (held) => (held.isMeant = true)); // One that the system has cancelled ends without this.
    on("selectend", (held, { frame, inputSource }) => {
      // A pinch jolts the hand as it opens, so the place that was shown counts.
      if (!held.aim.isAiming) this.#point(inputSource, frame);
      if (held.isMeant) this.#choose(held.aim);
      held.isSelecting = held.isMeant = false;
    });
    session.addEventListener("end", () => this.#held.forEach(({ aim }) => aim.discard()));
  }

  update(frame) {
    const sources = [...frame.session.inputSources];
    for (const [source, { aim }] of this.#held) {
      if (sources.includes(source)) continue;
      aim.discard();
      this.#held.delete(source);
    }
    for (const source of sources) {
      if (source.gamepad && !source.hand) this.#read(source.gamepad, this.#of(source));
      this.#point(source, frame);
    }
    const aims = [...this.#held.values()].map(({ aim }) => aim);
    for (const sign of this.#parts.signs()) sign.isPointedAt = aims.some((aim) => aim.sign === sign);
  }

  #of(source) {
    if (!this.#held.has(source)) {
      const aim = new Aim(this.#parts.visitor, this.#parts.scenery);
      this.#held.set(source, { aim, pressed: [] });
      this.group.add(aim.group);
    }
    return this.#held.get(source);
  }

  #read(gamepad, held) {
    const { moves } = this.#parts;
    const [before, lean] = [held.lean, leanOf(gamepad, held.lean)];
    if (before === "ahead" && !lean) this.#choose(held.aim);
    if (!before && (lean === "left" || lean === "right")) moves.turn(lean === "left" ? 1 : -1);
    const pressed = gamepad.buttons.map((button) => button.pressed);
    if (pressed[NEXT] && !held.pressed[NEXT]) moves.skip(1);
    if (pressed[PREVIOUS] && !held.pressed[PREVIOUS]) moves.skip(-1);
    Object.assign(held, { lean, pressed });
  }

  #point(source, frame) {
    const { rig, space, signs } = this.#parts;
    const { aim, isSelecting, lean } = this.#of(source);
    const pose = frame.getPose(source.targetRaySpace, space);
    aim.group.visible = Boolean(pose);
    if (!pose) return;
    const [origin, turn] = rig.placed(pose.transform);
    aim.point({
      origin,
      direction: new Vector3(0, 0, -1).applyQuaternion(turn),
      head: rig.head,
      signs: signs(),
      isHand: source.targetRayMode === "tracked-pointer",
      isHeld: isSelecting || lean === "ahead",
    });
  }

  #choose({ sign, landing }) {
    if (sign) sign.action();
    else if (landing) this.#parts.moves.teleport(landing);
  }
}
