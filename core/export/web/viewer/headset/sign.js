// Text that floats in the world. A headset shows no HTML, so it is drawn on a canvas.
import { CanvasTexture, Mesh, MeshBasicMaterial, PlaneGeometry, SRGBColorSpace } from "three";

const LINE = 64; // Pixels from one line to the next.
const FONT = `${0.72 * LINE}px system-ui, sans-serif`;
const [WIDEST, MOST_LINES] = [16 * LINE, 12];
const PADDING = 0.3 * LINE;
const LOOKS = { dark: ["#14161be6", "#f4f5f7"], light: ["#efeee9", "#1b1f27"] };
const POINTED_AT = 0x8fc2ff;
const SQUARE = new PlaneGeometry();

const lettersOf = (word) => Array.from(new Intl.Segmenter().segment(word), ({ segment }) => segment);

// Breaks after a space, or within a word that no line holds.
function linesOf(text, fits, most) {
  const words = (text.trim().match(/\n|\S+[^\S\n]*/g) ?? []).flatMap((word) =>
    fits(word) ? word : lettersOf(word),
  );
  const lines = [""];
  for (const word of words) {
    const isBreak = word === "\n";
    if (!isBreak && fits((lines.at(-1) + word).trimEnd())) lines[lines.length - 1] += word;
    else if (lines.length < most) lines.push(isBreak ? "" : word);
    else return lines.with(-1, `${lines.at(-1).trimEnd()}…`);
  }
  return lines.map((line) => line.trimEnd());
}

function pictureOf(text, look, most) {
  const canvas = Object.assign(document.createElement("canvas"), { dir: "auto", textContent: text });
  const pen = canvas.getContext("2d");
  pen.font = FONT;
  const lines = linesOf(text, (line) => pen.measureText(line).width <= WIDEST, most);
  canvas.width = Math.max(LINE, ...lines.map((line) => pen.measureText(line).width)) + 3 * PADDING;
  canvas.height = lines.length * LINE + 2 * PADDING;
  const direction = canvas.matches(":dir(rtl)") ? "rtl" : "ltr";
  const [paper, ink] = LOOKS[look];
  Object.assign(pen, {
    font: FONT,
    direction,
    textAlign: "center",
    textBaseline: "middle",
    fillStyle: paper,
  });
  pen.roundRect(0, 0, canvas.width, canvas.height, 1.5 * PADDING);
  pen.fill();
  pen.fillStyle = ink;
  lines.forEach((line, row) => pen.fillText(line, canvas.width / 2, PADDING + (row + 0.5) * LINE));
  return canvas;
}

export class Sign extends Mesh {
  // With an `action`, it can be pointed at and chosen.
  constructor(text, { look = "dark", lines = MOST_LINES, action } = {}) {
    const map = new CanvasTexture(pictureOf(text, look, lines));
    Object.assign(map, { colorSpace: SRGBColorSpace, anisotropy: 4 });
    super(SQUARE, new MeshBasicMaterial({ map, transparent: true, depthTest: false }));
    Object.assign(this, { text, action });
  }

  // `line` is the metres from one line to the next.
  sized(line) {
    const { width, height } = this.material.map.image;
    this.scale.set(width, height, 1).multiplyScalar(line / LINE);
    return this;
  }

  set isPointedAt(isIt) {
    this.material.color.set(isIt ? POINTED_AT : 0xffffff);
  }

  discard() {
    this.removeFromParent();
    this.material.map.dispose();
    this.material.dispose();
  }
}
