"""From the zip to an export, in a real Blender window with a clean profile, by real clicks.

    python tools/walkthrough.py ZIP --blender PROGRAM --out FOLDER

With `--world` and `--panorama` it directs a finished world instead, as story.py tells.
It runs on Linux, on a virtual screen (see screen.py), with the real models. Screenshots go to FOLDER.
Places without a label are in pixels, for the default layout of Blender 5.2.
"""

import argparse
import cmath
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil
from screen import HEIGHT, WIDTH, Box, Screen

MENUS = (0, 20, 400, 500)
PREFERENCES_TABS, PREFERENCES_MENU, PREFERENCES_CLOSE = (100, 60, 280, 600), (960, 102), (970, 73)
VIEWPORT, TAB, SIDEBAR, EDITOR = (600, 700), (1137, 370), (865, 100, 1120, 905), (0, 45, 1150, 905)
HEADER, PANORAMA = (0, 45, 1150, 75), (8, 205, 1142, 772)  # Of the Image Editor.
# The key that is held for each, and the degrees below the horizon at which it is clicked.
WISHES = {"--thing": ("", -8), "--leave-by": ("ctrl", 17), "--arrive-by": ("shift", 17)}
LASSO, LASSO_CORNERS = (575, 475, 140), 12  # Its middle, which is the viewport's, and its radius.
LONGEST_HOLD = 1.0  # s for which a button may keep the interface from answering
LONG = 3600  # s, for downloads and networks on a slow computer


def _until(condition: Callable[[], Any], seconds: float, pause: float = 1) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s")
        time.sleep(pause)


def _ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _seconds_to_end(processes: list[psutil.Process], cause: Callable[[], None]) -> float:
    assert processes
    start = time.monotonic()
    cause()
    _until(lambda: all(map(_ended, processes)), 30, 0.02)
    return time.monotonic() - start


