// One canvas that shows a storey from above: its plan, the fence, the links, the stops and the visitor.
import { MathUtils } from "three";
import { least } from "../path.js";
import { Room } from "./dom.js";

const [INK, WHITE, ACCENT] = ["#1b1f27", "#ffffff", "#1a6cff"];
const FONT = "system-ui, sans-serif";
const SCALES = [0.2, 200]; // Pixels a metre
const ROUND_LENGTHS = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]; // m, for the scale bar.

export class Chart {
  #canvas;
  #pen;
  #pin; // The radius of a stop, in pixels.
  #isLarge;
  centre = { x: 0, z: 0 };
  scale = 10; // Pixels a metre
  turn = 0; // Radians, clockwise.

  constructor(canvas, isLarge) {
    [this.#canvas, this.#pen, this.#isLarge] = [canvas, canvas.getContext("2d"), isLarge];
    this.#pin = isLarge ? 12 : 8;
  }

  // In the window's pixels.
  get box() {
    return this.#canvas.getBoundingClientRect();
  }

  toScreen({ x, z }) {
    return this.#matrix(this.box).transformPoint({ x, y: z });
  }

  toPlan(place) {
    const { x, y } = this.#matrix(this.box).inverse().transformPoint(place);
    return { x, z: y };
  }

  pan(right, down) {
    const { x, y } = this.toScreen(this.centre);
    this.centre = this.toPlan({ x: x - right, y: y - down });
  }

  // What is at `place` stays there.
  zoom(factor, place = this.toScreen(this.centre)) {
    const held = this.toPlan(place);
    this.scale = MathUtils.clamp(this.scale * factor, ...SCALES);
    const now = this.toScreen(held);
    this.pan(place.x - now.x, place.y - now.y);
  }

  // Shows all of some places, with pixels to spare on every side.
  fit(places, spare, turn) {
    const [{ width, height }, level] = [this.box, new DOMMatrix().rotate(MathUtils.radToDeg(turn))];
    const turned = places.map(({ x, z }) => level.transformPoint({ x, y: z }));
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) =>
      [Math.min, Math.max].map((end) =>
        turned.reduce((found, place) => end(found, place[axis]), turned[0][axis]),
      ),
    );
    const { x, y } = level.inverse().transformPoint({ x: (left + right) / 2, y: (top + bottom) / 2 });
    const scale = Math.min((width - 2 * spare) / (right - left), (height - 2 * spare) / (bottom - top));
    [this.centre, this.scale, this.turn] = [{ x, z: y }, MathUtils.clamp(scale, ...SCALES), turn];
  }

  // Of some stops, the one within so many pixels of a place.
  stopAt(place, stops, reach) {
    const away = stops
      .map(({ eye }) => this.toScreen(eye))
      .map(({ x, y }) => Math.hypot(x - place.x, y - place.y));
    return away[least(away)] <= reach ? stops[least(away)] : undefined;
  }

  // `visitor` is left out if they are on another storey. `glow` is the fence's.
  draw(storey, { visitor, fov, glow }) {
    const [pen, { width, height }, density] = [this.#pen, this.box, Math.min(devicePixelRatio, 3)];
    if (!width) return;
    Object.assign(this.#canvas, { width: Math.round(width * density), height: Math.round(height * density) });
    const matrix = this.#matrix({ left: 0, top: 0, width, height });
    const placeOf = ({ x, z }) => matrix.transformPoint({ x, y: z });
    pen.setTransform(new DOMMatrix().scale(density).multiply(matrix));
    Object.assign(pen, { imageSmoothingQuality: "high", lineCap: "round", lineJoin: "round" });
    if (storey.picture) pen.drawImage(storey.picture, ...storey.corner, ...storey.size);
    this.#stroke(storey.fence, `rgb(26 108 255 / ${0.7 + 0.3 * glow})`, this.#pin / 8 + 2 * glow);
    this.#stroke(storey.links, "#1b1f2766", this.#isLarge ? 5.5 : 4);
    this.#stroke(storey.links, WHITE, this.#isLarge ? 3 : 2);

    pen.setTransform(density, 0, 0, density, 0, 0);
    const here = visitor && placeOf(visitor.walker.eye);
    if (here) this.#drawSight(here, this.turn - visitor.yaw - Math.PI / 2, MathUtils.degToRad(fov));
    const stops = storey.stops.map((stop) => ({ ...stop, ...placeOf(stop.eye).toJSON() }));
    const isInside = ({ x, y }) => Math.min(x, y, width - x, height - y) > -this.#pin;
    const numberHere = this.#drawStops(stops.filter(isInside), here, width);
    if (here) this.#disc(here, numberHere ? this.#pin + 1 : 0.7 * this.#pin, ACCENT, WHITE, 2, numberHere);
    if (this.#isLarge) this.#drawScale(height);
  }

  #matrix({ left, top, width, height }) {
    const middle = new DOMMatrix().translate(left + width / 2, top + height / 2);
    return middle
      .rotate(MathUtils.radToDeg(this.turn))
      .scale(this.scale)
      .translate(-this.centre.x, -this.centre.z);
  }

  #stroke(path, strokeStyle, pixels) {
    Object.assign(this.#pen, { strokeStyle, lineWidth: pixels / this.scale }).stroke(path);
  }

  #disc({ x, y }, radius, fillStyle, strokeStyle, lineWidth, number) {
    const pen = Object.assign(this.#pen, { fillStyle, strokeStyle, lineWidth });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
    if (!number) return;
    const font = `600 ${this.#isLarge ? 12 : 9}px ${FONT}`;
    Object.assign(pen, { font, fillStyle: strokeStyle, textAlign: "center", textBaseline: "middle" });
    pen.fillText(number, x, y + 0.5, 1.7 * radius);
  }

  #drawSight({ x, y }, bearing, fov) {
    const [pen, reach] = [this.#pen, 5.5 * this.#pin];
    pen.fillStyle = pen.createRadialGradient(x, y, 0, x, y, reach);
    pen.fillStyle.addColorStop(0.2, `${ACCENT}e6`);
    pen.fillStyle.addColorStop(1, `${ACCENT}00`);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.arc(x, y, reach, bearing - fov / 2, bearing + fov / 2);
    pen.fill();
  }

  // A stop that has no room is a dot. Returns the number of the one that the visitor stands on.
  #drawStops(stops, here, width) {
    const [room, pin] = [new Room(), this.#pin];
    const away = (stop) => (here ? Math.hypot(stop.x - here.x, stop.y - here.y) : Infinity);
    const under = [stops[least(stops.map(away))]].find((stop) => stop && away(stop) < pin / 2);
    const takes = ({ x, y }) => room.take(x - pin - 1, y - pin - 1, 2 * pin + 2, 2 * pin + 2);
    const pinned = [...new Set([under, ...stops])].filter((stop) => stop && takes(stop));
    for (const stop of stops) this.#disc(stop, pin / 4, WHITE, INK, 1);
    for (const stop of pinned) this.#disc(stop, pin, WHITE, INK, 1.25, stop.index + 1);
    for (const stop of this.#isLarge ? pinned : []) if (stop.short) this.#drawName(stop, room, width);
    return under && under.index + 1;
  }

  #drawName({ x, y, short }, room, most) {
    const pen = Object.assign(this.#pen, { font: `500 13px ${FONT}`, textAlign: "center" });
    const [width, height, gap] = [pen.measureText(short).width + 16, 24, this.#pin + 4];
    const centred = MathUtils.clamp(x - width / 2, 4, most - width - 4);
    const sides = [
      [centred, y + gap],
      [centred, y - gap - height],
      [x + gap, y - height / 2],
      [x - gap - width, y - height / 2],
    ];
    const side = sides.find(
      ([left, top]) => left > 0 && left + width < most && room.take(left, top, width, height),
    );
    if (!side) return;
    pen.beginPath();
    pen.roundRect(...side, width, height, 7);
    Object.assign(pen, { fillStyle: `${INK}e0` }).fill();
    Object.assign(pen, { fillStyle: WHITE }).fillText(short, side[0] + width / 2, side[1] + height / 2 + 0.5);
  }

  #drawScale(height) {
    const metres = ROUND_LENGTHS.findLast((length) => length * this.scale < 110) ?? ROUND_LENGTHS[0];
    const pen = Object.assign(this.#pen, { font: `500 12px ${FONT}`, textAlign: "left", fillStyle: INK });
    const bar = new Path2D(`M18 ${height - 22}v5h${metres * this.scale}v-5`);
    Object.assign(pen, { strokeStyle: "#ffffffcc", lineWidth: 4 }).stroke(bar);
    pen.strokeText(`${metres} m`, 24, height - 28);
    Object.assign(pen, { strokeStyle: INK, lineWidth: 1.5 }).stroke(bar);
    pen.fillText(`${metres} m`, 24, height - 28);
  }
}
