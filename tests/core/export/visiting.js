// Opens an exported page from disk with the network off, and uses it as a visitor would.
import { pathToFileURL } from "node:url";

const PATIENCE = 180_000; // Milliseconds

// One pointer: a finger or the mouse.
async function pointerOf(page, touch) {
  if (!touch) {
    const down = async (x, y) => page.mouse.move(x, y).then(() => page.mouse.down());
    return { down, move: (x, y) => page.mouse.move(x, y), up: () => page.mouse.up() };
  }
  const session = await page.context().newCDPSession(page);
  const send = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
  return {
    down: (x, y) => send("touchStart", { x, y }),
    move: (x, y) => send("touchMove", { x, y }),
    up: () => send("touchEnd"),
    async spread(x, y) {
      await send("touchStart", { x, y, id: 0 }, { x: x + 30, y, id: 1 });
      await send("touchMove", { x, y, id: 0 }, { x: x + 60, y, id: 1 });
      await send("touchEnd");
    },
  };
}

async function actionsOn(page, { touch }) {
  const pointer = await pointerOf(page, touch);
  const pose = () => page.evaluate(() => window.walk.pose);
  // Gives an expression's value once it holds. The page's policy forbids the `eval` of `waitForFunction`.
  const when = (expression) =>
    page.evaluate(`new Promise((resolve, reject) => {
      const end = Date.now() + ${PATIENCE / 3};
      const watch = (value = ${expression}) =>
        value ? resolve(value) : Date.now() > end ? reject(new Error("In vain")) : setTimeout(watch, 10);
      watch();
    })`);
  const still = () => when("document.body.dataset.state === 'still' && window.walk.pose");
  const tap = (x, y) => (touch ? page.touchscreen.tap(x, y) : page.mouse.click(x, y)).then(still);
  const middleOf = (selector) => {
    const node = document.querySelector(selector);
    node.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = node.getBoundingClientRect();
    const middle = [x + width / 2, y + height / 2];
    if (!node.contains(document.elementFromPoint(...middle)))
      throw new Error(`${selector} cannot be reached.`);
    return middle;
  };
  const click = async (selector) => tap(...(await page.evaluate(middleOf, selector)));

  async function face(yaw, pitch = 0) {
    const { width, height } = page.viewportSize();
    const pixels = (degrees) => ((degrees * Math.PI) / 360) * Math.max(width, height);
    const now = await pose();
    const [right, down] = [pixels(((((yaw - now.yaw) % 360) + 540) % 360) - 180), pixels(pitch - now.pitch)];
    if (Math.hypot(right, down) < 1) return;
    await pointer.down(width - 4, height / 2); // The margin is free of controls at any size.
    await pointer.move(width - 4, height / 2 - 20); // Or a small drag would be a tap.
    await pointer.move(width - 4 + right, height / 2 + down);
    await pointer.up();
  }

  async function forward(until) {
    if (touch) {
      const [x, y] = await page.evaluate(middleOf, "#stick");
      await pointer.down(x, y - 45);
    } else await page.keyboard.down("KeyW");
    return until().finally(() => (touch ? pointer.up() : page.keyboard.up("KeyW")));
  }

  // Until the walker is level with the goal, or has stood for some frames.
  const arrival = ([x, y]) =>
    new Promise((resolve) => {
      const [startX, startY] = window.walk.pose.position;
      const length = Math.hypot(x - startX, y - startY);
      let [best, stood] = [-1, 0];
      const watch = () => {
        const [nowX, nowY] = window.walk.pose.position;
        const gone = ((nowX - startX) * (x - startX) + (nowY - startY) * (y - startY)) / length;
        [best, stood] = gone > best + 0.02 ? [gone, 0] : [best, stood + 1];
        if (gone > length - 0.2 || stood > 8) resolve();
        else requestAnimationFrame(watch);
      };
      watch();
    });

  return {
    still,
    face: (...angles) => face(...angles).then(still),
    async walkTo(x, y) {
      const [startX, startY] = (await pose()).position;
      await face((Math.atan2(y - startY, x - startX) * 180) / Math.PI);
      await forward(() => page.evaluate(arrival, [x, y]));
      return still();
    },
    choose: (stop) => click("#caption").then(() => click(`#stops > :nth-child(${stop + 1})`)),
    slide: (seconds) => page.fill("#along", `${seconds}`).then(still),
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
      return still();
    },
    // Until an expression holds in the page.
    async hold(key, until) {
      await page.keyboard.down(key);
      await when(until).finally(() => page.keyboard.up(key));
      return still();
    },
    // Walks ahead until an expression holds, and gives its value.
    async push(until) {
      const value = await forward(() => when(until));
      await still();
      return value;
    },
    // Starts the flight, and pauses it in the frame in which it passes a time.
    async flyTo(seconds, byKey) {
      await page.evaluate((seconds) => {
        const { visitor } = window.walk;
        const watch = () => (visitor.time > seconds ? fly.click() : requestAnimationFrame(watch));
        watch();
      }, seconds);
      return byKey ? page.keyboard.press("Space").then(still) : click("#fly");
    },
    click,
    tap,
    hover: (x, y) => page.mouse.move(x, y).then(still),
    async drag([x, y], ...onward) {
      await pointer.down(x, y);
      for (const place of onward) await pointer.move(...place);
      await pointer.up();
      return still();
    },
    // By two fingers, or by the wheel.
    async zoomIn(x, y) {
      await (touch ? pointer.spread(x, y) : page.mouse.move(x, y).then(() => page.mouse.wheel(0, -120)));
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
      return still();
    },
    // As if typed into the address bar of the open page.
    async follow(hash) {
      await page.evaluate(
        (hash) => new Promise((resolve) => ((onhashchange = () => resolve()), (location.hash = hash))),
        hash,
      );
      return still();
    },
    // Those of the elements that show.
    boxes: (selector) =>
      page
        .locator(selector)
        .evaluateAll((nodes) =>
          nodes
            .filter((node) => node.checkVisibility({ visibilityProperty: true, opacityProperty: true }))
            .map((node) => ({ ...node.getBoundingClientRect().toJSON(), text: node.innerText })),
        ),
    async loseContext() {
      await page.evaluate(() => {
        window.loss = document.getElementById("view").getContext("webgl2").getExtension("WEBGL_lose_context");
        window.loss.loseContext();
      });
      await page.waitForSelector("body[data-state=failed]", { state: "attached" });
      await page.evaluate(() => window.loss.restoreContext());
      return still();
    },
    run: (source) => page.evaluate(source),
    text: (selector) => page.locator(selector).allTextContents(),
    resize: (width, height) => page.setViewportSize({ width, height }).then(still),
    async shoot(path, withControls = false) {
      await page.screenshot({
        path,
        animations: "disabled",
        style: withControls ? "" : "#controls, #markers { display: none }",
      });
      return page.evaluate(() => window.walk?.pose);
    },
    // Runs far in straight lines, without drawing, and gives every place where the walker came to stand.
    rush: (runs, metres) =>
      page.evaluate(
        async ([runs, metres]) => {
          const { Vector3 } = await import("three");
          return Array.from({ length: runs }, (_, run) => {
            const angle = 2.4 * run * run; // Never the same twice, and often a sharp turn.
            window.walk.visitor.walker.walk(
              new Vector3(Math.cos(angle), 0, Math.sin(angle)).multiplyScalar(metres),
            );
            return window.walk.pose.position;
          });
        },
        [runs, metres],
      ),
  };
}

