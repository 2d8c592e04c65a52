"""The programs that a page carries: our viewer, and the libraries that `tools/pack_libraries.py` pins."""

import re
import tarfile
from pathlib import Path, PurePosixPath

HERE = Path(__file__).parent
VIEWER = HERE / "viewer"
LIBRARIES = HERE / "libraries.tar.xz"  # Files of their npm packages, unchanged.
_RELATIVE_IMPORT = re.compile(rb"""(from ["'])\.[./\w]*/([\w.]+\.js["'])""")
_PACKAGES = {"three.module.js": "three", "index.module.js": "three-mesh-bvh"}


def programs() -> dict[str, bytes]:
    """Return the files by the names that they are imported by."""
    files = {path.name: path.read_bytes() for path in sorted(VIEWER.rglob("*.js"))}
    licences = [(HERE / "NOTICE.txt").read_bytes()]
    with tarfile.open(LIBRARIES) as archive:
        for member in archive:
            path, file = PurePosixPath(member.name), archive.extractfile(member)
            assert file
            if path.name == "LICENSE":
                licences.append(f"{path.parent}\n\n".encode() + file.read())
            else:
                files[_PACKAGES.get(path.name, path.name)] = file.read()
    licences.append((HERE / "Apache-2.0.txt").read_bytes())
    linked = {name: data if name.endswith(".wasm") else _linked(data) for name, data in files.items()}
    return linked | {"licences.txt": b"\n\n".join(licences)}


def _linked(source: bytes) -> bytes:
    """A module inside a page has no address that another could be relative to, so it goes by its name."""
    return _RELATIVE_IMPORT.sub(rb"\1\2", source).replace(b"import.meta.url", b"'file:///'")
