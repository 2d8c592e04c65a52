// What one controller, hand or gaze points at: a sign that can be chosen, or a place to stand.
import * as THREE from "three";

const { Group, Mesh, MeshBasicMaterial, Vector3 } = THREE;
const THROW = 11; // m/s. The arc reaches about 13 m.
const GRAVITY = new Vector3(0, -9.8, 0); // m/s²
const [PIECES, MOMENT] = [48, 0.05]; // Of the arc, and the seconds of each.
const GAZE = 20; // m
const BEFORE = 0.05; // m at which the way ends. One who stood right in a wall would be on neither side.
const SHORT = 0.5; // m from the arc's end, beyond which a place is not the one that was aimed at.
const [SAME, SETTLED] = [0.25, 80]; // m within which the aim stays for some milliseconds, and then rests.
const STUB = [0, 0.05, 0.1, 0.15, 0.2]; // m along an idle hand's ray.
const CURSOR = 2; // m along an idle gaze.
const COLOURS = { free: 0x8fc2ff, held: 0xffb648, none: 0xff5a5a };
const BEAD = 0.005; // m, and as much again for each metre from the hand.
const BEADS = [0.25, 0.5, 0.75, 1]; // Along each piece of the arc.
const BALL = new THREE.SphereGeometry(1, 8, 6);
const RING = new THREE.RingGeometry(0.2, 0.28, 40).rotateX(-Math.PI / 2);
const ON_TOP = 20;

export class Aim {
  #visitor;
  #scenery;
  #paint = new MeshBasicMaterial({ transparent: true, depthTest: false });
  #beads = new THREE.InstancedMesh(BALL, this.#paint, PIECES * BEADS.length);
  #ring = new Mesh(RING, this.#paint);
  #spot; // Where the way ends, since when it has, and once that is asked, the place to stand there.
  group = Object.assign(new Group(), { renderOrder: ON_TOP });
  sign;

  constructor(visitor, scenery) {
    this.#visitor = visitor;
    this.#scenery = scenery;
    this.#beads.frustumCulled = false;
    this.group.add(this.#beads, this.#ring);
  }

  get isAiming() {
    return Boolean(this.sign || this.#spot);
  }

  // Inside the fence, and in sight: behind a wall that the arc has cleared, it would be a leap in the dark.
  get landing() {
    const spot = this.#spot;
    if (spot && !("landing" in spot)) {
      const landing = this.#visitor.landing(spot.end, this.#visitor.walker.eye);
      const sight = landing.eye.clone().sub(spot.head);
      const wall = this.#scenery.ground.distance(spot.head, sight.clone().normalize(), sight.length());
      spot.landing = wall === Infinity ? landing : undefined;
    }
    return spot?.landing;
  }

  // A hand throws an arc, and the eyes look straight. Only while it `isHeld` is the ground aimed at.
  point({ origin, direction, head, signs, isHand, isHeld }) {
    const [met] = new THREE.Raycaster(origin, direction).intersectObjects(signs);
    const along = (metres) => origin.clone().addScaledVector(direction, metres);
    this.sign = met?.object;
    if (met || !isHeld) {
      this.#spot = undefined;
      const cursor = met ? [met.point] : isHand ? [] : [along(CURSOR)];
      return this.#show([...(isHand ? STUB.map(along) : []), ...cursor], origin, "free");
    }
    const thrown = (seconds) => along(THROW * seconds).addScaledVector(GRAVITY, seconds ** 2 / 2);
    const line = isHand ? Array.from({ length: PIECES + 1 }, (_, at) => thrown(at * MOMENT)) : [along(GAZE)];
    // It starts at the head, so that a hand through a wall gains nothing.
    const way = this.#freePart([head, ...line]).slice(1);
    const end = way.at(-1);
    const strung = (to, at) => BEADS.map((share) => way[at].clone().lerp(to, share));
    const beads = way.length > 1 ? way.slice(1).flatMap(strung) : way;
    if (!(this.#spot?.end.distanceTo(end) < SAME)) this.#spot = { end, head, since: performance.now() };
    // A search walks some metres, which is too much for every frame of a sweep.
    if (performance.now() - this.#spot.since < SETTLED) return this.#show(beads, origin, "free");
    const feet = this.landing?.feet;
    this.#show(beads, origin, !feet ? "none" : feet.distanceTo(end) > SHORT ? "held" : "free", feet);
  }

  discard() {
    this.group.removeFromParent();
    this.#beads.dispose();
    this.#paint.dispose();
  }

  #freePart(line) {
    for (let end = 1; end < line.length; end++) {
      const piece = line[end].clone().sub(line[end - 1]);
      const [length, way] = [piece.length(), piece.normalize()];
      const free = length ? this.#scenery.solid.distance(line[end - 1], way, length) : Infinity;
      if (free < Infinity)
        return [...line.slice(0, end), line[end - 1].clone().addScaledVector(way, free - BEFORE)];
    }
    return line;
  }

  #show(beads, origin, colour, feet) {
    this.#paint.color.set(COLOURS[colour]);
    const matrix = new THREE.Matrix4();
    beads.forEach((bead, index) => {
      const size = BEAD * (1 + bead.distanceTo(origin));
      this.#beads.setMatrixAt(index, matrix.makeScale(size, size, size).setPosition(bead));
    });
    this.#beads.count = beads.length;
    this.#beads.instanceMatrix.needsUpdate = true;
    this.#ring.visible = Boolean(feet);
    if (feet) this.#ring.position.copy(feet);
  }
}
