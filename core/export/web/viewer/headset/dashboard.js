// What goes along with the visitor: buttons at the waist, a line of advice ahead, and a veil over the eyes.
import { Group, Mesh, PlaneGeometry, ShaderMaterial } from "three";
import { turnOf } from "../path.js";
import { Sign } from "./sign.js";

const BUTTONS = { away: 0.7, down: 0.85, line: 0.036 }; // m, radians and m
const ADVICE = { away: 1.5, down: 0.15, line: 0.06 };
const GAP = 0.012; // m between buttons.
const SLACK = 0.7; // Radians by which the head turns before they follow, so that a gaze can reach each one.
const OVER_ALL = 10; // A group's place in the order of drawing.

const VEIL = {
  vertexShader: "void main() { gl_Position = vec4(position.xy, 0.0, 1.0); }",
  fragmentShader: "uniform float darkness; void main() { gl_FragColor = vec4(0.0, 0.0, 0.0, darkness); }",
  transparent: true,
  depthTest: false,
};

// One that lies below the line of sight, and faces the eye.
function board({ away, down }) {
  const group = Object.assign(new Group(), { renderOrder: OVER_ALL + 1 });
  group.rotateX(-down).translateZ(-away);
  return group;
}

export class Dashboard {
  #darkness = { value: 0 };
  #veil = new Mesh(
    new PlaneGeometry(2, 2),
    new ShaderMaterial({ ...VEIL, uniforms: { darkness: this.#darkness } }),
  );
  #buttons = board(BUTTONS);
  #advice = board(ADVICE);
  #written = new Map();
  group = Object.assign(new Group(), { renderOrder: OVER_ALL });

  // `actions` are the buttons', by their texts.
  constructor(actions) {
    const signs = Object.entries(actions).map(([text, action]) =>
      new Sign(text, { action }).sized(BUTTONS.line),
    );
    let left = -signs.reduce((width, sign) => width + sign.scale.x + GAP, -GAP) / 2;
    for (const sign of signs) {
      sign.position.set(left + sign.scale.x / 2, -sign.scale.y - GAP, 0);
      left += sign.scale.x + GAP;
    }
    this.#buttons.add(...signs);
    this.#veil.frustumCulled = false;
    this.group.add(this.#veil, this.#buttons, this.#advice);
  }

  // After a jump or a turn it comes round at once.
  follow(head, yaw, hasJumped) {
    const { position, rotation } = this.group;
    const off = turnOf(yaw - rotation.y);
    rotation.y += hasJumped ? off : Math.sign(off) * Math.max(Math.abs(off) - SLACK, 0);
    position.copy(head);
  }

  show({ place, advice, darkness }) {
    this.#write(this.#buttons, place, BUTTONS, { look: "light", lines: 1 });
    this.#write(this.#advice, advice, ADVICE);
    this.#darkness.value = darkness;
    this.#veil.visible = darkness > 0;
  }

  #write(group, text, { line }, style) {
    if (this.#written.get(group)?.text === text) return;
    this.#written.get(group)?.discard();
    this.#written.set(group, text && new Sign(text, style).sized(line));
    if (text) group.add(this.#written.get(group));
  }
}