// `hash` ends the address, and `init` is a script that runs before the page's own.
export async function open(browser, settings) {
  const { file, width, height, touch = false, noWebgl, userAgent, hash = "", init, density = 1 } = settings;
  const device = { viewport: { width, height }, hasTouch: touch, isMobile: touch, userAgent };
  const context = await browser.newContext({ ...device, deviceScaleFactor: density, offline: true });
  const page = await context.newPage();
  const address = pathToFileURL(file).href;
  const report = { errors: [], requests: [] };
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => report.errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && report.errors.push(message.text()));
  page.on("request", (request) => {
    const [url] = request.url().split("#");
    if (url !== address && !/^(blob|data):/.test(url)) report.requests.push(url);
  });
  if (noWebgl) await page.addInitScript(() => (HTMLCanvasElement.prototype.getContext = () => null));
  if (init) await page.addInitScript(init);
  await page.addInitScript(() => {
    window.progressSeen = [];
    const note = (changes) => window.progressSeen.push(changes.at(-1).target.value);
    new MutationObserver(note).observe(document, { subtree: true, attributeFilter: ["value"] });
  });
  const start = performance.now();
  await page.goto(address + hash);
  await page.waitForSelector("body:is([data-state=still], [data-state=failed])", { state: "attached" });
  report.loadSeconds = (performance.now() - start) / 1000;
  report.progress = await page.evaluate(() => window.progressSeen);
  page.setDefaultTimeout(PATIENCE / 3);
  const actions = await actionsOn(page, settings);
  const failed = await page.evaluate(() => document.body.dataset.state === "failed");
  report.message = failed ? await page.innerText("#message") : null;
  return { report, actions, close: () => context.close() };
}
