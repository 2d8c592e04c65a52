"""Pin the add-on's private environment: `python tools/pin_environment.py`.

It takes the dependencies in pyproject.toml, at the versions in this Python: those that the tests run on.
"""

import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PINS = ROOT / "sphericaldreamer_addon" / "running" / "requirements.txt"
PYTHON_VERSION = "3.11"
NEWER_PYTHON = "3.13"  # The command line runs on it too, unpinned.
PLATFORMS = ("x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin")
OLDEST_MACOS = "14.0"  # That torch is built for.
LEFT_OUT = {"bpy"}  # The worker renders with the user's Blender.
# Each build of torch pins its own GPU libraries.
GPU_LIBRARY = re.compile(r"nvidia-(?!ml-py)|cuda-|triton")


def package_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower().replace("_", "-")


def wanted_requirements() -> list[str]:
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"][
        "dependencies"
    ]
    return [requirement for requirement in dependencies if package_name(requirement) not in LEFT_OUT]


def _resolve(
    requirements: list[str], constraints: list[str], *options: str, python: str = PYTHON_VERSION
) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "wanted.txt").write_text("\n".join(requirements))
        Path(scratch, "limits.txt").write_text("\n".join(constraints))
        command = [sys.executable, "-m", "uv", "pip", "compile", "wanted.txt", "--constraints", "limits.txt"]
        command += ["--python", sys.executable, "--python-version", python, "--only-binary", ":all:"]
        command += [
            "--no-header",
            "--no-annotate",
            "--no-config",
            "--quiet",
            "--output-file",
            "pins.txt",
            *options,
        ]
        subprocess.run(
            command, cwd=scratch, check=True, env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
        )
        lines = Path(scratch, "pins.txt").read_text().splitlines()
    return [re.sub(r"\+\w+", "", line) for line in lines if not GPU_LIBRARY.match(line)]


def main() -> None:
    tested = {
        package.name: package.version.partition("+")[0] for package in importlib.metadata.distributions()
    }
    pins = _resolve(
        wanted_requirements(), [f"{name}=={version}" for name, version in tested.items()], "--universal"
    )
    for platform in PLATFORMS:  # Fails if a package has no wheel there.
        _resolve(pins, [], "--python-platform", platform)
        _resolve(wanted_requirements(), [], "--python-platform", platform, python=NEWER_PYTHON)
    PINS.write_text("\n".join(["# Written by tools/pin_environment.py.", *pins, ""]), encoding="utf-8")
    print(f"{len(pins)} packages in {PINS}")


if __name__ == "__main__":
    main()
