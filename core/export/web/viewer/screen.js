// The camera and the canvas. A slow device gets fewer pixels while the picture moves, and all when it rests.
import { MathUtils, PerspectiveCamera, WebGLRenderer } from "three";

const NEAR = 0.08; // m
const FAR = 5000; // m
const MOST_DENSITY = 2; // Pixels to a CSS pixel. Finer shows nothing that the textures hold.
const LEAST_DENSITY = 0.5;
const SLOW = 1 / 24; // Seconds a frame
const FAST = 1 / 55;
const FRAMES_JUDGED = 8;

export class Screen {
  #size = "";
  #movingDensity = MOST_DENSITY;
  #frames = [];
  camera = new PerspectiveCamera(60, 1, NEAR, FAR);

  constructor(context) {
    this.renderer = new WebGLRenderer({ canvas: context.canvas, context });
  }

  // How far the picture turns for a drag of one CSS pixel at its centre.
  get radiansPerPixel() {
    return 2 / Math.max(innerWidth, innerHeight);
  }

  // Degrees from side to side.
  get fov() {
    return MathUtils.radToDeg(2 * Math.atan((this.radiansPerPixel * innerWidth) / 2));
  }

  noteFrame(seconds) {
    if (this.#frames.push(seconds) < FRAMES_JUDGED) return;
    const usual = this.#frames.splice(0).sort((a, b) => a - b)[FRAMES_JUDGED / 2];
    const change = usual > SLOW ? 0.7 : usual < FAST ? 1.1 : 1;
    this.#movingDensity = MathUtils.clamp(this.#density(true) * change, LEAST_DENSITY, MOST_DENSITY);
  }

  // Whether the last frame had fewer pixels than the screen.
  get isCoarse() {
    return this.renderer.getPixelRatio() < this.#density(false);
  }

  draw(scene, { walker, yaw, pitch }, isMoving) {
    const size = [innerWidth, innerHeight, this.#density(isMoving)];
    if (`${size}` !== this.#size) {
      this.#size = `${size}`;
      this.renderer.setDrawingBufferSize(...size);
      // The longer side spans 90°, so a phone held upright does not look through a keyhole.
      this.camera.fov = MathUtils.radToDeg(2 * Math.atan((this.radiansPerPixel * innerHeight) / 2));
      this.camera.aspect = innerWidth / innerHeight;
      this.camera.updateProjectionMatrix();
    }
    this.camera.position.copy(walker.eye);
    this.camera.rotation.set(pitch, yaw, 0, "YXZ");
    this.renderer.render(scene, this.camera);
  }

  #density(isMoving) {
    return Math.min(devicePixelRatio, isMoving ? this.#movingDensity : MOST_DENSITY);
  }
}
