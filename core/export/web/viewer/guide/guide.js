// All that the visitor steers by, and what a press on the picture means.
import { Address } from "./address.js";
import { element, lightlyClosed } from "./dom.js";
import { onGestures } from "./gestures.js";
import { Input } from "./input.js";
import { Lens } from "./lens.js";
import { Maps } from "./map.js";
import { layRing, Markers } from "./markers.js";
import { ownParts, shortened } from "./names.js";
import { Panel } from "./panel.js";
import { Ruler } from "./ruler.js";

const SHORT_NAME = 28; // Letters
const LEARNT = 1; // m gone, after which the hint is no longer needed.
const HELD_BACK = 0.5; // The share of a stride under which one is stopped, and no longer slides along.
const WALL = 0.6; // m ahead. Indoors the fence runs along the walls, which need no cue.
const READING = 70; // Milliseconds for which a notice stays, for each letter.
const HOVER_PAUSE = 3; // Times as long as the last look under the mouse took, which spares a slow device.
const AT_FENCE = "This is the edge of the walkable area.";

const middle = () => ({ x: innerWidth / 2, y: innerHeight / 2 });

export class Guide {
  #visitor;
  #fence;
  #ground;
  #screen;
  #wake;
  #input;
  #panel;
  #markers;
  #ruler;
  #address;
  #gone = 0; // Metres by the visitor's own steering.
  #notice;
  #mouse; // Where it is over the picture.
  #hovering;

