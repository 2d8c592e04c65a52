"""Pack the libraries that every exported page carries: `python tools/pack_libraries.py`.

An artist has no Node.js and may have no network, so they are committed as one archive. Its files come
unchanged from the npm packages that tests/core/export/package-lock.json pins by hash.
"""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ROOT / "tests" / "core" / "export"
ARCHIVE = ROOT / "core" / "export" / "web" / "libraries.tar.xz"
FILES = (
    "three/LICENSE",
    "three/build/three.core.js",
    "three/build/three.module.js",
    "three/examples/jsm/libs/draco/gltf/draco_decoder.wasm",
    "three/examples/jsm/libs/draco/gltf/draco_wasm_wrapper.js",
    "three/examples/jsm/loaders/DRACOLoader.js",
    "three/examples/jsm/loaders/GLTFLoader.js",
    "three/examples/jsm/utils/BufferGeometryUtils.js",
    "three/examples/jsm/utils/SkeletonUtils.js",
    "three-mesh-bvh/LICENSE",
    "three-mesh-bvh/build/index.module.js",
)


def pack(path: Path) -> None:
    """With no dates or owners, so that the same packages give the same archive."""
    with tarfile.open(path, "w:xz") as archive:
        for name in FILES:
            data, member = (PACKAGES / "node_modules" / name).read_bytes(), tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    subprocess.run([shutil.which("npm") or "npm", "ci", "--silent", "--prefix", PACKAGES], check=True)
    pack(ARCHIVE)
