// Keys and the stick, as a wish to move and to turn.
import { element } from "./dom.js";
import { onGestures } from "./gestures.js";

const KEYS = {
  ahead: { KeyW: 1, ArrowUp: 1, KeyS: -1, ArrowDown: -1 },
  right: { KeyD: 1, KeyA: -1 },
  left: { ArrowLeft: 1, ArrowRight: -1 },
  up: { KeyE: 1, KeyQ: -1 },
};
const AIMING = { ...KEYS, ahead: { KeyW: 1, KeyS: -1 }, up: { ...KEYS.up, ArrowUp: 1, ArrowDown: -1 } };
const REPEATED = ["n", "p", "pageup", "pagedown"];
const STICK_REACH = 38; // CSS pixels
const DEAD_ZONE = 0.15; // Of the reach.

// A control that has the focus keeps only the keys that work it.
function isForControl({ target, key }) {
  if (target.closest("dialog[open]")) return true;
  if (target.matches("button")) return key === " " || key === "Enter";
  return target.matches("input") && /^(Arrow|Page)/.test(key);
}

export class Input {
  #held = new Set();
  #running = false;
  #stick = { ahead: 0, right: 0 };
  aims = false; // Whether all four arrows turn the head.

  // `shortcuts` are by `KeyboardEvent.key`, in lower case.
  constructor({ wake, shortcuts }) {
    this.#listenToKeys(wake, shortcuts);
    this.#listenToStick(wake);
    this.#noteMeans();
  }

  get wish() {
    const sum = (keys) => Math.sign([...this.#held].reduce((total, code) => total + (keys[code] ?? 0), 0));
    const { ahead, right, left, up } = this.aims ? AIMING : KEYS;
    return {
      ahead: sum(ahead) || this.#stick.ahead,
      right: sum(right) || this.#stick.right,
      left: sum(left),
      up: sum(up),
      running: this.#running,
    };
  }

  #listenToKeys(wake, shortcuts) {
    addEventListener("keydown", (event) => {
      this.#running = event.shiftKey;
      // macOS reports no release of a key while Command is down.
      if (event.ctrlKey || event.metaKey || event.altKey) return this.#held.clear();
      if (event.defaultPrevented || isForControl(event)) return;
      const key = event.key.toLowerCase();
      // Walking goes by the keys' places, which suits any layout.
      if (Object.values(KEYS).some((keys) => event.code in keys)) this.#held.add(event.code);
      else if (!shortcuts[key]) return;
      else if (!event.repeat || REPEATED.includes(key)) shortcuts[key]();
      event.preventDefault();
      wake();
    });
    addEventListener("keyup", (event) => {
      this.#running = event.shiftKey;
      this.#held.delete(event.code);
    });
    addEventListener("blur", () => this.#held.clear());
  }

  #listenToStick(wake) {
    const stick = element("stick");
    const push = (x, y) => {
      const length = Math.hypot(x, y);
      const scale = length < DEAD_ZONE ? 0 : 1 / Math.max(length, 1);
      this.#stick = { ahead: -y * scale, right: x * scale };
      stick.firstElementChild.style.translate = `${x * scale * STICK_REACH}px ${y * scale * STICK_REACH}px`;
      wake();
    };
    const follow = ({ x, y }) => {
      const { left, top, width, height } = stick.getBoundingClientRect();
      push((x - left - width / 2) / STICK_REACH, (y - top - height / 2) / STICK_REACH);
    };
    onGestures(stick, { press: follow, drag: follow, release: () => push(0, 0) });
  }

  // A control that was clicked would keep the arrows and Space. One that was reached with Tab should.
  #noteMeans() {
    const { classList } = document.body;
    let isTabbing = false;
    classList.toggle("by-touch", matchMedia("(pointer: coarse)").matches);
    const pressed = ({ pointerType }) => {
      isTabbing = false;
      classList.remove("by-key");
      if (pointerType !== "mouse") classList.add("by-touch");
    };
    const typed = ({ key }) => {
      isTabbing ||= key === "Tab";
      classList.add("by-key");
    };
    addEventListener("pointerdown", pressed, true);
    addEventListener("keydown", typed, true);
    const giveBack = () => !isTabbing && !document.querySelector("dialog[open]") && element("view").focus();
    for (const type of ["click", "change"]) addEventListener(type, giveBack);
    addEventListener("close", giveBack, true);
  }
}
