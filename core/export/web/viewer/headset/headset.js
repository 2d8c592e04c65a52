// The world in a headset, through WebXR. The visitor is the page's own, so leaving keeps the place.
import { Group } from "three";
import { Controls } from "./controls.js";
import { Dashboard } from "./dashboard.js";
import { Rig } from "./rig.js";
import { Sign } from "./sign.js";
import { Signposts } from "./signposts.js";

const MODE = "immersive-vr";
const FEATURES = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };
const SNAP = Math.PI / 6; // Radians
const BLINK = 0.2; // Seconds in which the picture returns after a jump.
const HOW = "Hold the trigger or pinch,\naim at the ground, and let go.\nLook down for the stops.";
const BLOCKED = "Step back";

class Visit {
  #page;
  #camera;
  #signposts;
  #dashboard;
  #controls;
  #group = new Group();
  #blink = 1;
  #hasMoved = false;
  #last;

  constructor(session, page) {
    const { tour, screen, scenery, path, visitor } = (this.#page = page);
    const going = (move) => (given) => {
      move(given);
      [this.#blink, this.#hasMoved] = [1, true];
    };
    const jump = going((index) => visitor.jump(index));
    const moves = {
      turn: (sides) => visitor.look(sides * SNAP, 0),
      skip: (stops) => jump(path.stopBeyond(visitor.walker.eye, visitor.time, stops)),
      teleport: going((landing) => visitor.stand(landing)),
    };
    const between = { "‹ Previous": () => moves.skip(-1), "Next ›": () => moves.skip(1) };
    visitor.stand(visitor.walker); // It ends a flight.
    this.rig = new Rig(visitor, scenery.solid);
    this.#camera = screen.camera.clone();
    this.#signposts = new Signposts(tour.labels, path.stops, scenery.ground, jump);
    this.#dashboard = new Dashboard({
      "Turn left": () => moves.turn(1),
      ...(path.stops.length > 1 ? between : { "Back to the start": () => jump(0) }),
      "Turn right": () => moves.turn(-1),
      "Leave VR": () => session.end(),
    });
    const space = screen.renderer.xr.getReferenceSpace();
    const signs = () => this.signs.filter((sign) => sign.action);
    this.#controls = new Controls(session, { visitor, scenery, rig: this.rig, space, moves, signs });
    space.addEventListener("reset", () => this.rig.reset());
    const parts = [this.rig, this.#signposts, this.#dashboard, this.#controls];
    this.rig.group.add(this.#camera);
    scenery.scene.add(this.#group.add(...parts.map((part) => part.group)));
  }

  get signs() {
    return this.#group.getObjectsByProperty("constructor", Sign);
  }

  frame(now, frame) {
    const { screen, scenery, path, fence, visitor } = this.#page;
    const pose = frame.getViewerPose(screen.renderer.xr.getReferenceSpace());
    if (!pose) return;
    const seconds = (now - (this.#last ?? now)) / 1000;
    this.#last = now;
    this.#controls.update(frame);
    const hasJumped = this.rig.follow(pose.transform);
    const { head, darkness } = this.rig;
    if (fence.touches(visitor.walker.feet, visitor.floor)) fence.show();
    fence.advance(seconds);
    scenery.follow(head);
    this.#signposts.follow(head);
    this.#dashboard.follow(head, visitor.yaw, hasJumped);
    this.#dashboard.show({
      place: path.stops[visitor.stop].name,
      advice: darkness === 1 ? BLOCKED : this.#hasMoved ? undefined : HOW,
      darkness: Math.max(darkness, this.#blink),
    });
    this.#blink = Math.max(this.#blink - seconds / BLINK, 0);
    screen.renderer.render(scenery.scene, this.#camera);
  }

  end() {
    const { visitor } = this.#page;
    visitor.stand(visitor.walker); // The path learns how far they have walked.
    for (const sign of this.signs) sign.discard();
    this.#group.removeFromParent();
  }
}

export class Headset {
  #page;
  #button = document.getElementById("headset");
  #isAsked = false;
  visit;

  constructor(page) {
    this.#page = page;
    this.#button.addEventListener("click", () => this.#enter());
    navigator.xr?.addEventListener("devicechange", () => this.#offer());
    this.#offer();
  }

  async #offer() {
    // A frame that may not use a headset gets a refusal for an answer.
    this.#button.hidden = !(await navigator.xr?.isSessionSupported(MODE).catch(() => false));
  }

  async #enter() {
    if (this.#isAsked) return this.#page.screen.renderer.xr.getSession()?.end();
    const { screen, guide, wake } = this.#page;
    const { xr } = screen.renderer;
    let session;
    this.#isAsked = xr.enabled = true;
    try {
      session = await navigator.xr.requestSession(MODE, FEATURES);
      const ended = new Promise((resolve) => session.addEventListener("end", resolve));
      await xr.setSession(session);
      this.visit = new Visit(session, this.#page);
      xr.setAnimationLoop((now, frame) => this.visit.frame(now, frame));
      await ended;
    } catch (error) {
      guide.say(`VR did not start: ${error.message}`);
      await session?.end();
    } finally {
      xr.setAnimationLoop(null);
      this.visit?.end();
      [this.visit, this.#isAsked, xr.enabled] = [undefined, false, false];
      wake();
    }
  }
}
