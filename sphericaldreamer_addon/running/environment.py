"""The private Python environment that the worker runs in, made by the bundled uv from pinned versions."""

import hashlib
import json
import ntpath
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.errors import UserError
from ...core.storage.atomic import write_json
from ..preferences import EXTENSION, chosen_path, preferences, user_folder
from .jobs import Job, status

PYTHON_VERSION = "3.11"
PINS = Path(__file__).with_name("requirements.txt")
BUNDLED = Path(__file__).with_name("bundled")  # The zip's build puts uv's wheel here.
LEAST_FREE_GB = 3.2  # What the smallest build, for a CPU, needs while it installs.
SIZES = "It downloads about 0.7 GB for a CPU or a Mac, and an estimated 3 to 6 GB for an NVIDIA or AMD card."
# Compute capabilities, from the tables in `torch.cuda`: builds for CUDA 13 begin at 7.5, and for 12.6 at 5.0.
OLDEST_FOR_CUDA_13, OLDEST_FOR_CUDA_12 = 7.5, 5.0
_RECORD = "ready.json"
_SLOTS = ("a", "b")  # A new environment is built beside the one in use, which a failure spares.
# On a Mac, pycolmap and torch each bring an OpenMP, and two in one process abort it.
_CHECK = (
    "import subprocess, sys; "
    "subprocess.run([sys.executable, '-I', '-c', 'import zlib, pycolmap'], check=True); "
    "import av, cv2, DracoPy, OpenImageIO, scipy, shapely, torch, transformers; "
    "print('PyTorch', torch.__version__)"
)
_WINDOWS = sys.platform == "win32"


def _data_folder() -> Path:
    """Return where a user's programs install. On Windows it is the folder that does not roam."""
    if _WINDOWS:
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local")
    usual = Path.home() / ("Library/Application Support" if sys.platform == "darwin" else ".local/share")
    return Path(os.environ.get("XDG_DATA_HOME") or usual)


def root() -> Path:
    """Return a folder of our own, so that Uninstall cannot take anything else with it.

    It is outside Blender's, all of which a new version of Blender copies when it imports the settings.
    """
    chosen = preferences().environment_folder
    # Short names, here and for the slots: torch uses up most of the 260 characters that Windows allows.
    return (chosen_path(chosen) if chosen else _data_folder()) / "sphericaldreamer-env"


def _former_root() -> Path:
    """Return where earlier versions installed."""
    return user_folder() / "env"


def former_roots() -> list[Path]:
    """List those that exist, under this version of Blender and under the others."""
    name = EXTENSION.rpartition(".")[2]
    versions = Path(bpy.utils.resource_path("USER")).parent
    found = {_former_root(), *versions.glob(f"[0-9]*.[0-9]*/extensions/.user/*/{name}/env")}
    return sorted({folder.parent.resolve() / folder.name for folder in found if folder.is_dir()})


def _python(slot: Path) -> Path:
    return slot / ("Scripts/python.exe" if _WINDOWS else "bin/python")


def _wanted() -> str:
    return f"{preferences().torch_build} {hashlib.sha256(PINS.read_bytes()).hexdigest()}"


def _installed(folder: Path) -> tuple[Path | None, str | None]:
    """Return the slot in use, if its Python is there, and what it was made from."""
    try:
        record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
        slot, made_from = folder / record["slot"], record["made_from"]
    except (OSError, ValueError, KeyError):
        return None, None
    return (slot, made_from) if _python(slot).is_file() else (None, None)


def _former_slot() -> Path | None:
    """It serves until Set Up replaces it. A copy that Blender made runs on the original's Python."""
    slot, made_from = _installed(_former_root())
    with suppress(OSError):
        if slot and made_from == _wanted():
            home = re.search("^home = (.*)", (slot / "pyvenv.cfg").read_text(encoding="utf-8"), re.MULTILINE)
            return slot if home and Path(home[1]).is_dir() else None
    return None


def state() -> str:
    """Return OWN (the user's), READY, MISPLACED (in Blender's folder), OUTDATED, UNFINISHED or MISSING."""
    if preferences().python:
        return "OWN"
    slot, made_from = _installed(root())
    if slot:
        return "READY" if made_from == _wanted() else "OUTDATED"
    if _former_slot():
        return "MISPLACED"
    return "UNFINISHED" if root().is_dir() else "MISSING"


def is_usable() -> bool:
    return state() in ("OWN", "READY", "MISPLACED")


def worker_python() -> Path:
    own = preferences().python
    return chosen_path(own) if own else _python(_installed(root())[0] or _former_slot() or root())


def _delete(folder: Path, ignore_errors: bool = False) -> None:
    """Some of torch's files lie past the 260 characters that Windows allows a path without this prefix."""
    path = str(folder)
    if _WINDOWS:
        path = ntpath.normpath(path).removeprefix("\\\\?\\")
        path = f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"
    shutil.rmtree(path, ignore_errors)


def installations() -> list[Path]:
    """List what Uninstall deletes."""
    return [folder for folder in (root(), _former_root()) if folder.is_dir()]


def uninstall(folders: Sequence[Path]) -> None:
    for folder in folders:
        (folder / _RECORD).unlink(missing_ok=True)
        _delete(folder)


def _unpack_uv(folder: Path) -> Path:
    """As one of Blender's own wheels, uv would be shared with other add-ons and lose its execute bit."""
    program = folder / ("uv.exe" if _WINDOWS else "uv")
    for path in BUNDLED.glob("uv-*.whl"):
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if name.endswith(f"/scripts/{program.name}"):
                    program.unlink(missing_ok=True)  # A running program cannot be written over.
                    program.write_bytes(wheel.read(name))
                    program.chmod(0o755)
                    return program
    raise UserError(
        "This copy of the add-on has no installer for this computer.",
        "Install the zip built for your system.",
    )


