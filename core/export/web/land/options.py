"""The numbers by which a page keeps only what is near in detail."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LandOptions:
    """A part is fine while the visitor is near its walkable land, and coarse otherwise."""

    near: float = 18.0  # m
    coarse_share: float = 1 / 16  # Of its triangles.
    faint_share: float = 1 / 40  # From `horizon` on, with the same picture.
    fine_parts: float = 4.5  # Parts' full budgets: the most triangles that are fine at once.
    steps: tuple[float, ...] = (1 / 4, 1)  # Of `near`. Between them, a coarse picture is of one scale.
    block: float = 16.0  # m along the side of a square of terrain with one picture, and of the collider.
    pixel: float = 0.001  # Radians: one of a large screen. No texel that is smaller needs decoding.
    horizon: float = 100.0  # m from a part, within which its hills look as large as from its station.
    rough_halvings: int = 2  # Of the coarse pictures that the first frame has. Their sharp ones follow it.
    precision: float = 0.001  # m to which vertices are rounded.


OPTIONS = LandOptions()
