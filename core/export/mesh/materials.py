"""The materials and textures that pieces wear."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ...types import Array
from ..gltf import Glb
from ..level.atlases import Piece, atlases
from ..request import Export
from ..sunlight import REFLECTED, glow
from ..triangles import Mesh
from .textures import encode_texture

ALPHA_CUTOFF = 0.45  # Under a half, so that half-open foliage does not vanish in the mipmaps.

Surface = tuple[int, Mesh]  # A material, and what wears it.


class Wardrobe:
    """It writes the pictures of some pieces, and then knows what each of them wears."""

    def __init__(self, glb: Glb, export: Export, levels: int) -> None:
        self._glb, self._export, self._levels = glb, export, levels
        self._worn: dict[Piece, tuple[int, Sequence[Mesh | None]]] = {}

    def share(self, name: str, pieces: Sequence[Piece]) -> None:
        """Put them on as few atlases as hold them."""
        for number, (picture, placed) in enumerate(atlases(pieces)):
            material = self._material(name + f"_{number + 1}" * (number > 0), picture)
            self._worn |= {piece: (material, levels) for piece, levels in placed.items()}

    def keep_apart(self, name: str, pieces: Iterable[Piece]) -> None:
        """Give each its own picture, as it is."""
        for piece in pieces:
            material = self._material(f"{name}_{piece.name}", piece.picture, extras={"sheet": piece.name})
            self._worn[piece] = material, piece.levels

    def _material(self, name: str, picture: Array, **fields: Any) -> int:
        texture = {"index": self._glb.texture(name, *encode_texture(picture, self._export.compress))}
        if picture.shape[2] == 4:
            fields |= {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF}
        surface: dict[str, Any] = {"baseColorTexture": texture}
        if self._export.lit:
            surface["baseColorFactor"] = REFLECTED
            fields |= {"emissiveTexture": texture, "emissiveFactor": glow(self._export)}
        return self._glb.material(name, surface, self._export.lit, doubleSided=True, **fields)

    def surfaces(self, pieces: Sequence[Piece]) -> list[list[Surface]]:
        """Return, for each level of detail, one surface of each material."""
        levels = []
        for level in range(self._levels):
            meshes = defaultdict(list)
            for material, own in map(self._worn.__getitem__, pieces):
                meshes[material] += filter(None, [own[level]])
            levels.append([(material, Mesh.join(own)) for material, own in meshes.items() if own])
        return levels