  constructor({ files, tour, screen, scenery, path, fence, visitor, wake }) {
    [this.#visitor, this.#fence, this.#screen, this.#wake] = [visitor, fence, screen, wake];
    this.#ground = scenery.ground;
    const { stops } = path;
    const own = ownParts(stops.map(({ name }) => name));
    const shortNames = stops.map(({ name }, index) => shortened(name, own[index], SHORT_NAME));
    const lens = (this.lens = new Lens(screen, scenery.land, visitor));
    const shared = { files, lens, path, stops, shortNames, fence, visitor, wake, say: this.say.bind(this) };
    this.#panel = new Panel({ ...shared, ownParts: own, mayFly: tour.mayFly });
    this.#markers = new Markers({ ...shared, ground: scenery.ground, labels: tour.labels });
    this.#ruler = new Ruler(shared);
    this.maps = new Maps({ ...shared, plan: tour.map, go: (point) => this.#go(point) });
    this.#address = new Address(shared);
    this.#listenToButtons(files, tour.mayFly);
    this.#listenToPicture();
  }

  // Moves the visitor on, and shows where they are. Returns whether more is to come.
  advance(seconds) {
    const [visitor, fence] = [this.#visitor, this.#fence];
    const goesOn = visitor.advance(seconds, this.#input.wish);
    const { move, wanted, made } = visitor.stride;
    this.#gone += made;
    if (made < 0.98 * wanted && fence.touches(visitor.walker.feet, visitor.floor) && !this.#meetsWall(move)) {
      fence.show();
      if (made < HELD_BACK * wanted) this.say(AT_FENCE);
    }
    const glows = fence.advance(seconds);
    element("hint").classList.toggle("taken", this.#gone > LEARNT);
    element("spot").hidden = true;
    this.lens.follow();
    this.#markers.update();
    this.#ruler.update();
    this.#panel.update();
    this.maps.update(this.#screen.fov, fence.strength);
    return goesOn || glows;
  }

  // Nothing has moved for a moment.
  rest() {
    this.#address.write();
    this.#hover();
  }

  say(text) {
    const notice = element("notice");
    if (notice.textContent !== text) notice.textContent = text;
    clearTimeout(this.#notice);
    this.#notice = setTimeout(() => (notice.textContent = ""), READING * text.length);
  }

  #meetsWall(move) {
    const { eye, feet } = this.#visitor.walker;
    return this.#ground.distance(eye.clone().lerp(feet, 0.5), move.clone().normalize(), WALL) < Infinity;
  }

  // With `from`, the visitor's eye, it is a point that they see.
  #go(point, from) {
    const landing = this.#visitor.landing(point, from);
    this.#gone += landing.eye.distanceTo(this.#visitor.walker.eye);
    this.#visitor.stand(landing, { glides: Boolean(from) });
    if (!landing.isFenced || this.#meetsWall(point.clone().sub(landing.feet).setY(0))) return;
    this.#fence.show();
    this.say(AT_FENCE);
  }

  #press(place) {
    const point = this.lens.pick(place);
    if (this.#ruler.isOn) this.#ruler.put(point);
    else if (point) this.#go(point, this.#visitor.walker.eye.clone());
  }

  // Shows what a click would do.
  #hover() {
    if (this.#hovering) return;
    const [start, ruler, { eye }] = [performance.now(), this.#ruler, this.#visitor.walker];
    const place = document.body.matches(".by-key.with-ruler") ? middle() : this.#mouse;
    const point = place && (!ruler.isOn || ruler.isAiming) ? this.lens.pick(place) : undefined;
    const feet = point && !ruler.isOn ? this.#visitor.landing(point, eye).feet : undefined;
    const spot = feet && this.lens.toScreen(feet);
    element("spot").hidden = !spot;
    if (spot) layRing(element("spot"), spot, feet, eye);
    ruler.aim(point);
    ruler.update();
    const mouse = this.#mouse;
    const again = () => {
      this.#hovering = undefined;
      if (mouse !== this.#mouse && document.body.dataset.state === "still") this.#hover();
    };
    this.#hovering = setTimeout(again, HOVER_PAUSE * (performance.now() - start));
  }

  #listenToPicture() {
    const gestures = {
      tap: (place, target) => {
        const button = target.closest("button");
        if (button) button.click();
        else this.#press(place);
        this.#wake();
      },
      drag: ({ x, y, right, down }, target) => {
        const { radiansPerPixel } = this.#screen;
        if (target.matches(".end")) this.#ruler.put(this.lens.pick({ x, y }), Number(target.dataset.end));
        else this.#visitor.look(right * radiansPerPixel, down * radiansPerPixel);
        this.#mouse = undefined;
        this.#wake();
      },
      hover: (place, target) => {
        this.#mouse = target?.id === "view" ? place : undefined;
        if (document.body.dataset.state === "still") this.#hover();
      },
    };
    onGestures(element("stage"), gestures);
  }

  #listenToButtons(files, mayFly) {
    const { classList } = document.body;
    const measure = (isOn) => {
      this.#ruler.toggle(isOn);
      this.#input.aims = this.#ruler.isOn;
      classList.remove("bare");
    };
    const actions = {
      fly: () => mayFly && this.#visitor.toggleFlight(),
      previous: () => this.#panel.skip(-1),
      next: () => this.#panel.skip(1),
      caption: () => this.#panel.openList(),
      enlarge: () => this.maps.open(),
      measure: () => measure(),
      done: () => measure(false),
      unhide: () => classList.toggle("bare"),
      full: () =>
        document.fullscreenElement
          ? document.exitFullscreen()
          : document.documentElement.requestFullscreen?.(),
      ask: async () => {
        element("help").showModal();
        element("licences").textContent = await (await files.get("licences.txt")).text();
      },
    };
    const { fly, previous, next, caption, enlarge, done, unhide, full, ask } = actions;
    const shortcuts = {
      ...{ " ": fly, p: previous, pageup: previous, n: next, pagedown: next, l: caption, m: enlarge },
      ...{
        r: actions.measure,
        escape: done,
        h: unhide,
        f: full,
        "?": ask,
        enter: () => this.#press(middle()),
      },
    };
    this.#input = new Input({ wake: this.#wake, shortcuts });
    for (const [id, action] of Object.entries(actions)) {
      element(id).addEventListener("click", () => {
        action();
        this.#wake();
      });
    }
    lightlyClosed(element("help"));
    element("full").hidden = !document.fullscreenEnabled;
  }
}
