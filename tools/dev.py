"""Set up a fresh clone in `.venv`, then make the example or run the tests.

python3 tools/dev.py example [GENERATE OPTIONS]
python3 tools/dev.py test [PYTEST OPTIONS]
python3 tools/dev.py lint
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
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
TEST_PROGRAMS = {"chromium": "chromium", "npm": "npm"}


def run(*command: object, **environment: str) -> None:
    result = subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | environment, check=False)
    if result.returncode:
        raise SystemExit(result.returncode)


def install_system_packages(programs: dict[str, str]) -> None:
    if sys.platform != "linux":
        return
    missing = [package for name, package in LIBRARIES.items() if not ctypes.util.find_library(name)]
    missing += [package for name, package in (programs | {"g++": "g++"}).items() if not shutil.which(name)]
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
    stamp = folder / "requirements.sha256"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr(requirements).encode()).hexdigest()
    if not python.exists():
        running = "{}.{}".format(*sys.version_info)
        others = (shutil.which(f"python{version}") for version in BPY_PYTHONS)
        base = sys.executable if running in BPY_PYTHONS else next(filter(None, others), None)
        if base is None:
            raise SystemExit(f"Blender's module needs Python {' or '.join(BPY_PYTHONS)}; this is {running}.")
        run(base, "-m", "venv", folder)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {name}", flush=True)
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements)
        stamp.write_text(wanted)
    return python


def project() -> Path:
    # Blender 4.5 LTS, where this Python has it; the add-on is tested on a 5.x as well.
    return environment(".venv", "--editable", ".[dev]", "bpy==4.5.*; python_version == '3.11'")


def example(options: list[str]) -> None:
    install_system_packages({})
    run(
        project(), "-m", "sphericaldreamer.core.worker", "generate", "--example", "--out", "example", *options
    )


def test(options: list[str]) -> None:
    install_system_packages(TEST_PROGRAMS)
    python = project()
    run(shutil.which("npm") or "npm", "ci", "--silent", "--prefix", "tests/core/export")
    blender_5 = environment(".venv-blender5", "bpy>=5", "pytest")
    # Many tests start a Python, which without cached bytecode takes seconds to import the libraries.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    in_parallel = ["--numprocesses=2", "--dist=loadfile"]
    run(
        python,
        "-m",
        "pytest",
        *(options or in_parallel),
        BLENDER_5_PYTHON=str(blender_5),
        OMP_NUM_THREADS="1",
    )
    if not options:
        run(
            blender_5,
            "-m",
            "pytest",
            "--confcutdir=tests/addon",
            "tests/addon",
            SPHERICALDREAMER_WORKER_PYTHON=str(python),
        )


def lint(_: list[str]) -> None:
    install_system_packages(TEST_PROGRAMS)  # pyright runs on Node.js.
    python = project()
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "pyright", "--pythonpath", python)


if __name__ == "__main__":
    commands = {"example": example, "test": test, "lint": lint}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        raise SystemExit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
