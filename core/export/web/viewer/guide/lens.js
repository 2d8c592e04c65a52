// Between the world and the window's CSS pixels: where a point shows, and what shows at a pixel.
import { Color, MathUtils, MeshBasicMaterial, PerspectiveCamera, Vector3, WebGLRenderTarget } from "three";

const [NEAR, FAR] = [0.08, 5000]; // m
const BLACK = new Color(0);

// It has the same outline as `material`, and its colour is its distance in millimetres.
function ranging({ map = null, alphaTest, side }) {
  const material = new MeshBasicMaterial({ map: alphaTest ? map : null, alphaTest, side });
  material.onBeforeCompile = (program) => {
    const inserted = (source, chunk, code) =>
      `varying vec3 sight;\n${source.replace(`#include <${chunk}>`, `$&\n${code}`)}`;
    program.vertexShader = inserted(program.vertexShader, "project_vertex", "sight = mvPosition.xyz;");
    program.fragmentShader = inserted(
      program.fragmentShader,
      "dithering_fragment",
      "gl_FragColor = vec4(uvec4(length(sight) * 1e3 + 0.5) >> uvec4(0, 8, 16, 24) & 255u) / 255.0;",
    );
  };
  return material;
}

export class Lens {
  #screen;
  #land;
  #visitor;
  #camera = new PerspectiveCamera(60, 1, NEAR, FAR);
  #pixel = new WebGLRenderTarget(1, 1);

  constructor(screen, land, visitor) {
    [this.#screen, this.#land, this.#visitor] = [screen, land, visitor];
  }

  follow() {
    const { walker, yaw, pitch } = this.#visitor;
    this.#camera.position.copy(walker.eye);
    this.#camera.rotation.set(pitch, yaw, 0, "YXZ");
    this.#camera.updateMatrixWorld();
  }

  // Its place, and the pixels that a metre spans there; undefined if it is behind the eye.
  toScreen(point) {
    const { x, y, z } = point.clone().applyMatrix4(this.#camera.matrixWorldInverse);
    const metre = 1 / (-z * this.#screen.radiansPerPixel);
    return z < -NEAR / 2
      ? { x: innerWidth / 2 + x * metre, y: innerHeight / 2 - y * metre, metre }
      : undefined;
  }

  // The places of the ends of as much of a line as is before the eye.
  lineToScreen(...ends) {
    const depths = ends.map((end) => -end.clone().applyMatrix4(this.#camera.matrixWorldInverse).z);
    if (Math.max(...depths) < NEAR) return undefined;
    const crossing = ends[0].clone().lerp(ends[1], MathUtils.inverseLerp(...depths, NEAR));
    return ends.map((end, index) => this.toScreen(depths[index] < NEAR ? crossing : end));
  }

  // The point of the land that is drawn at a place; undefined for the sky. The graphics card finds it, so a
  // gap between leaves or railings is looked through as it is in the picture.
  pick({ x, y }) {
    this.follow();
    const [camera, { renderer, radiansPerPixel }] = [this.#camera, this.#screen];
    if (renderer.xr.isPresenting) return undefined;
    camera.fov = MathUtils.radToDeg(2 * Math.atan((radiansPerPixel * innerHeight) / 2));
    camera.setViewOffset(innerWidth, innerHeight, x - 0.5, y - 0.5, 1, 1);
    const worn = new Map();
    this.#land.traverseVisible((node) => node.material && worn.set(node, node.material));
    for (const [node, material] of worn) node.material = ranging(material);
    const bytes = new Uint8Array(4);
    renderer.setRenderTarget(this.#pixel);
    renderer.setClearColor(BLACK, 0);
    renderer.render(this.#land, camera);
    renderer.readRenderTargetPixels(this.#pixel, 0, 0, 1, 1, bytes);
    renderer.setRenderTarget(null);
    for (const [node, material] of worn) node.material = material;

    const metres = (bytes[0] + 256 * bytes[1] + 65536 * bytes[2]) / 1000;
    const ray = new Vector3(x - innerWidth / 2, innerHeight / 2 - y, -1 / radiansPerPixel);
    return metres ? ray.setLength(metres).applyMatrix4(camera.matrixWorld) : undefined;
  }
}
