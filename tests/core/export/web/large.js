// Runs inside an exported page. For each place in turn (Y is up), what is drawn and held once all is there.
// With `shot`, also a small picture's pixels, from that eye toward that target.
async (places, shot) => {
  const { PerspectiveCamera, Vector3 } = await import("three");
  const { scenery, screen } = window.walk;
  const { renderer } = screen;
  const camera = new PerspectiveCamera(90, 1, 0.08, 5000);
  const drawn = (eye, target, side) => {
    camera.position.copy(eye);
    camera.lookAt(target);
    renderer.setViewport(0, 0, side, side);
    renderer.render(scenery.scene, camera);
    return renderer.info.render.triangles;
  };
  const found = [];
  for (const eye of places.map((place) => new Vector3(...place))) {
    while (!scenery.follow(eye)) await new Promise((resolve) => setTimeout(resolve, 5));
    const ways = [[1, 0, 0], [0, 0, 1], [-1, 0, 0], [0, 0, -1]].map((way) => new Vector3(...way).add(eye));
    const triangles = Math.max(...ways.map((target) => drawn(eye, target, 1)));
    const pixels = new Uint8Array(shot ? 4 * shot.side ** 2 : 0);
    if (shot) {
      const gl = renderer.getContext();
      drawn(new Vector3(...shot.eye), new Vector3(...shot.target), shot.side);
      gl.readPixels(0, 0, shot.side, shot.side, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    }
    window.gc?.();
    const heap = performance.memory.usedJSHeapSize;
    found.push({ triangles, ...scenery.held, ...renderer.info.memory, heap, pixels: [...pixels] });
  }
  return found;
};
