"""Import a mesh export into Godot 4, and let a character walk from each spawn point to the next.

    python tools/walk_in_godot.py world.glb [--godot PROGRAM] [--picture first.png]

The file goes through the editor's own importer, so its colliders are what Godot makes of the nodes' names.
The character heads straight for each point, which suits a world whose links are straight. The walk is
printed as one JSON line, and the exit status tells whether it arrived. A picture needs a display.
"""

import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

WALKER = Path(__file__).with_suffix(".gd")
PATIENCE = 600  # Seconds. Godot does not end when a script fails.


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE.glb")
    parser.add_argument("--godot", default="godot", metavar="PROGRAM")
    parser.add_argument("--picture", type=Path, metavar="FILE.png", help="the view from the first point")
    arguments = parser.parse_args()
    if not arguments.file.is_file():
        parser.error(f"{arguments.file} is no file")
    if not (program := shutil.which(arguments.godot)):
        parser.error(f"{arguments.godot} was not found: install Godot 4, or name it with --godot")
    with TemporaryDirectory() as scratch:
        project = Path(scratch)
        (project / "project.godot").write_text("config_version=5\n", encoding="utf-8")
        shutil.copyfile(arguments.file, project / "world.glb")
        shutil.copyfile(WALKER, project / WALKER.name)
        godot = [program, "--path", scratch]
        subprocess.run([*godot, "--headless", "--import"], check=True, timeout=PATIENCE, stdout=sys.stderr)
        godot += ["--script", WALKER.name, "--fixed-fps", "60"]
        if arguments.picture:
            drawing = ["--rendering-driver", "opengl3", "--", str(arguments.picture.resolve())]
            subprocess.run([*godot, *drawing], check=True, timeout=PATIENCE, stdout=sys.stderr)
        return subprocess.run([*godot, "--headless"], timeout=PATIENCE).returncode


if __name__ == "__main__":
    sys.exit(main())
