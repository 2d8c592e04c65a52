"""Binary glTF 2.0, written piece by piece so that only one piece is in memory."""

import json
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import UserError
from ..storage.atomic import replacing
from ..types import Array

MAX_BYTES = 2**32 - 2**24  # Lengths have 32 bits; the rest is room for the JSON.
POINTS, TRIANGLES = 0, 4
UNLIT = "KHR_materials_unlit"

_COMPONENTS = {"uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
_VERTICES, _INDICES = 34962, 34963
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071


def require_fit(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            "The export is larger than the 4 GB that a GLB file can hold.",
            "Export fewer parts at a time, or lower the budget.",
        )


class Glb:
    """Methods that add something return its index. Everything given is in glTF's axes and colour spaces."""

    def __init__(self, binary: IO[bytes]) -> None:
        self._binary = binary
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "SphericalDreamer"},
            "scene": 0,
            "scenes": [{"name": "world", "nodes": []}],
        }

    def add(self, kind: str, **fields: Any) -> int:
        self.document.setdefault(kind, []).append(fields)
        return len(self.document[kind]) - 1

    def node(self, name: str, **fields: Any) -> int:
        index = self.add("nodes", name=name, **fields)
        self.document["scenes"][0]["nodes"].append(index)
        return index

    def mesh_node(self, name: str, primitives: Sequence[dict[str, Any]], **fields: Any) -> int:
        return self.node(name, mesh=self.add("meshes", name=name, primitives=primitives), **fields)

    def primitive(self, material: int, triangles: Array | None, **attributes: Array) -> dict[str, Any]:
        """Points, when there are no triangles."""
        primitive = {
            "attributes": {name: self._accessor(values, _VERTICES) for name, values in attributes.items()},
            "material": material,
            "mode": POINTS if triangles is None else TRIANGLES,
        }
        if triangles is not None:
            kind = np.uint16 if triangles.max() < 0xFFFF else np.uint32  # The largest value is reserved.
            primitive["indices"] = self._accessor(triangles.astype(kind).reshape(-1, 1), _INDICES)
        return primitive

    def material(self, name: str, surface: dict[str, Any], lit: bool = False, **fields: Any) -> int:
        """Matte. `surface` holds the base colour."""
        if not lit:
            self.document["extensionsUsed"] = [UNLIT]
            fields["extensions"] = {UNLIT: {}}
        return self.add(
            "materials", name=name, pbrMetallicRoughness={"metallicFactor": 0, **surface}, **fields
        )

    def texture(self, name: str, picture: bytes, media_type: str) -> int:
        self.document["samplers"] = [
            {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": _CLAMP, "wrapT": _CLAMP}
        ]
        image = self.add("images", name=name, mimeType=media_type, bufferView=self._view(picture))
        return self.add("textures", name=name, source=image, sampler=0)

    def animation(self, name: str, times: Array, tracks: Sequence[tuple[int, str, Array]]) -> None:
        """Each track is a node, one of its properties and that property's value at each time."""
        clock = self._accessor(times.astype(np.float32)[:, None])
        self.add(
            "animations",
            name=name,
            samplers=[
                {"input": clock, "output": self._accessor(values.astype(np.float32))} for *_, values in tracks
            ],
            channels=[
                {"sampler": index, "target": {"node": node, "path": path}}
                for index, (node, path, _) in enumerate(tracks)
            ],
        )

    def _view(self, data: bytes, target: int | None = None) -> int:
        start = self._binary.tell()
        require_fit(start + len(data))
        self._binary.write(data)
        self._binary.write(bytes(-len(data) % 4))
        use = {"target": target} if target else {}
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **use)

    def _accessor(self, values: Array, target: int | None = None) -> int:
        """Whole numbers on vertices stand for 0 to 1."""
        return self.add(
            "accessors",
            bufferView=self._view(values.tobytes(), target),
            componentType=_COMPONENTS[values.dtype.name],
            normalized=target == _VERTICES and values.dtype.kind == "u",
            count=len(values),
            type=_TYPES[values.shape[1]],
            min=values.min(axis=0).tolist(),
            max=values.max(axis=0).tolist(),
        )


@contextmanager
def writing_glb(path: Path) -> Iterator[Glb]:
    """The file appears when the block succeeds."""
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as binary:
        glb = Glb(binary)
        yield glb
        size = binary.tell()
        glb.add("buffers", byteLength=size)
        text = json.dumps(glb.document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        with scratch.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 12 + 8 + len(text) + 8 + size))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", size, b"BIN"))
            binary.seek(0)
            shutil.copyfileobj(binary, file)