class Walkthrough:
    def __init__(self, screen: Screen, blender: psutil.Process, out: Path) -> None:
        self.screen, self.blender, self.out = screen, blender, out
        screen.program = blender

    def step_aside(self) -> None:
        """A tooltip would cover what is to be read."""
        self.screen.xdotool("mousemove", WIDTH // 2, HEIGHT - 10, "sleep", 0.5)
        self.screen.settle()

    def shoot(self, name: str, box: Box = EDITOR) -> None:
        self.step_aside()
        self.screen.save(self.out / f"{name}.jpg", box)

    def press(self, label: str) -> None:
        self.step_aside()
        self.screen.click(label, SIDEBAR)

    def manifest(self) -> dict[str, Any]:
        files = list(self.out.glob("home/SphericalDreamer/*/world.json"))
        return json.loads(files[0].read_text()) if files else {"parts": {}, "complete": False}

    def children(self) -> list[psutil.Process]:
        return self.blender.children(recursive=True)

    def finish_job(self) -> None:
        self.step_aside()
        while self.children() or self.screen.find("Cancel", SIDEBAR):
            _until(lambda: not self.children(), LONG)

    def install(self, extension: Path) -> None:
        screen = self.screen
        screen.click("Continue")
        screen.xdotool("key", "Escape")
        screen.click("Edit", MENUS)
        screen.click("Preferences", MENUS)
        screen.wait_for("Keymap", PREFERENCES_TABS)
        screen.xdotool("mousemove", 190, 600)
        screen.click("Add-ons", PREFERENCES_TABS)
        screen.wait_for("Enabled Only")
        screen.click_at(*PREFERENCES_MENU)
        screen.click("Install from Disk")
        screen.wait_for("Add Bookmark")
        screen.xdotool("mousemove", 700, 400, "key", "ctrl+l", "sleep", 1, "type", extension)
        screen.xdotool("key", "Return", "sleep", 1, "key", "Return")
        screen.click("Install from Disk", (900, 550, 1300, 700))
        screen.wait_for("SphericalDreamer", (270, 110, 700, 600))
        self.shoot("installed", (105, 60, 985, 660))
        screen.click_at(*PREFERENCES_CLOSE)
        screen.xdotool("sleep", 2, "mousemove", *VIEWPORT, "sleep", 1, "key", "n", "sleep", 2)
        screen.click_at(*TAB)

    def set_up(self) -> None:
        self.press("Allow Online Access")
        self.shoot("set-up", (865, 100, 1150, 295))
        self.press("Set Up")
        self.finish_job()

    def cancel_and_resume(self) -> None:
        self.press("Try the Example")
        _until(lambda: self.manifest()["parts"], LONG)
        self.shoot("generating")
        x, y = self.screen.wait_for("Cancel", SIDEBAR)
        running, kept = self.children(), self.manifest()["parts"]
        self.screen.xdotool("mousemove", x, y, "sleep", 1)
        seconds = _seconds_to_end(running, lambda: self.screen.xdotool("click", 1, pause=0))
        print(f"Cancel ended {len(running)} processes in {seconds:.1f} s")
        assert not self.manifest()["complete"]
        self.shoot("cancelled")
        self.press("Resume")
        self.finish_job()
        assert self.manifest()["complete"] and kept.items() <= self.manifest()["parts"].items()

    def redo(self) -> None:
        before = self.manifest()["parts"]
        self.press("2 sunset")
        self.press("Redo")
        self.screen.wait_for("Seed")
        self.screen.xdotool("key", "Return", "sleep", 2)
        self.finish_job()
        changed = [part for part, revision in self.manifest()["parts"].items() if before[part] != revision]
        print(f"Redo changed {', '.join(changed)}")
        assert "spheres/002" in changed and not {"spheres/000", "joins/000"} & set(changed)

    def save_by(self, button: str, option: str) -> None:
        """Take the file's name that the browser offers, once that shows an `option`."""
        self.press(button)
        self.screen.wait_for(option)
        self.screen.xdotool("mousemove", 700, 400, "sleep", 1, "key", "Return", "sleep", 2)

    def export(self) -> None:
        self.save_by("Export", "Collider")
        self.finish_job()
        (file,) = self.out.glob("home/SphericalDreamer/*.glb")
        assert file.read_bytes().startswith(b"glTF")
        print(f"Exported {file.stat().st_size / 1e6:.1f} MB")
        self.shoot("exported")

    def from_the_zip(self, extension: Path) -> None:
        self.install(extension)
        for step in (self.set_up, self.cancel_and_resume, self.redo, self.export, self.crash_while_working):
            print(step.__name__, flush=True)
            step()

    def crash_while_working(self) -> None:
        self.press("Redo")
        self.screen.wait_for("Seed")
        self.screen.xdotool("key", "Return", "sleep", 5)
        print(f"The worker outlived Blender by {_seconds_to_end(self.children(), self.blender.kill):.1f} s")


class Directing(Walkthrough):
    """What is done by hand at each cue of `story.py`."""

    def world(self) -> None:
        self.shoot("world")

    def click_keep(self, index: int, wishes: str) -> None:
        self.press("Choose What Stays")
        self.screen.wait_for("Red will be cut", HEADER)
        self.shoot(f"cut-{index}")
        left, top, right, bottom = PANORAMA
        for option, degrees in (word.split("=") for word in wishes.split()):
            x, (key, below) = round(left + (180 - float(degrees)) / 360 * (right - left)), WISHES[option]
            y = round(top + (90 + below) / 180 * (bottom - top))
            self.screen.xdotool("mousemove", x - 2, y, "sleep", 0.3, "mousemove", x, y, "sleep", 0.3)
            self.screen.xdotool(
                *(("keydown", key, "click", 1, "keyup", key) if key else ("click", 1)), pause=1
            )
            self.screen.wait_for("Red will be cut", HEADER)
        self.shoot(f"keep-{index}")
        self.screen.xdotool("mousemove", *VIEWPORT, "sleep", 1, "key", "Return", "sleep", 2)

    def click_repaint(self, to: str, **_: object) -> None:
        for label in ("Stops", "Repaint", to.title()):
            self.press(label)
        x, y, radius = LASSO
        for step in range(LASSO_CORNERS + 1):
            corner = cmath.rect(radius, 2 * cmath.pi * step / LASSO_CORNERS)
            self.screen.xdotool("mousemove", round(x + corner.real), round(y + corner.imag))
            if not step:
                self.screen.xdotool("mousedown", 1)
        self.screen.settle()
        self.screen.save(self.out / "lasso.jpg", EDITOR)
        self.screen.xdotool("mouseup", 1, "sleep", 2)

    def click_render_video(self, **_: object) -> None:
        for label in ("Stops", "Cameras"):
            self.press(label)
        self.save_by("Video", "Samples")

    def click_export(self, **_: object) -> None:
        self.save_by("Export", "Collider")

    def objects(self) -> None:
        for label in ("Repaint", "Objects"):
            self.press(label)
        self.shoot("objects")
        self.screen.xdotool("mousemove", *VIEWPORT)
        for keys in (
            ("g", "x", "1", "Return"),
            ("shift+d", "y", "1", "Return"),
            ["Delete"],
            *[["ctrl+z"]] * 3,
        ):
            self.screen.xdotool("sleep", 1, "key", "--delay", 300, *keys)
            self.screen.settle()
        # A walk redraws without pause, so nothing may wait for the screen to settle.
        x, y = self.screen.wait_for("Walk", SIDEBAR)
        self.screen.xdotool("mousemove", x - 2, y, "sleep", 0.5, "mousemove", x, y, "sleep", 0.5, "click", 1)
        self.screen.xdotool("sleep", 4, "key", "Escape", "sleep", 2)

    def cube(self) -> None:
        for label in ("Objects", "Light"):
            self.press(label)
        self.shoot("cube")
        for label in ("Light", "Stops"):
            self.press(label)

    def inserted(self) -> None:
        self.shoot("inserted")
        self.press("Move and Turn")
        self.screen.xdotool("mousemove", *VIEWPORT, "sleep", 1, "type", "--delay", 300, "rz30\rgy2\r")
        self.shoot("handle")
        self.press("Cancel")

    def follow_cues(self) -> None:
        cue, report, faults = self.out / "cue", self.out / "story.json", []
        while not report.exists():
            _until(lambda: cue.exists() or report.exists() or _ended(self.blender), LONG, 0.2)
            assert not _ended(self.blender), "Blender has ended"
            if cue.exists():
                name, settings = json.loads(cue.read_text())
                try:
                    getattr(self, name)(**settings)
                except TimeoutError as error:
                    faults.append(f"{name}: {error}")
                    self.shoot(f"{name}-fault")
                cue.unlink()
        told = json.loads(report.read_text())
        for button, (clock, processor) in told["held"].items():
            print(f"{button} held the interface for {clock} s, {processor} s of it computing")
        slow = [button for button, (_, processor) in told["held"].items() if processor > LONGEST_HOLD]
        assert not (faults or told["faults"] or slow), (faults, told["faults"], slow)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path)
    parser.add_argument("--blender", default="blender")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--display", default=":78")
    story = parser.add_argument_group("to direct a finished world, in place of making the example")
    story.add_argument("--world", type=Path, help="it is copied")
    story.add_argument("--panorama", type=Path, help="of the stop that is inserted")
    story.add_argument("--objects", nargs=2, default=["", ""], metavar=("BUSH", "ROCK"), help="their names")
    story.add_argument("--cube", type=float, nargs=2, default=[3, 0], metavar=("X", "Y"))
    wish = "such as 1 thing 115, 1 leave-by 22 or 1 arrive-by -90, as for the keep command; may be repeated"
    story.add_argument(
        "--wish", nargs=3, action="append", default=[], metavar=("SPHERE", "OPTION", "DEG"), help=wish
    )
    story.add_argument("--python", default=sys.executable, help="the worker's")
    return parser


