// Runs before a page, after the `iwer` emulator: a headset, and a person who wears it. All ends in `wear`.
{
  const device = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
  device.installRuntime({ forceInstall: true });
  const hand = () => (device.primaryInputMode === "hand" ? device.hands : device.controllers).right;
  const visit = () => window.walk.headset.visit;

  async function frames(count = 2) {
    for (let frame = 0; frame < count && visit(); frame++) await new Promise(requestAnimationFrame);
    return state();
  }

  // In the page's axes, with Y up.
  function state() {
    if (!visit()) return null;
    const { rig, signs } = visit();
    const { stop, yaw, walker } = window.walk.visitor;
    const head = rig.placed({ position: device.position, orientation: device.quaternion })[0].toArray();
    const texts = signs.map((sign) => sign.text);
    return { head, feet: walker.feet.toArray(), yaw, stop, darkness: rig.darkness, texts };
  }

  // Holds the hand beside the head, and points it along a direction in the world.
  async function point(direction, reach = 0) {
    const { Quaternion, Vector3 } = await import("three");
    const way = new Vector3(...direction)
      .normalize()
      .applyQuaternion(visit().rig.group.quaternion.clone().invert());
    const turn = new Quaternion().setFromUnitVectors(new Vector3(0, 0, -1), way);
    hand().quaternion.set(...turn.toArray());
    hand().position.set(...way.multiplyScalar(reach).add(device.position).toArray());
  }

  const press = (value) =>
    device.primaryInputMode === "hand"
      ? hand().updatePinchValue(value)
      : hand().updateButtonValue("trigger", value);

  async function tap(act, back) {
    act();
    await frames();
    back();
    return frames();
  }

  const select = () =>
    tap(
      () => press(1),
      () => press(0),
    );

  window.wear = {
    device,
    frames,
    point,
    press,
    select,
    async enter() {
      while (!visit()) await new Promise(requestAnimationFrame);
      return frames(3);
    },
    stick: (x, y) =>
      tap(
        () => hand().updateAxes("thumbstick", x, y),
        () => hand().updateAxes("thumbstick", 0, 0),
      ),
    button: (name) =>
      tap(
        () => hand().updateButtonValue(name, 1),
        () => hand().updateButtonValue(name, 0),
      ),
    // Throws the arc from head height at a place on the floor.
    async throwAt([x, y, z]) {
      const [headX, headY, headZ] = state().head;
      const [far, drop, speed] = [Math.hypot(x - headX, z - headZ), headY - y, 11];
      const root = Math.sqrt(Math.max(speed ** 4 - 9.8 * (9.8 * far ** 2 - 2 * drop * speed ** 2), 0));
      await point([x - headX, (speed ** 2 - root) / 9.8, z - headZ]);
    },
    // The emulator's own gaze cannot select, so the hand stands in for a look and a pinch.
    gazeAt(place) {
      Object.defineProperty(hand().inputSource, "targetRayMode", { value: "transient-pointer" });
      return point(place.map((metres, axis) => metres - state().head[axis]));
    },
    shiftLeftEye(shift) {
      const { get } = Object.getOwnPropertyDescriptor(XRView.prototype, "projectionMatrix");
      Object.defineProperty(XRView.prototype, "projectionMatrix", {
        get() {
          return get.call(this).with(8, this.eye === "left" ? shift : 0);
        },
      });
    },
    async choose(text) {
      const sign = visit().signs.find((each) => each.text === text && each.action);
      await point(sign.getWorldPosition(sign.position.clone()).sub(visit().rig.head).toArray());
      return select();
    },
    // Real steps in the room, toward a direction in the world. Returns the state after each.
    async walk(direction, metres, stride) {
      const { Vector3 } = await import("three");
      const step = new Vector3(...direction).setLength(stride);
      step.applyQuaternion(visit().rig.group.quaternion.clone().invert());
      const states = [];
      for (let gone = 0; gone < metres - 1e-6; gone += stride) {
        device.position.set(...step.clone().add(device.position).toArray());
        states.push(await frames(2));
      }
      return states;
    },
  };
}