def _nvidia_capability() -> float:
    """Ask the newest NVIDIA card. It is 0 without one, or with a driver too old to say or for PyTorch."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        said = subprocess.run(query, capture_output=True, timeout=15, check=True, creationflags=hidden).stdout
    except (OSError, subprocess.SubprocessError):
        return 0
    return max(map(float, re.findall(rb"^\d+\.\d+", said, re.MULTILINE)), default=0)


def _backend_for_this_computer() -> str:
    """uv's `auto` goes by the driver alone, and takes a large XPU build, never used, for Intel graphics."""
    capability = _nvidia_capability()
    if capability >= OLDEST_FOR_CUDA_12:
        return "auto" if capability >= OLDEST_FOR_CUDA_13 else "cu126"
    is_amd = not capability and shutil.which("rocm_agent_enumerator")
    return "auto" if is_amd else "cpu"  # On a Mac that build runs on Apple's GPU too.


def _torch_options() -> list[str]:
    build = preferences().torch_build
    if build == "CPU":
        return ["--torch-backend", "cpu"]
    # A backend makes uv ignore every other source of torch, even one that the user gave it.
    if build == "INDEX" or os.environ.get("UV_TORCH_BACKEND") or os.environ.get("UV_FIND_LINKS"):
        return []
    return ["--torch-backend", _backend_for_this_computer()]


class SetUp(Job):
    """It also resumes, as uv's cache keeps finished downloads, and repairs, as it always builds afresh."""

    title = "Set Up"
    belongs_to_file = False

    def __init__(self) -> None:
        super().__init__()
        self._root, self._made_from = root(), _wanted()
        self._root.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(self._root).free / 1e9
        if free < LEAST_FREE_GB:
            raise UserError(
                f"{self._root} has {free:.1f} GB free, and Set Up needs at least {LEAST_FREE_GB} GB.",
                "Free some space, or choose a folder on another drive in the add-on's preferences.",
            )
        is_first_in_use = _installed(self._root)[0] == self._root / _SLOTS[0]
        self._slot, self._old_slot = _SLOTS[::-1] if is_first_in_use else _SLOTS
        slot = self._root / self._slot
        _delete(slot, ignore_errors=True)
        uv, python = [str(_unpack_uv(self._root)), "--no-config", "--color", "never"], str(_python(slot))
        packages = ["--requirements", PINS.resolve().as_uri(), "--only-binary", ":all:", *_torch_options()]
        self.commands += [
            [*uv, "venv", "--no-project", "--python", PYTHON_VERSION, str(slot)],
            [*uv, "pip", "install", "--python", python, *packages],
            [python, "-I", "-c", _CHECK],
        ]
        self._stages = [("Fetching Python", 0.0), ("Choosing packages", 0.05), ("Checking", 0.9)]
        self._megabytes: dict[str, float] = {}
        self._fetched = 0.0
        # A Python of the system's may be upgraded or removed under the environment.
        defaults = {"UV_PYTHON_PREFERENCE": "only-managed", "UV_SYSTEM_CERTS": "1"}
        self.variables |= {name: os.environ.get(name, value) for name, value in defaults.items()}
        self.variables |= {
            "UV_CACHE_DIR": str(self._root / "cache"),
            "UV_PYTHON_INSTALL_DIR": str(self._root / "python"),
        }

    def on_command(self) -> None:
        self.stage, self.fraction = self._stages.pop(0)
        self._megabytes, self._fetched = {}, 0.0
        self.last_lines.clear()

    def read(self, line: str) -> None:
        if started := re.match(r"Downloading (\S+) .*\(([\d.]+)([KMG])iB\)", line):
            self._megabytes[started[1]] = float(started[2]) * 1024 ** ("KMG".index(started[3]) + 1) / 1e6
        elif finished := re.match(r"\s*Downloaded (\S+)", line):
            self._fetched += self._megabytes.get(finished[1], 0)
        else:
            super().read(line)
            return
        if total := sum(self._megabytes.values()):
            self.stage = f"Downloaded {self._fetched:.0f} of {total:.0f} MB"
            if len(self._stages) == 1:
                self.fraction = 0.05 + 0.8 * self._fetched / total

    def failure(self, code: int) -> UserError:
        said = " ".join(self.last_lines)
        reason = said[said.find("error:") :] if "error:" in said else said[-300:]
        cure = "Check the internet connection"
        if re.search("No space left|not enough space", said):
            cure = "Free some disk space, or choose another folder in the add-on's preferences"
        elif re.search("peer certificate|UnknownIssuer|certificate verify", said):
            cure = (
                "This computer does not trust the server's certificate. Check the date and time; if a "
                "company network or a virus scanner inspects connections, add its certificate to the system's"
            )
        elif self.runtime_cure:
            cure = self.runtime_cure
        elif not self._stages:
            cure = (
                "Update the graphics driver, or choose the CPU build of PyTorch in the add-on's preferences"
            )
        return UserError(
            f"Set Up failed: {reason[:300]}", f"{cure}, then set up again. Finished downloads are kept."
        )

    def on_success(self) -> None:
        write_json(self._root / _RECORD, {"slot": self._slot, "made_from": self._made_from})
        for leftover in (self._root / self._old_slot, self._root / "cache", _former_root()):
            _delete(leftover, ignore_errors=True)
        status.notes.append(f"Set up, with {self.last_lines[-1]}.")
