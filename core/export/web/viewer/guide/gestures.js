// The mouse and fingers on one element, as taps, drags and pinches. Places are in the window's CSS pixels.
const SLOP = { mouse: 4, pen: 8, touch: 10 }; // Pixels that a tap may slip.

const placeOf = ({ clientX, clientY }) => ({ x: clientX, y: clientY });
const apart = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);

// `tap` and `drag` are told the `target` that was first pressed. `hover` gets no place when the mouse leaves.
export function onGestures(element, { press, tap, drag, pinch, release, hover }) {
  const held = new Map();
  let isTap = false;

  element.addEventListener("pointerdown", (event) => {
    if (event.button || held.size > (pinch ? 1 : 0)) return;
    element.setPointerCapture(event.pointerId);
    held.set(event.pointerId, { last: placeOf(event), target: event.target });
    isTap = held.size === 1 && Boolean(tap);
    press?.(placeOf(event));
  });

  element.addEventListener("pointermove", (event) => {
    const [own, now] = [held.get(event.pointerId), placeOf(event)];
    if (!own) return event.pointerType === "mouse" && hover?.(now, event.target);
    if (isTap && apart(now, own.last) <= (SLOP[event.pointerType] ?? SLOP.touch)) return;
    isTap = false;
    const other = [...held.values()].find((each) => each !== own);
    if (other) pinch(apart(now, other.last) / Math.max(apart(own.last, other.last), 1), other.last);
    else drag?.({ ...now, right: now.x - own.last.x, down: now.y - own.last.y }, own.target);
    own.last = now;
  });

  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, ({ pointerId, pointerType }) => {
      const own = held.get(pointerId);
      if (!held.delete(pointerId)) return;
      if (isTap && type === "pointerup") tap({ ...own.last, isMouse: pointerType === "mouse" }, own.target);
      isTap = false;
      release?.();
    });
  }
  // A browser that sees a flick takes the next tap for its end, and drops it.
  element.addEventListener("touchmove", (event) => {
    if (event.cancelable && getComputedStyle(event.target).touchAction === "none") event.preventDefault();
  });
  element.addEventListener("pointerleave", () => hover?.());
}
