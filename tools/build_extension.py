"""Build the extension's zip for each platform, and a repository index: `python tools/build_extension.py`.

It needs pip and the bpy module. Serve the output folder over HTTPS to give users updates.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV_VERSION = "0.14.0"
# Blender's name for each platform that PyTorch is built for, and pip's.
PLATFORMS = {
    "windows-x64": "win_amd64",
    "macos-arm64": "macosx_11_0_arm64",
    "linux-x64": "manylinux2014_x86_64",
}
FILES = ("__init__.py", "blender_manifest.toml", "LICENSE")
FOLDERS = ("core", "ops", "panels", "sphericaldreamer_addon")
# Benchmarks and training. The last two stand where they do because they import torch or bpy.
RESEARCH = (
    "core/research",
    "core/worker/commands/research",
    "core/models/restorer/training.py",
    "sphericaldreamer_addon/child/procedural_scenes.py",
)


def _extension_tool(*arguments: object) -> None:
    """Blender's `--command extension`, which is a plain script."""
    module = importlib.util.find_spec("bpy")
    if not (module and module.origin):
        raise SystemExit("This Python has no bpy module. Run `pip install bpy`.")
    script = next(Path(module.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, script, *map(str, arguments)], check=True)


def copy_source(target: Path) -> None:
    """Copy what the add-on needs of the repository."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if name.startswith((".", "__pycache__"))
            or Path(folder, name).relative_to(ROOT).as_posix() in RESEARCH
        ]

    for name in FOLDERS:
        shutil.copytree(ROOT / name, target / name, ignore=left_out)
    for name in FILES:
        shutil.copy(ROOT / name, target)


def build(platform: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy_source(source := Path(scratch))
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        bundled = source / "sphericaldreamer_addon" / "running" / "bundled"
        subprocess.run(
            [*download, "--platform", PLATFORMS[platform], "--dest", bundled, f"uv=={UV_VERSION}"], check=True
        )
        manifest = source / "blender_manifest.toml"
        manifest.write_text(
            f'platforms = ["{platform}"]\n{manifest.read_text(encoding="utf-8")}', encoding="utf-8"
        )
        _extension_tool("build", "--source-dir", source, "--output-dir", out, "--split-platforms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "dist" / "extension")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for platform in arguments.platform or PLATFORMS:
        build(platform, arguments.out)
    _extension_tool("server-generate", "--repo-dir", arguments.out, "--html")


if __name__ == "__main__":
    main()
