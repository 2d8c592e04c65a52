// The buttons, the list of stops and the slider. The world's own words only ever become `textContent`.
const LIST_LENGTH = 80; // Characters of a stop's name in the list.
const MOST_MARKS = 30; // More would run together.

const element = (id) => document.getElementById(id);

export class Panel {
  #visitor;
  #path;
  #shown; // The stop whose name is shown.

  constructor({ visitor, path, mayFly, licences, wake }) {
    this.#visitor = visitor;
    this.#path = path;
    const skip = (direction) => visitor.jump(path.stopBeyond(visitor.time, direction));
    const actions = {
      fly: () => mayFly && visitor.toggleFlight(),
      previous: () => skip(-1),
      next: () => skip(1),
      full: () =>
        document.fullscreenElement
          ? document.exitFullscreen()
          : document.documentElement.requestFullscreen?.(),
      ask: () => element("help").showModal(),
    };
    this.shortcuts = {
      " ": actions.fly,
      p: actions.previous,
      pageup: actions.previous,
      n: actions.next,
      pagedown: actions.next,
      f: actions.full,
      "?": actions.ask,
      h: () => element("controls").toggleAttribute("hidden"),
    };

    const on = (id, type, action) =>
      element(id).addEventListener(type, (event) => {
        action(event);
        wake();
      });
    for (const [id, action] of Object.entries(actions)) on(id, "click", action);
    on("stops", "change", ({ target }) => visitor.jump(target.selectedIndex));
    on("along", "input", ({ target }) => visitor.seek(target.valueAsNumber));
    on("help", "click", ({ target, offsetX, offsetY }) => {
      const isInside =
        Math.min(offsetX, offsetY, target.offsetWidth - offsetX, target.offsetHeight - offsetY) >= 0;
      if (target.id === "help" && !isInside) target.close();
    });
    this.#returnKeysToWalking();

    element("licences").textContent = licences;
    element("full").hidden = !document.fullscreenEnabled;
    for (const each of document.querySelectorAll("#fly, .flying")) each.hidden = !mayFly;
    for (const id of ["previous", "next", "number", "stops"]) element(id).hidden = path.stops.length < 2;
    element("along").max = path.duration;
    path.stops.forEach(({ name, time }, index) => {
      const letters = [...name];
      const short = letters.length > LIST_LENGTH ? `${letters.slice(0, LIST_LENGTH).join("")}…` : name;
      element("stops").append(new Option(`${index + 1}. ${short}`));
      if (path.stops.length > MOST_MARKS) return;
      element("marks").appendChild(document.createElement("i")).style.left = this.#percent(time);
    });
  }

  update(hasWalked) {
    const { time, flying } = this.#visitor;
    const { stops } = this.#path;
    const index = this.#path.stopNear(time);
    if (index !== this.#shown) {
      this.#shown = element("stops").selectedIndex = index;
      element("name").textContent = element("caption").title = stops[index].name;
      element("number").textContent = `${index + 1} / ${stops.length} ▾`;
    }
    element("along").value = time;
    element("marks").style.setProperty("--along", this.#percent(time));
    element("fly").setAttribute("aria-pressed", flying);
    element("previous").disabled = this.#path.stopBeyond(time, -1) < 0;
    element("next").disabled = this.#path.stopBeyond(time, 1) < 0;
    if (hasWalked) element("hint").classList.add("taken");
  }

  #percent(time) {
    return `${(100 * time) / this.#path.duration}%`;
  }

  // A control that was clicked would keep the arrows and Space. One reached with Tab should.
  #returnKeysToWalking() {
    let byPointer = false;
    addEventListener("pointerdown", () => (byPointer = true), true);
    addEventListener("keydown", ({ key }) => key === "Tab" && (byPointer = false), true);
    const giveBack = () => byPointer && !element("help").open && element("view").focus();
    element("controls").addEventListener("change", giveBack);
    element("controls").addEventListener("click", ({ target }) => target.id !== "stops" && giveBack());
    element("help").addEventListener("close", giveBack);
  }
}
