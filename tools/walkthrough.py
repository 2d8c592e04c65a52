"""From the zip to an export, in a real Blender window with a clean profile, by real clicks.

    python tools/walkthrough.py ZIP --blender PROGRAM --out FOLDER

It runs on Linux, on a virtual screen (see screen.py), with the real models. Screenshots go to FOLDER.
Places without a label are in pixels, for the default layout of Blender 5.2.
"""

import argparse
import json
import os
import subprocess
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
REDO_ICON_X = 1100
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
        self.screen.wait_for("Dismiss", SIDEBAR)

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
        screen.xdotool("mousemove", *VIEWPORT, "sleep", 1, "key", "Delete")  # The cube.

    def set_up(self) -> None:
        self.press("Allow Online Access")
        self.shoot("set-up", (865, 100, 1150, 295))
        self.press("Set Up")
        self.finish_job()
        self.press("Dismiss")
        self.shoot("first-screen", (865, 100, 1150, 480))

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
        self.press("Generate")
        self.finish_job()
        assert self.manifest()["complete"] and kept.items() <= self.manifest()["parts"].items()
        self.press("Dismiss")
        self.press("Use Photo Colours")
        self.press("New World")

    def redo(self) -> None:
        before = self.manifest()["parts"]
        self.press("Spheres and Joins")
        self.step_aside()
        self.screen.click_at(REDO_ICON_X, self.screen.wait_for("Sphere 2", SIDEBAR)[1])
        self.screen.wait_for("Seed")
        self.screen.xdotool("key", "Return", "sleep", 2)
        self.finish_job()
        changed = [part for part, revision in self.manifest()["parts"].items() if before[part] != revision]
        print(f"Redo changed {', '.join(changed)}")
        assert "spheres/002" in changed and not {"spheres/000", "joins/000"} & set(changed)
        self.press("Dismiss")
        self.press("Display")
        self.shoot("world")

    def export(self) -> None:
        self.press("Export")
        self.screen.wait_for("Collider")
        self.shoot("export", (960, 95, 1210, 295))
        self.screen.xdotool("mousemove", 700, 400, "sleep", 1, "key", "Return", "sleep", 2)
        self.finish_job()
        (file,) = self.out.glob("home/SphericalDreamer/*.glb")
        assert file.read_bytes().startswith(b"glTF")
        print(f"Exported {file.stat().st_size / 1e6:.1f} MB")
        self.shoot("exported")

    def crash_while_working(self) -> None:
        self.press("Extend")
        self.screen.xdotool("key", "Return", "sleep", 5)
        print(f"The worker outlived Blender by {_seconds_to_end(self.children(), self.blender.kill):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path)
    parser.add_argument("--blender", default="blender")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--display", default=":78")
    arguments = parser.parse_args()
    out, screen = arguments.out.absolute(), Screen(arguments.display)
    profile, home = out / "clean prôfile", out / "home"
    for folder in (profile, home):
        folder.mkdir(parents=True)
    models = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    variables = screen.variables | {
        "BLENDER_USER_RESOURCES": str(profile),
        "HOME": str(home),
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
        walk = Walkthrough(screen, psutil.Process(launch([arguments.blender])), out)
        stack.callback(screen.save, out / "last.jpg")
        walk.install(arguments.zip.absolute())
        for step in (walk.set_up, walk.cancel_and_resume, walk.redo, walk.export, walk.crash_while_working):
            print(step.__name__, flush=True)
            step()
    assert "Traceback" not in (out / "blender.log").read_text()


if __name__ == "__main__":
    main()
