// Keys, the mouse and fingers, as a wish to move and as turns of the head.
const KEYS = {
  ahead: { KeyW: 1, ArrowUp: 1, KeyS: -1, ArrowDown: -1 },
  right: { KeyD: 1, KeyA: -1 },
  left: { ArrowLeft: 1, ArrowRight: -1 },
};
const STICK_REACH = 42; // CSS pixels
const DEAD_ZONE = 0.15; // Of the reach.

// Calls `move` with each position of the one pointer that holds the element, and then `end`.
function onDrag(element, move, end = () => {}) {
  let last;
  element.addEventListener("pointerdown", (event) => {
    if (last || event.button) return;
    element.setPointerCapture(event.pointerId);
    move(event, (last = event));
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== last?.pointerId) return;
    move(event, last);
    last = event;
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (event) => {
      if (event.pointerId !== last?.pointerId) return;
      last = undefined;
      end();
    });
  }
}

export class Input {
  #held = new Set();
  #running = false;
  #stick = { ahead: 0, right: 0 };

  // `look` gets the CSS pixels of a drag. `shortcuts` are by `KeyboardEvent.key`, in lower case.
  constructor({ wake, look, shortcuts }) {
    this.#listenToKeys(wake, shortcuts);
    this.#listenToStick(wake);
    onDrag(document.getElementById("view"), (now, last) => {
      look(now.clientX - last.clientX, now.clientY - last.clientY);
    });
    const { classList } = document.body;
    classList.toggle("by-touch", matchMedia("(pointer: coarse)").matches);
    addEventListener("pointerdown", (event) => event.pointerType !== "mouse" && classList.add("by-touch"));
  }

  get wish() {
    const sum = (keys) => Math.sign([...this.#held].reduce((total, code) => total + (keys[code] ?? 0), 0));
    return {
      ahead: sum(KEYS.ahead) || this.#stick.ahead,
      right: sum(KEYS.right) || this.#stick.right,
      left: sum(KEYS.left),
      running: this.#running,
    };
  }

  #listenToKeys(wake, shortcuts) {
    addEventListener("keydown", (event) => {
      this.#running = event.shiftKey;
      // macOS reports no release of a key while Command is down.
      if (event.ctrlKey || event.metaKey || event.altKey) return this.#held.clear();
      const isForControl = event.key === " " ? "dialog, select, button" : "dialog, select, input";
      if (event.target.closest(isForControl)) return;
      const shortcut = shortcuts[event.key.toLowerCase()];
      // Walking goes by the keys' places, which suits any layout.
      if (Object.values(KEYS).some((keys) => event.code in keys)) this.#held.add(event.code);
      else if (!shortcut) return;
      else if (!event.repeat) shortcut();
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
    const stick = document.getElementById("stick");
    const push = (x, y) => {
      const length = Math.hypot(x, y);
      const scale = length < DEAD_ZONE ? 0 : 1 / Math.max(length, 1);
      this.#stick = { ahead: -y * scale, right: x * scale };
      stick.firstElementChild.style.translate = `${x * scale * STICK_REACH}px ${y * scale * STICK_REACH}px`;
      wake();
    };
    const follow = ({ clientX, clientY }) => {
      const { x, y, width, height } = stick.getBoundingClientRect();
      push((clientX - x - width / 2) / STICK_REACH, (clientY - y - height / 2) / STICK_REACH);
    };
    onDrag(stick, follow, () => push(0, 0));
  }
}
