"""Data for a `.blend`. Blender saves some buffers uncleared, with whatever of the user's lay there before."""

from pathlib import Path
from typing import Any

import bpy


def overwrite_path(owner: Any, field: str, path: str | bytes) -> None:
    """A path's whole buffer is saved, past the path's end."""
    blank = "_" * (owner.bl_rna.properties[field].length_max - 1)
    setattr(owner, field, blank if isinstance(path, str) else blank.encode())
    setattr(owner, field, path)


def _among_textures(path: str) -> str:
    return path and f"//textures/{Path(path).name}"


def clear_paths(packed_image: Any) -> None:
    overwrite_path(packed_image, "filepath_raw", _among_textures(packed_image.filepath_raw))
    for file in packed_image.packed_files:
        # The USD exporter writes a picture under the first path, and looks for it under the second.
        overwrite_path(file, "filepath", _among_textures(file.filepath or packed_image.filepath_raw))


def pack(image: Any) -> None:
    if image.is_dirty and image.filepath_raw.endswith(".jpg"):  # Blender packs changed pixels as a PNG.
        image.filepath_raw = image.filepath_raw.removesuffix("jpg") + "png"
    image.pack()
    clear_paths(image)


def new_mesh(name: str, vertices: Any, faces: Any) -> Any:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices, [], faces)
    # Blender 5.0 gives this eight bytes for each edge, and fills one.
    if selection := mesh.attributes.get(".select_edge"):
        mesh.attributes.remove(selection)
    return mesh
