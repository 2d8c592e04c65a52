import json
import runpy
import tarfile
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parents[4] / "tools" / "pack_libraries.py"))


def test_the_archive_holds_the_locked_packages_files_unchanged():
    """If not, run `python tools/pack_libraries.py`."""
    installed = TOOL["PACKAGES"] / "node_modules"
    locked = json.loads((TOOL["PACKAGES"] / "package-lock.json").read_bytes())["packages"]
    for package in {name.partition("/")[0] for name in TOOL["FILES"]}:
        version = json.loads((installed / package / "package.json").read_bytes())["version"]
        assert version == locked[f"node_modules/{package}"]["version"]
    with tarfile.open(TOOL["ARCHIVE"]) as archive:
        assert archive.getnames() == list(TOOL["FILES"])
        for name in TOOL["FILES"]:
            assert archive.extractfile(name).read() == (installed / name).read_bytes(), name
