"""Binary glTF 2.0, written piece by piece so that only one piece is in memory."""

import json
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import DracoPy
import numpy as np

from ..errors import UserError
from ..storage.atomic import replacing
from ..types import Array
from .draco import encoded
from .triangles import Mesh

MAX_BYTES = 2**32 - 2**24  # Lengths have 32 bits; the rest is room for the JSON.
POINTS, TRIANGLES = 0, 4
UNLIT, DRACO, WEBP = "KHR_materials_unlit", "KHR_draco_mesh_compression", "EXT_texture_webp"
SPECULAR, LIGHTS = "KHR_materials_specular", "KHR_lights_punctual"

_COMPONENTS = {"uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
_DRACO_KINDS = {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 3}
_VERTICES, _INDICES = 34962, 34963
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071
_SAMPLER = {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": _CLAMP, "wrapT": _CLAMP}


def require_fit(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            "The export is larger than the 4 GB that a GLB file can hold.",
            "Export fewer parts at a time, or lower the budget.",
        )


class Glb:
    """Methods that add something return its index. Everything given is in glTF's axes and colour spaces."""

    def __init__(self, binary: IO[bytes], precision: float | None = None) -> None:
        """With a `precision`, triangles are compressed, and their vertices are rounded to steps no larger."""
        self._binary, self._precision = binary, precision
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "SphericalDreamer"},
            "scene": 0,
            "scenes": [{"name": "world", "nodes": []}],
        }

    def add(self, kind: str, **fields: Any) -> int:
        self.document.setdefault(kind, []).append(fields)
        return len(self.document[kind]) - 1

    def use(self, extension: str, required: bool = False) -> None:
        for kind in ("extensionsUsed", "extensionsRequired")[: 1 + required]:
            self.document[kind] = sorted({*self.document.get(kind, ()), extension})

    def node(self, name: str, parent: int | None = None, **fields: Any) -> int:
        index = self.add("nodes", name=name, **fields)
        if parent is None:
            self.document["scenes"][0]["nodes"].append(index)
        else:
            self.document["nodes"][parent].setdefault("children", []).append(index)
        return index

    def mesh(self, name: str, primitives: Sequence[dict[str, Any]]) -> dict[str, int]:
        """Return the field by which a node has this mesh, or no field if there is nothing in it."""
        return {"mesh": self.add("meshes", name=name, primitives=primitives)} if primitives else {}

    def mesh_node(
        self, name: str, primitives: Sequence[dict[str, Any]], parent: int | None = None, **fields: Any
    ) -> int:
        return self.node(name, parent, **self.mesh(name, primitives), **fields)

    def surface(self, material: int, mesh: Mesh, lit: bool = False) -> dict[str, Any]:
        attributes = {"POSITION": mesh.positions.astype(np.float32)}
        if mesh.uvs is not None:
            attributes["TEXCOORD_0"] = mesh.uvs
        if lit:
            attributes["NORMAL"] = mesh.normals()
        # Draco leaves out triangles without area, and cannot hold a mesh that has no others.
        if self._precision is None or not mesh.face_normals().any():
            return self.primitive(material, mesh.triangles, **attributes)
        return {"material": material, **self._compressed(mesh.triangles, attributes, self._precision)}

    def primitive(self, material: int, triangles: Array | None, **attributes: Array) -> dict[str, Any]:
        """Describe triangles or, if there are none, points."""
        primitive = {
            "attributes": {name: self._accessor(values, _VERTICES) for name, values in attributes.items()},
            "material": material,
            "mode": POINTS if triangles is None else TRIANGLES,
        }
        if triangles is not None:
            primitive["indices"] = self._accessor(_indices(triangles), _INDICES)
        return primitive

    def _compressed(self, triangles: Array, attributes: dict[str, Array], precision: float) -> dict[str, Any]:
        uvs, normals = attributes.get("TEXCOORD_0"), attributes.get("NORMAL")
        data = encoded(triangles, attributes["POSITION"], uvs, normals, precision)
        # Accessors describe what a reader gets, and the encoder has merged and rounded vertices.
        decoded = DracoPy.decode(data)
        found = {name: decoded.get_attribute_by_type(_DRACO_KINDS[name]) for name in attributes}
        ids = {name: each["unique_id"] for name, each in found.items()}
        self.use(DRACO, required=True)
        return {
            "attributes": {
                name: self._described(np.asarray(each["data"], np.float32)) for name, each in found.items()
            },
            "indices": self._described(_indices(decoded.faces)),
            "extensions": {DRACO: {"bufferView": self.view(data), "attributes": ids}},
        }

    def material(self, name: str, surface: dict[str, Any], lit: bool = False, **fields: Any) -> int:
        """Add a matte material. `surface` holds the base colour."""
        # By default glTF gives every surface a sheen, which looks like haze toward the sun.
        extension, settings = (SPECULAR, {"specularFactor": 0}) if lit else (UNLIT, {})
        self.use(extension)
        fields["extensions"] = {extension: settings}
        return self.add(
            "materials", name=name, pbrMetallicRoughness={"metallicFactor": 0, **surface}, **fields
        )

    def texture(self, name: str, picture: bytes, media_type: str) -> int:
        samplers = self.document.setdefault("samplers", [])
        if _SAMPLER not in samplers:
            samplers.append(_SAMPLER)
        source: dict[str, Any] = {
            "source": self.add("images", name=name, mimeType=media_type, bufferView=self.view(picture))
        }
        if media_type == "image/webp":
            self.use(WEBP, required=True)
            source = {"extensions": {WEBP: source}}
        return self.add("textures", name=name, sampler=samplers.index(_SAMPLER), **source)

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

    def view(self, data: bytes, target: int | None = None) -> int:
        start = self._binary.tell()
        require_fit(start + len(data))
        self._binary.write(data)
        self._binary.write(bytes(-len(data) % 4))
        use = {"target": target} if target else {}
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **use)

    def _accessor(self, values: Array, target: int | None = None) -> int:
        """Whole numbers on vertices stand for 0 to 1."""
        normalized = target == _VERTICES and values.dtype.kind == "u"
        return self._described(values, bufferView=self.view(values.tobytes(), target), normalized=normalized)

    def _described(self, values: Array, **fields: Any) -> int:
        return self.add(
            "accessors",
            componentType=_COMPONENTS[values.dtype.name],
            count=len(values),
            type=_TYPES[values.shape[1]],
            min=values.min(axis=0).tolist(),
            max=values.max(axis=0).tolist(),
            **fields,
        )


def _indices(triangles: Array) -> Array:
    kind = np.uint16 if triangles.max() < 0xFFFF else np.uint32  # The largest value is reserved.
    return triangles.astype(kind).reshape(-1, 1)


@contextmanager
def writing_glb(path: Path, precision: float | None = None) -> Iterator[Glb]:
    """The file appears when the block succeeds."""
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as binary:
        glb = Glb(binary, precision)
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
