// What cannot be walked through. Y is up.
import { Box3, BufferAttribute, BufferGeometry, DoubleSide, Line3, Ray, Vector3 } from "three";
import { MeshBVH } from "three-mesh-bvh";

const MOST_TREES = 64;

const ray = new Ray();
const spine = new Line3();
const reach = new Box3();
const onTriangle = new Vector3();
const onSpine = new Vector3();
const entered = new Vector3();

function placed({ geometry, matrixWorld }) {
  const { position } = geometry.attributes;
  const corners = new BufferAttribute(new Float32Array(3 * position.count), 3);
  for (let at = 0; at < position.count; at++) {
    corners.setXYZ(at, position.getX(at), position.getY(at), position.getZ(at));
  }
  const index = geometry.index?.clone() ?? null;
  return new BufferGeometry().setAttribute("position", corners).setIndex(index).applyMatrix4(matrixWorld);
}

// All triangles are there from the start, so no question waits and none gets a wrong answer. A mesh's tree is
// built when it is first asked for, and only those last used are kept.
const trees = new Map();

function treeOf(mesh) {
  const tree = trees.get(mesh) ?? new MeshBVH(placed(mesh));
  trees.delete(mesh);
  trees.set(mesh, tree);
  if (trees.size > MOST_TREES) trees.delete(trees.keys().next().value);
  return tree;
}

export class Solid {
  #blocks;

  constructor(meshes) {
    this.#blocks = meshes.map((mesh) => {
      const box = new Box3().setFromBufferAttribute(mesh.geometry.attributes.position);
      return { mesh, box: box.applyMatrix4(mesh.matrixWorld).expandByScalar(1e-3) };
    });
  }

  // How far a ray goes, or Infinity if it meets nothing within `far`.
  distance(origin, direction, far) {
    ray.set(origin, direction);
    const onTheWay = [];
    for (const { mesh, box } of this.#blocks) {
      const from = box.containsPoint(origin) ? 0 : ray.intersectBox(box, entered)?.distanceTo(origin);
      if (from <= far) onTheWay.push({ mesh, from });
    }
    let least = Infinity;
    for (const { mesh, from } of onTheWay.sort((a, b) => a.from - b.from)) {
      if (from >= least) break;
      least = Math.min(least, treeOf(mesh).raycastFirst(ray, DoubleSide, 0, far)?.distance ?? Infinity);
    }
    return least;
  }

  // Moves `feet` sideways until an upright capsule is clear. Its axis is from `low` to `high` above them.
  pushOut(feet, low, high, radius) {
    const stand = () => {
      spine.start.copy(feet).y += low;
      spine.end.copy(feet).y += high;
    };
    let touched = false;
    stand();
    reach.setFromPoints([spine.start, spine.end]).expandByScalar(radius);
    const pushing = {
      intersectsBounds: (box) => box.intersectsBox(reach),
      intersectsTriangle: (triangle) => {
        if (triangle.closestPointToSegment(spine, onTriangle, onSpine) >= radius) return;
        const { x, y, z } = onSpine.sub(onTriangle);
        const aside = Math.hypot(x, z);
        if (!(aside > 1e-6)) return;
        const growth = Math.sqrt(radius ** 2 - y ** 2) / aside - 1;
        feet.x += growth * x;
        feet.z += growth * z;
        touched = true;
        stand();
      },
    };
    for (const { mesh, box } of this.#blocks) if (box.intersectsBox(reach)) treeOf(mesh).shapecast(pushing);
    return touched;
  }
}
