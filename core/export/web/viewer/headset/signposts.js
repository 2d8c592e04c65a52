// The author's labels, and the names of the stops round the visitor, which lead there when chosen.
import { Box3, Group, Vector3 } from "three";
import { Sign } from "./sign.js";

const LINE = 0.038; // Radians from one line to the next. A letter is then 1.5° high, at any distance.
const MOST_SHOWN = 8;
const PULLED = 0.85; // Of the way to its point. In both eyes, a label then stands before what it names.
const TOO_NEAR = { stop: 1.5, label: 0.4 }; // m
const FARTHEST = 60; // m
const OVER_STOP = 0.6; // m from the ground.
const CHOSEN_ANEW = 0.3; // m by which the head moves before other signs are.

export class Signposts {
  #posts;
  #ground;
  #signs = new Map();
  #chosenFrom;
  group = new Group();

  constructor(labels, stops, ground, jump) {
    this.#ground = ground;
    this.#posts = [
      ...labels.map(({ text, at }) => ({
        text,
        at: new Vector3(...at),
        kind: "label",
        style: { look: "light" },
      })),
      ...stops.map(({ name, feet }, index) => {
        const at = feet.clone().setY(feet.y + OVER_STOP);
        return { text: name, at, kind: "stop", style: { lines: 2, action: () => jump(index) } };
      }),
    ];
  }

  follow(head) {
    if (this.#chosenFrom?.distanceTo(head) < CHOSEN_ANEW) return;
    this.#chosenFrom = head.clone();
    const away = ({ at }) => at.distanceTo(head);
    const near = this.#posts.filter((post) => away(post) > TOO_NEAR[post.kind] && away(post) < FARTHEST);
    const [shown, taken] = [new Map(), []];
    for (const post of near.sort((a, b) => away(a) - away(b))) {
      const way = post.at.clone().sub(head).normalize();
      if (shown.size === MOST_SHOWN || this.#ground.distance(head, way, PULLED * away(post)) < Infinity)
        continue;
      const sign = this.#signs.get(post) ?? new Sign(post.text, post.style);
      this.#signs.set(post, sign);
      // On a ball round the head, signs that would cover each other meet. The nearer stays.
      sign.sized(LINE).position.copy(head).add(way);
      sign.lookAt(head);
      const box = new Box3().setFromObject(sign).expandByScalar(LINE / 4);
      if (taken.some((other) => other.intersectsBox(box))) continue;
      taken.push(box);
      sign.sized(LINE * PULLED * away(post)).position.lerpVectors(head, post.at, PULLED);
      shown.set(post, sign);
      this.group.add(sign);
    }
    for (const [post, sign] of this.#signs) if (!shown.has(post)) sign.discard();
    this.#signs = shown;
  }
}
