// The land, as core/export/web/land/writing.py lays it out. Every part is there in a coarse form, which far
// away has fewer triangles still. Those round the eye are decoded in their fine one, which takes its place once
// it is whole.
import { Box3, DoubleSide, Group, Mesh, MeshBasicMaterial, Vector3 } from "three";

const SLACK = 1.15; // Times as far as a part turns fine, at which it turns coarse again.
const LEAST_FINE = 3; // Parts, however many triangles they have: a stop and its joins.
const AT_ONCE = 2; // Parts that are being decoded. A swift flight leaves no queue behind.

const boxOf = ([least, greatest]) => new Box3(new Vector3(...least), new Vector3(...greatest));

// Decodes the meshes of some entries of the plan, which all lie in one file. Gives them with that file.
export async function decode(entries, files, draco) {
  if (!entries.length) return { geometries: [] };
  const file = await files.get(entries[0].file);
  const bytes = await file.arrayBuffer();
  const geometryOf = ({ mesh }) => new Promise((...ends) => draco.parse(bytes.slice(...mesh), ...ends));
  return { file, geometries: await Promise.all(entries.map(geometryOf)) };
}

export class Land {
  #plan;
  #tools;
  #parts;
  #decoding = 0;
  group = new Group(); // Of the meshes that are drawn.

  constructor(plan, tools) {
    this.#plan = plan;
    this.#tools = tools;
    this.#parts = plan.parts.map((part) => ({
      plan: part,
      box: boxOf(part.box),
      triangles: part.fine.reduce((total, { triangles }) => total + triangles, 0),
    }));
  }

  async open() {
    const { files, draco } = this.#tools;
    const coarse = this.#plan.parts.flatMap((part) => part.coarse);
    const { file, geometries } = await decode([...coarse, ...coarse.map(({ faint }) => faint)], files, draco);
    const faint = geometries.splice(coarse.length);
    for (const part of this.#parts) {
      const { length } = part.plan.coarse;
      part.geometries = { coarse: geometries.splice(0, length), faint: faint.splice(0, length) };
      part.coarse = this.#level(part, part.plan.coarse, file, part.geometries.coarse);
      this.group.add(part.coarse);
    }
  }

  // Gives the coarse parts their own pictures for their rough ones.
  async sharpen() {
    const { files, pictures } = this.#tools;
    const file = this.#parts.some(({ plan }) => plan.coarse.length) && (await files.get(this.#plan.distant));
    for (const { plan, coarse } of this.#parts) {
      for (const [index, { picture }] of plan.coarse.entries()) {
        pictures.arrive(coarse.children[index].material.map, file.slice(...picture));
      }
    }
  }

  // The names of the parts whose fine form is decoded.
  get held() {
    return this.#parts.filter(({ fine }) => fine).map(({ plan }) => plan.name);
  }

  // Returns the share of the parts that should be fine from the eye, and are. The others are on their way.
  follow(eye) {
    for (const part of this.#parts) part.distance = part.box.distanceToPoint(eye) / (part.fine ? SLACK : 1);
    const nearest = this.#parts.toSorted((a, b) => a.distance - b.distance);
    let [room, wanted, shown] = [this.#plan.mostTriangles, 0, 0];
    for (const [rank, part] of nearest.entries()) {
      const geometries = part.geometries?.[part.distance > this.#plan.horizon ? "faint" : "coarse"] ?? [];
      for (const [index, geometry] of geometries.entries()) part.coarse.children[index].geometry = geometry;
      room -= part.triangles;
      if (part.distance > this.#plan.near || (room < 0 && rank >= LEAST_FINE)) {
        this.#coarsen(part);
        continue;
      }
      wanted++;
      if (part.fine) shown += this.#show(part);
      else if (!part.isBusy && this.#decoding < AT_ONCE) this.#fetch(part).catch(this.#tools.giveUp);
    }
    return wanted ? shown / wanted : 1;
  }

  #level(part, entries, file, geometries) {
    const { pictures, photographs } = this.#tools;
    const level = new Group();
    for (const [index, { picture, rough, size, box, sharpWithin, isCutOut }] of entries.entries()) {
      const files = rough
        ? { rough: { file: file.slice(...rough), halvings: this.#plan.roughHalvings } }
        : { file: file.slice(...picture) };
      const map = pictures.add({ ...files, size, box: boxOf(box), sharpWithin });
      const cutOut = isCutOut ? { alphaTest: this.#plan.alphaTest, alphaToCoverage: true } : {};
      const material = new MeshBasicMaterial({ map, side: DoubleSide, ...cutOut });
      photographs.dress(material, part.plan.name);
      level.add(new Mesh(geometries[index], material));
    }
    return level;
  }

  async #fetch(part) {
    this.#decoding++;
    part.isBusy = true;
    const { file, geometries } = await decode(part.plan.fine, this.#tools.files, this.#tools.draco);
    part.fine = this.#level(part, part.plan.fine, file, geometries);
    part.isBusy = false;
    this.#decoding--;
  }

  // Whether it could.
  #show({ fine, coarse }) {
    if (!fine.children.every(({ material }) => this.#tools.pictures.isDrawable(material.map))) return false;
    if (!fine.parent) this.group.remove(coarse).add(fine);
    return true;
  }

  #coarsen(part) {
    if (!part.fine) return;
    this.group.remove(part.fine).add(part.coarse);
    for (const { geometry, material } of part.fine.children) {
      this.#tools.pictures.remove(material.map);
      geometry.dispose();
      material.dispose();
    }
    part.fine = undefined;
  }
}
