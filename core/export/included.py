"""The user's own objects: another GLB, whose scene joins the export's."""

import json
import struct
from pathlib import Path
from typing import Any

from ..errors import UserError
from .gltf import LIGHTS, Glb

# The fields that hold indices, and the lists that they point into.
_POINTS_INTO = {
    "accessors": ("attributes", "targets", "indices", "input", "output", "inverseBindMatrices"),
    "bufferViews": ("bufferView",),
    "cameras": ("camera",),
    "images": ("source",),
    "lights": ("light",),
    "materials": ("material",),
    "meshes": ("mesh",),
    "nodes": ("children", "joints", "skeleton", "node"),
    "samplers": ("sampler",),
    "skins": ("skin",),
    "textures": ("index",),
}
_LISTS = {field: kind for kind, fields in _POINTS_INTO.items() for field in fields}


def read_glb(path: Path) -> tuple[dict[str, Any], bytes]:
    """Return its document and its one buffer."""
    try:
        data = path.read_bytes()
        magic, version, total, size = struct.unpack_from("<4sIII", data)
        if (magic, version, total) != (b"glTF", 2, len(data)):
            raise ValueError("it is no whole GLB file")
        document = dict(json.loads(data[20 : 20 + size]))
        if any("uri" in each for kind in ("buffers", "images") for each in document.get(kind, ())):
            raise ValueError("it needs other files")
        if len(document.get("buffers", ())) > 1:
            raise ValueError("it has several buffers, as meshopt's compression makes")
    except (OSError, TypeError, ValueError, struct.error) as error:
        raise _unreadable(path, error) from error
    return document, data[28 + size :]


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} cannot be included: {error}.", "Export it from Blender as glTF Binary (.glb).")


def include(glb: Glb, path: Path) -> list[int]:
    """Add a file's scene, and return its nodes that draw a mesh."""
    document, binary = read_glb(path)
    try:
        return _merge(glb, document, binary)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise _unreadable(path, ValueError("it is damaged")) from error


def _merge(glb: Glb, document: dict[str, Any], binary: bytes) -> list[int]:
    lights = document.get("extensions", {}).get(LIGHTS, {}).get("lights", [])
    own_lights = glb.document.get("extensions", {}).get(LIGHTS, {}).get("lights", [])
    starts = {kind: len(glb.document.get(kind, ())) for kind in _POINTS_INTO} | {"lights": len(own_lights)}
    for view in document.pop("bufferViews", ()):
        index = glb.view(binary[view.get("byteOffset", 0) :][: view["byteLength"]], view.get("target"))
        glb.document["bufferViews"][index] |= {name: view[name] for name in view.keys() & {"byteStride"}}
    for kind in (*_POINTS_INTO, "animations"):
        for entry in document.get(kind, ()):
            glb.add(kind, **_shifted(entry, starts | {"samplers": 0} if kind == "animations" else starts))
    if lights:
        glb.document.setdefault("extensions", {})[LIGHTS] = {"lights": own_lights + lights}
    for extension in document.get("extensionsUsed", ()):
        glb.use(extension, extension in document.get("extensionsRequired", ()))
    scenes = document.get("scenes") or [{}]
    roots = [starts["nodes"] + index for index in scenes[document.get("scene", 0)].get("nodes", ())]
    glb.document["scenes"][0]["nodes"] += roots
    nodes = enumerate(glb.document["nodes"][starts["nodes"] :], starts["nodes"])
    return [
        index
        for index, node in nodes
        if "mesh" in node and glb.document["meshes"][node["mesh"]]["primitives"]
    ]


def _shifted(value: Any, starts: dict[str, int], start: int = 0) -> Any:
    """Move each index on by the length of its list. `start` is that of the value's own field."""
    if isinstance(value, list):
        return [_shifted(each, starts, start) for each in value]
    if not isinstance(value, dict):
        return value + start if start else value
    # Draco numbers its attributes itself, and extras are the user's.
    kept = {"extras", *["attributes"] * ("bufferView" in value)}
    return {
        field: each if field in kept else _shifted(each, starts, _start(field, starts, start))
        for field, each in value.items()
    }


def _start(field: str, starts: dict[str, int], outer: int) -> int:
    """Attributes, whose names are in capitals, point where the field round them does."""
    return starts[_LISTS[field]] if field in _LISTS else outer * field.isupper()
