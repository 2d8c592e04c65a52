// Everything that cannot be walked through, as one set of triangles. Y is up.
import { Box3, BufferAttribute, BufferGeometry, DoubleSide, Line3, Ray, Vector3 } from "three";
import { MeshBVH } from "three-mesh-bvh";
import { mergeGeometries } from "./BufferGeometryUtils.js";

const ray = new Ray();
const spine = new Line3();
const reach = new Box3();
const onTriangle = new Vector3();
const onSpine = new Vector3();

function placed({ geometry, matrixWorld }) {
  const { position } = geometry.attributes;
  const corners = new BufferAttribute(new Float32Array(3 * position.count), 3);
  for (let at = 0; at < position.count; at++) {
    corners.setXYZ(at, position.getX(at), position.getY(at), position.getZ(at));
  }
  const index = geometry.index ?? [...Array(position.count).keys()];
  return new BufferGeometry().setAttribute("position", corners).setIndex(index).applyMatrix4(matrixWorld);
}

export class Solid {
  #tree;

  constructor(meshes) {
    this.#tree = meshes.length ? new MeshBVH(mergeGeometries(meshes.map(placed))) : null;
  }

  // How far a ray goes, or Infinity if it meets nothing within `far`.
  distance(origin, direction, far) {
    return this.#tree?.raycastFirst(ray.set(origin, direction), DoubleSide, 0, far)?.distance ?? Infinity;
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
    this.#tree?.shapecast({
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
    });
    return touched;
  }
}
