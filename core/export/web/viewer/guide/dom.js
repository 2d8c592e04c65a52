// What the controls share. The world's own words only ever become `textContent`.
export const element = (id) => document.getElementById(id);

// A new element, from the <template> of that id.
export const stamped = (id) => element(id).content.firstElementChild.cloneNode(true);

export function putAt(node, { x, y }) {
  node.style.translate = `${x.toFixed(1)}px ${y.toFixed(1)}px`;
}

// Hands out room on the screen, first come first served.
export class Room {
  #taken = [];

  reserve(box) {
    this.#taken.push(box);
  }

  // Returns whether it was free.
  take(left, top, width, height) {
    const [right, bottom] = [left + width, top + height];
    const overlaps = (other) =>
      left < other.right && other.left < right && top < other.bottom && other.top < bottom;
    if (this.#taken.some(overlaps)) return false;
    this.reserve({ left, top, right, bottom });
    return true;
  }
}

// A press on the backdrop closes it.
export function lightlyClosed(dialog) {
  dialog.addEventListener("click", ({ target, offsetX, offsetY }) => {
    const inset = Math.min(offsetX, offsetY, dialog.offsetWidth - offsetX, dialog.offsetHeight - offsetY);
    if (target === dialog && inset < 0) dialog.close();
  });
  return dialog;
}
