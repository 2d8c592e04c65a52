// The bar at the foot of the page, and the list of stops.
import { element, lightlyClosed, stamped } from "./dom.js";

const MOST_MARKS = 30; // More would run together.

export class Panel {
  #visitor;
  #path;
  #ownParts;
  #shown; // The stop whose name is shown, and the width for which it was cut.

  constructor({ visitor, path, ownParts, mayFly, wake }) {
    [this.#visitor, this.#path, this.#ownParts] = [visitor, path, ownParts];
    for (const each of document.querySelectorAll("#fly, .flying")) each.hidden = !mayFly;
    for (const id of ["previous", "next", "number"]) element(id).hidden = path.stops.length < 2;
    element("along").max = path.duration;
    element("along").addEventListener("input", ({ target }) => {
      visitor.seek(target.valueAsNumber);
      wake();
    });
    path.stops.forEach(({ name, time }, index) => {
      const row = element("stops").appendChild(stamped("row"));
      [row.firstElementChild.textContent, row.lastElementChild.textContent] = [index + 1, name];
      row.addEventListener("click", () => {
        element("list").close();
        visitor.jump(index);
        wake();
      });
      if (path.stops.length > MOST_MARKS) return;
      element("marks").appendChild(document.createElement("i")).style.left = this.#percent(time);
    });
    lightlyClosed(element("list")).addEventListener("keydown", (event) => {
      const { previousElementSibling: ArrowUp, nextElementSibling: ArrowDown } = event.target;
      const { firstElementChild: Home, lastElementChild: End } = element("stops");
      const row = { ArrowUp, ArrowDown, Home, End }[event.key];
      if (row?.parentElement === element("stops")) row.focus();
      else if (event.key.toLowerCase() === "l") element("list").close();
      else return;
      event.preventDefault();
    });
  }

  openList() {
    element("list").showModal();
    element("stops").children[this.#visitor.stop].focus();
  }

  skip(direction) {
    this.#visitor.jump(this.#beyond(direction));
  }

  update() {
    const { time, flying, stop } = this.#visitor;
    const shown = `${stop} ${element("caption").clientWidth}`;
    if (shown !== this.#shown) this.#name(stop);
    this.#shown = shown;
    element("along").value = time;
    element("marks").style.setProperty("--along", this.#percent(time));
    element("fly").setAttribute("aria-pressed", flying);
    // Not `disabled`, which would take the focus from one who has come by Tab.
    element("previous").setAttribute("aria-disabled", this.#beyond(-1) < 0);
    element("next").setAttribute("aria-disabled", this.#beyond(1) < 0);
  }

  #name(index) {
    const [{ stops }, name] = [this.#path, element("name")];
    element("number").textContent = `${index + 1} / ${stops.length}`;
    name.textContent = element("caption").title = stops[index].name;
    if (name.scrollHeight > name.clientHeight + 2) name.textContent = this.#ownParts[index];
    [...element("stops").children].forEach((row, at) => row.setAttribute("aria-current", at === index));
  }

  #beyond(direction) {
    return this.#path.stopBeyond(this.#visitor.walker.eye, this.#visitor.time, direction);
  }

  #percent(time) {
    return `${(100 * time) / this.#path.duration}%`;
  }
}
