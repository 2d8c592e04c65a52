// A small map that follows the visitor, and a large one to pan and zoom. A press on a place goes there.
import { MathUtils, Vector3 } from "three";
import { least } from "../path.js";
import { Chart } from "./chart.js";
import { element, lightlyClosed, stamped } from "./dom.js";
import { onGestures } from "./gestures.js";
import { isNumbered } from "./names.js";

const SMALL_SPAN = [11, 32]; // m across the small map. Between these, a link or else the fence fits all round.
const BEYOND_FENCE = 1.5; // m that the large one shows at first, which takes in a room's walls.
const REACH = { mouse: 13, finger: 20 }; // Pixels within which a press means a stop.
const KEY_STEP = 24; // Pixels
const ZOOM = 1.5;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) line.forEach(({ x, z }, at) => (at ? path.lineTo(x, z) : path.moveTo(x, z)));
  return path;
}

export class Maps {
  #plan;
  #visitor;
  #stops;
  #storeys;
  #go;
  #shown; // The storey in the large one.
  #span;
  small = new Chart(element("small-chart"), false);
  large = new Chart(element("large-chart"), true);

  // `go` takes the visitor to a point.
  constructor({ plan, files, stops, shortNames, fence, visitor, go, wake }) {
    [this.#plan, this.#visitor, this.#go] = [plan, visitor, go];
    this.#stops = stops.map((stop, index) => ({
      ...stop,
      index,
      short: !isNumbered(stop.name) && shortNames[index],
    }));
    const links = plan.links.map((line) => line.map((point) => new Vector3(...point)));
    this.#storeys = plan.storeys.map((storey, index) => {
      const isOn = ({ y }) => this.#storeyAt(y) === index;
      const panels = fence.bands.flatMap(({ lines }) => lines.map(({ start, end }) => [start, end]));
      const [own, stops] = [
        panels.filter(([start]) => isOn(start)),
        this.#stops.filter(({ feet }) => isOn(feet)),
      ];
      const extent = [...own.flat(), ...stops.map(({ feet }) => feet)];
      return {
        ...storey,
        stops,
        extent,
        fence: pathOf(own),
        links: pathOf(links.filter((line) => line.some(isOn))),
      };
    });
    this.#storeys.forEach(async (storey, index) => {
      storey.picture = await createImageBitmap(await files.get(`plan-${index}.webp`));
      wake();
    });
    const reaches = links.length
      ? links.map((line) => line[0].distanceTo(line.at(-1)))
      : this.#storeys[0].extent.map((place) => place.distanceTo(stops[0].feet));
    this.#span = MathUtils.clamp(2.4 * median(reaches), ...SMALL_SPAN);
    this.#listenToSmall(wake);
    this.#listenToLarge(wake);
  }

  open() {
    element("map").showModal();
    element("large-chart").focus();
    this.#show(this.#storeyAt(this.#visitor.floor));
  }

  update(fov, glow) {
    const [visitor, { small, large }] = [this.#visitor, this];
    const own = this.#storeyAt(visitor.floor);
    Object.assign(small, { centre: visitor.walker.eye, scale: small.box.width / this.#span });
    small.turn = this.#turnOf(this.#storeys[own]);
    small.draw(this.#storeys[own], { visitor, fov, glow });
    if (element("map").open)
      large.draw(this.#storeys[this.#shown], { visitor: own === this.#shown && visitor, fov, glow });
  }

  #storeyAt(height) {
    return this.#plan.starts.filter((start) => start < height).length;
  }

  // Walls run square to the window, and the longer side of the world along the window's.
  #turnOf(storey) {
    const { size, turn } = this.#storeys[0];
    const isAcross = innerWidth < innerHeight ? size[0] > 1.2 * size[1] : size[1] > 1.2 * size[0];
    return (turn || storey.turn) - (isAcross ? Math.PI / 2 : 0);
  }

  #show(index) {
    const storey = this.#storeys[(this.#shown = index)];
    const round = [1, -1].flatMap((side) => [new Vector3(side, 0, 0), new Vector3(0, 0, side)]);
    const places = storey.extent.flatMap((place) =>
      round.map((way) => place.clone().addScaledVector(way, BEYOND_FENCE)),
    );
    this.large.fit(places, 16, this.#turnOf(storey));
    [...element("storeys").children].forEach((button, at) =>
      button.setAttribute("aria-pressed", at === index),
    );
  }

  #choose(chart, storey, place) {
    const { stops } = this.#storeys[storey];
    const stop = chart.stopAt(place, stops, place.isMouse ? REACH.mouse : REACH.finger);
    if (stop) return this.#visitor.jump(stop.index);
    const { x, z } = chart.toPlan(place);
    const among = stops.length ? stops : this.#stops;
    this.#go(new Vector3(x, among[least(among.map(({ eye }) => Math.hypot(eye.x - x, eye.z - z)))].eye.y, z));
  }

  // It is too small for a finger to aim in. A finger opens the large one by its click, which comes last:
  // opened any sooner, that would take the click.
  #listenToSmall(wake) {
    let isMouse;
    element("small-chart").addEventListener(
      "pointerdown",
      ({ pointerType }) => (isMouse = pointerType === "mouse"),
    );
    element("small-chart").addEventListener("click", ({ x, y }) => {
      if (isMouse) this.#choose(this.small, this.#storeyAt(this.#visitor.floor), { x, y, isMouse });
      else this.open();
      wake();
    });
  }

  #listenToLarge(wake) {
    const [{ large }, dialog, canvas] = [this, lightlyClosed(element("map")), element("large-chart")];
    const waking =
      (action) =>
      (...given) => {
        action(...given);
        wake();
      };
    const choose = (place) => {
      this.#choose(large, this.#shown, place);
      dialog.close();
    };
    const zoom = waking((factor, place) => large.zoom(factor, place));
    onGestures(canvas, {
      tap: waking(choose),
      drag: waking(({ right, down }) => large.pan(right, down)),
      pinch: zoom,
    });
    // Or the click that follows a tap would press whatever lay under the map.
    canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      zoom(ZOOM ** MathUtils.clamp(-event.deltaY / 120, -1, 1), { x: event.x, y: event.y });
    });
    element("nearer").addEventListener("click", () => zoom(ZOOM));
    element("farther").addEventListener("click", () => zoom(1 / ZOOM));
    dialog.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (key in PANS) large.pan(...PANS[key].map((way) => way * KEY_STEP));
      else if ("+=-".includes(key)) large.zoom(key === "-" ? 1 / ZOOM : ZOOM);
      else if (key === "Enter" && target === canvas) choose(large.toScreen(large.centre));
      else if (key.toLowerCase() === "m") dialog.close();
      else return;
      event.preventDefault();
      wake();
    });
    for (const index of this.#storeys.length > 1 ? this.#storeys.keys() : []) {
      const button = element("storeys").appendChild(stamped("storey"));
      button.textContent = `Level ${index + 1}`;
      button.addEventListener("click", waking(this.#show.bind(this, index)));
    }
  }
}
