"""Set up a fresh clone in `.venv`, then make the example or run the tests.

python3 tools/dev.py example [GENERATE OPTIONS]
python3 tools/dev.py test [PYTEST OPTIONS]
python3 tools/dev.py lint
python3 tools/dev.py check    # lint and every test, side by side
"""

import ctypes.util
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "sphericaldreamer_addon" / "running" / "requirements.txt"
EXAMPLE_TEST = "tests/test_example.py"
BPY_PYTHONS = ("3.11", "3.13")  # The bpy module is built for no others.
# Libraries that the bpy module links, and their Debian packages.
LIBRARIES = {
    "X11": "libx11-6",
    "Xrender": "libxrender1",
    "Xfixes": "libxfixes3",
    "Xi": "libxi6",
    "Xext": "libxext6",
    "xkbcommon": "libxkbcommon0",
    "SM": "libsm6",
    "ICE": "libice6",
    "GL": "libgl1",
}
COMPILER = {"g++": "g++"}  # For BRISQUE's libsvm, which has no wheel.
TEST_PROGRAMS = {"chromium": "chromium", "npm": "npm"}


def run(*command: object, aside: bool = False, **environment: str) -> None:
    """What runs `aside` prints when it ends, so that its lines stay together."""
    result = subprocess.run(
        list(map(str, command)),
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE if aside else None,
        stderr=subprocess.STDOUT if aside else None,
        check=False,
    )
    if aside:
        print(result.stdout.decode(errors="replace"), flush=True)
    if result.returncode:
        raise SystemExit(result.returncode)


def side_by_side(*tasks: Callable[[], Any]) -> list[Any]:
    """All run to their end; then the first failure is raised."""
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [started.result() for started in [pool.submit(task) for task in tasks]]


def install_system_packages(programs: dict[str, str]) -> None:
    if sys.platform != "linux":
        return
    missing = [package for name, package in LIBRARIES.items() if not ctypes.util.find_library(name)]
    missing += [package for name, package in programs.items() if not shutil.which(name)]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise SystemExit(f"Install your system's equivalents of these Debian packages: {' '.join(missing)}")
    print(f"Installing {' '.join(missing)}", flush=True)
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    run(*as_root, "apt-get", "update", "-qq")
    run(
        *as_root,
        "apt-get",
        "install",
        "-qq",
        "--no-install-recommends",
        *missing,
        DEBIAN_FRONTEND="noninteractive",
    )


def environment(name: str, *requirements: str) -> Path:
    """The Python of a virtual environment, installed again only when its requirements change."""
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr(requirements).encode()).hexdigest()
    stamp = folder / f"installed-{wanted}"
    if not python.exists():
        running = "{}.{}".format(*sys.version_info)
        others = (shutil.which(f"python{version}") for version in BPY_PYTHONS)
        base = sys.executable if running in BPY_PYTHONS else next(filter(None, others), None)
        if base is None:
            raise SystemExit(f"Blender's module needs Python {' or '.join(BPY_PYTHONS)}; this is {running}.")
        run(base, "-m", "venv", folder)
    if not stamp.exists():
        print(f"Installing into {name}", flush=True)
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements)
        stamp.touch()
    return python


def project(extras: str = "") -> Path:
    # The package takes a range of torch; the tests run on the one that the add-on installs.
    (torch,) = re.findall(r"^torch==\S+", PINS.read_text(encoding="utf-8"), re.MULTILINE)
    # Blender 4.5 LTS, where this Python has it; the add-on is tested on a 5.x as well.
    return environment(".venv", "--editable", f".{extras}", torch, "bpy==4.5.*; python_version == '3.11'")


def set_up_tests() -> tuple[Path, Path]:
    """The project's Python, and one with Blender 5."""

    def viewers() -> None:
        install_system_packages(TEST_PROGRAMS)
        run(shutil.which("npm") or "npm", "ci", "--silent", "--prefix", "tests/core/export")

    if not shutil.which("g++"):
        install_system_packages(COMPILER)
    # Many tests start a Python, which without cached bytecode takes seconds to import the libraries.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OMP_NUM_THREADS"] = "1"
    python, blender_5, _ = side_by_side(
        lambda: project("[dev]"), lambda: environment(".venv-blender5", "bpy>=5", "pytest"), viewers
    )
    return python, blender_5


def run_tests(python: Path, blender_5: Path, *then: Callable[[], None]) -> None:
    """The long jobs start first, beside the rest, so that no core is left idle at the end."""

    def most() -> None:
        options = ["--numprocesses=2", "--dist=loadfile", "--ignore", EXAMPLE_TEST]
        run(python, "-m", "pytest", *options, BLENDER_5_PYTHON=str(blender_5))

    def long_jobs() -> None:
        pytest = ["-m", "pytest", "-p", "no:cacheprovider"]
        run(python, *pytest, EXAMPLE_TEST, aside=True)
        addon = ["--confcutdir=tests/addon", "tests/addon"]
        run(blender_5, *pytest, *addon, aside=True, SPHERICALDREAMER_WORKER_PYTHON=str(python))
        for job in then:
            job()

    with tempfile.TemporaryDirectory(prefix="answers-") as answers:
        os.environ["REMEMBERED_ANSWERS"] = answers  # All jobs share what tests/remembering.py keeps.
        side_by_side(most, long_jobs)


def run_ruff(python: Path) -> None:
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")


def run_pyright(python: Path) -> None:
    run(python, "-m", "pyright", "--pythonpath", python, aside=True)


def example(options: list[str]) -> None:
    install_system_packages({})
    run(
        project(), "-m", "sphericaldreamer.core.worker", "generate", "--example", "--out", "example", *options
    )


def test(options: list[str]) -> None:
    python, blender_5 = set_up_tests()
    if options:
        run(python, "-m", "pytest", *options, BLENDER_5_PYTHON=str(blender_5))
    else:
        run_tests(python, blender_5)


def lint(_: list[str]) -> None:
    install_system_packages(COMPILER | {"npm": "npm"})  # pyright runs on Node.js.
    python = project("[dev]")
    run_ruff(python)
    run_pyright(python)


def check(_: list[str]) -> None:
    python, blender_5 = set_up_tests()
    run_ruff(python)
    run_tests(python, blender_5, lambda: run_pyright(python))


if __name__ == "__main__":
    commands = {"example": example, "test": test, "lint": lint, "check": check}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        raise SystemExit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
