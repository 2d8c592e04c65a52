// Runs inside an exported page: the viewer's own modules on made-up ground. Y is up.
async ({ spiral, photographs, sky, places }) => {
  const { BoxGeometry, Mesh, Vector3 } = await import("three");
  const { Fence } = await import("fence.js");
  const { Landings } = await import("landings.js");
  const { Path } = await import("path.js");
  const { gapsAt, sharesOf } = await import("sky.js");
  const { Solid } = await import("solid.js");
  const { Walker } = await import("walker.js");

  const box = (x0, x1, y0, y1, z0 = -5, z1 = 5) =>
    new Mesh(
      new BoxGeometry(x1 - x0, y1 - y0, z1 - z0).translate((x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2),
    );
  const floor = box(-5, 20, -1, 0);
  const steps = Array.from({ length: 10 }, (_, k) => box(1 + 0.28 * k, 20, 0, 0.18 * (k + 1)));
  const door = (width) => [floor, box(2, 2.1, 0, 3, -5, -width / 2), box(2, 2.1, 0, 3, width / 2, 5)];

  function end(meshes, ...moves) {
    const walker = new Walker(new Solid(meshes));
    walker.place(new Vector3(0, 1.7, 0));
    for (const [x, z] of moves) walker.walk(new Vector3(x, 0, z));
    return walker.eye.toArray();
  }

  // Walks past them all, and gives the strengths at each place and the most that were ever held.
  async function projectedAlong(places) {
    const { Photographs } = await import("photographs.js");
    const canvas = new OffscreenCanvas(2, 1);
    canvas.getContext("2d");
    const file = await canvas.convertToBlob();
    const all = new Photographs(photographs, { get: () => file });
    const pause = () => new Promise((resolve) => setTimeout(resolve, 1));
    let most = 0;
    for (const station of photographs.stations) {
      all.follow(new Vector3(...station));
      most = Math.max(most, all.held.length);
      await pause();
    }
    const strengths = [];
    for (const eye of places.map((place) => new Vector3(...place))) {
      while (!all.follow(eye)) await pause();
      strengths.push(all.uniforms.strengths.value);
    }
    return { strengths, most };
  }

  // Two floors, one over the other, and the heights at which a visitor lands who asks for points.
  function landedAt(...asked) {
    const eyes = [1.7, 4.7].map((y) => [0, y, 0]);
    const stops = eyes.map((eye, time) => ({ eye, height: 1.7, time, visits: [time] }));
    const path = new Path({ times: [0, 1], positions: eyes, turns: Array(2).fill([0, 0, 0, 1]) }, stops);
    const ring = [-4, 4, 4, -4, -4].map((x, at) => [x, [-4, -4, 4, 4, -4][at]]);
    const fence = new Fence([0, 3].map((floor) => ({ floor, rings: [ring], panels: [] })));
    const landings = new Landings(new Solid([floor, box(-5, 5, 2.7, 3)]), fence, path);
    return asked.map((points) => landings.find(...points.map((y, at) => new Vector3(at ? 0 : 2, y, 0))).feet.y);
  }

  const path = new Path(spiral.path, spiral.stops);
  const [jumps, beyond] = [[0], ({ eye, time }) => path.stopBeyond(eye, time, 1)];
  for (let next; (next = beyond(path.stops[jumps.at(-1)])) >= 0;) jumps.push(next);

  return {
    upstairs: end([floor, ...steps], [7, 0]),
    downAgain: end([floor, ...steps], [7, 0], [-9, 0]),
    thinWall: end([floor, box(2, 2.001, 0, 3)], [100, 0]),
    alongWall: end([floor, box(2, 2.1, 0, 3)], [4, 4]),
    table: end([floor, box(2, 3, 0, 0.5)], [6, 0]),
    door: end(door(0.6), [0, 0.15], [4, 0]),
    crack: end(door(0.3), [4, 0]),
    cliff: end([box(-5, 2, -1, 0), box(2, 20, -4, -3)], [6, 0]),
    underBeam: end([floor, box(2, 6, 1.6, 2)], [4, 0]),
    shares: places.map((place) => sharesOf(gapsAt(sky, new Vector3(...place)), sky.hold)),
    projected: await projectedAlong(photographs.eyes),
    jumps,
    landed: landedAt([0, 1.7], [2.7, 1.7], [3, 4.7], [1.7], [4.7]),
    found: path.stops.map(({ eye }) => path.stopNear(path.timeNear(new Vector3(...eye), 0))),
  };
};
