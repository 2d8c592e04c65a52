// The pose in the page's address, so that a view can be sent: #at=X,Y,Z&look=YAW,PITCH, or #stop=NUMBER.
// It is in the world's own axes and in degrees, as `render` takes them.
import { Vector3 } from "three";
import { fromDegrees, toDegrees } from "../path.js";

const FARTHEST = 1e6; // m. No world is larger.
const SAME = 0.02; // m that rounding may move a place.
const STOOP = 0.3; // m by which an eye may be off its standing height, as on a step.
const UNREADABLE = "This link names no view in this world, so the tour begins at its start.";
const MOVED = "This link's view is outside the walkable area. This is the nearest place.";

export function poseOf(visitor) {
  const { x, y, z } = visitor.walker.eye;
  return { position: [x, -z, y], ...toDegrees(visitor) };
}

function numbers(text, count) {
  const found = text.split(",").map((each) => (each.trim() ? Number(each) : NaN));
  return found.length === count && found.every((each) => Math.abs(each) < FARTHEST) ? found : undefined;
}

// A `stop`, or an `eye` and perhaps a `view`; neither if malformed, and undefined if nothing is asked.
function asked(path) {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (fields.has("stop")) {
    const stop = Number(fields.get("stop")) - 1;
    return path.stops[stop] ? { stop } : {};
  }
  if (!fields.has("at") && !fields.has("look")) return undefined;
  const [at, look] = [numbers(fields.get("at") ?? "", 3), numbers(fields.get("look") ?? "", 2)];
  if (!at || (fields.has("look") && !look)) return {};
  return {
    eye: new Vector3(at[0], at[2], -at[1]),
    view: look && fromDegrees({ yaw: look[0], pitch: look[1] }),
  };
}

// About where the visitor will first stand.
export function startOf(path) {
  const { stop = 0, eye } = asked(path) ?? {};
  return eye ? path.poseAt(path.timeNear(eye)).eye : path.stops[stop].eye;
}

export class Address {
  #visitor;
  #written; // Until the visitor leaves the start, a bare address stays bare.

  constructor({ visitor, path, say, wake }) {
    this.#visitor = visitor;
    this.#written = location.hash ? undefined : this.#text();
    this.#follow(path, say);
    addEventListener("hashchange", () => {
      this.#written = undefined;
      this.#follow(path, say);
      wake();
    });
  }

  write() {
    if (this.#text() === this.#written) return;
    try {
      history.replaceState(null, "", (this.#written = this.#text()));
    } catch {
      // A sandboxed frame has no address of its own.
    }
  }

  #text() {
    const { position, yaw, pitch } = poseOf(this.#visitor);
    const rounded = (values, digits) => values.map((value) => Number(value.toFixed(digits)));
    return `#at=${rounded(position, 2)}&look=${rounded([yaw, pitch], 1)}`;
  }

  #follow(path, say) {
    const [visitor, wanted] = [this.#visitor, asked(path)];
    if (!wanted) return;
    const { stop, eye, view } = wanted;
    if (!eye) {
      if (stop === undefined) say(UNREADABLE);
      return visitor.jump(stop ?? 0);
    }
    const station = path.stops.findIndex((each) => each.eye.distanceTo(eye) < SAME);
    if (station >= 0) {
      visitor.jump(station);
      return view && visitor.look(view.yaw - visitor.yaw, view.pitch - visitor.pitch);
    }
    const landing = visitor.landing(eye);
    const [aside, above] = [Math.hypot(landing.eye.x - eye.x, landing.eye.z - eye.z), landing.eye.y - eye.y];
    visitor.stand(aside < SAME && Math.abs(above) < STOOP ? { eye } : landing, { view });
    if (landing.isFenced) say(MOVED);
  }
}