def _story_options(arguments: argparse.Namespace, out: Path) -> list[str]:
    world = shutil.copytree(arguments.world, out / "project" / arguments.world.name)
    paths = {"zip": arguments.zip, "panorama": arguments.panorama, "world": world, "out": out}
    settings = vars(arguments) | {name: str(path.absolute()) for name, path in paths.items()}
    return [
        "--python",
        str(Path(__file__).absolute().with_name("story_window.py")),
        "--",
        json.dumps(settings),
    ]


def main() -> None:
    arguments = _parser().parse_args()
    out, screen = arguments.out.resolve(), Screen(arguments.display)
    profile, home = out / "clean prôfile", out / "home"
    for folder in (profile, home):
        folder.mkdir(parents=True)
    models = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    variables = screen.variables | {
        "BLENDER_USER_RESOURCES": str(profile),
        "HOME": str(home),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "HF_HOME": models,
    }
    xvfb = ["Xvfb", arguments.display, "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with ExitStack() as stack:
        log = stack.enter_context((out / "blender.log").open("w"))

        def launch(command: list[str]) -> int:
            process = stack.enter_context(subprocess.Popen(command, env=variables, stdout=log, stderr=log))
            stack.callback(process.terminate)
            time.sleep(2)
            return process.pid

        launch(xvfb)
        launch(["openbox"])
        options = _story_options(arguments, out) if arguments.world else []
        blender = psutil.Process(launch([arguments.blender, *options]))
        stack.callback(screen.save, out / "last.jpg")
        if arguments.world:
            Directing(screen, blender, out).follow_cues()
        else:
            Walkthrough(screen, blender, out).from_the_zip(arguments.zip.absolute())
    assert "Traceback" not in (out / "blender.log").read_text()


if __name__ == "__main__":
    main()
