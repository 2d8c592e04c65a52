"""The numbers of a level."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LevelOptions:
    """The settings by which a part's sheets become terrain, water and atlases."""

    tile: float = 4.0  # m along a terrain tile's side.
    cells: int = 64  # Of its heights, along that side. A power of two.
    underfoot: float = 1.7  # m. The finest tile has the texels of a photograph that looks down from there,
    finest: float = 512.0  # but no more than this in a metre, since all walkable land must keep up with it.
    spread: float = 3.0  # From the finest tile to the coarsest. Slopes of up to 55° then keep it within four.
    sharpest: float = 95.0  # The percentile of a tile's sheets' density that it keeps.
    weight: float = 1.5  # Of the terrain's errors. Near the path, each of its cells is many pixels wide.
    verge: float = 0.25  # m past the walkable land within which other land than the ground is terrain,
    above_floor: float = 0.45  # if it is within so many metres of the floor's height,
    gentle: float = 0.5  # and its normal's upward share is at least this.
    least_patch: float = 0.25  # m²
    folds: int = 2  # Surfaces that may overhang the floor,
    overhang: float = 0.06  # each by so many metres at least. What lies closer is a layer of it.
    steepest: float = 1.4  # Rise for each metre,
    cliff: float = 1.0  # to which steps of up to so many metres are cut down. They stay in their sheets.
    proud: float = 0.02  # m. What stands higher above the terrain's heights stays in its sheet.
    skirt: int = 2  # Cells by which the terrain goes on past its sheets, and a sheet under the terrain.
    fall: float = 0.03  # m by which its last cell dives under the next part's ground, which dips too.
    dip: float = 0.02  # Of its cells' size: how far a sheet lies under the terrain there.
    small_block: float = 0.12  # m along a rectangle of quads that rays meet as one.
    bend: float = 2.0  # Texels from cell to cell. Where a picture bends less, no ray is cast between them.

    dry_lane: float = 0.6  # m to each side of the path, which is ground whatever it looks like.
    least_water: float = 1.0  # m². Less is a puddle.
    filled: float = 35.0  # The percentile of its heights at which it lies. Depth makes a bowl of a pond.
    flat: float = 0.005  # m. If most of it lies so near one level, all land that goes on from it so is water,
    freeboard: float = 0.1  # unless that is within so many metres of the ground underfoot.
    ripple: float = 0.05  # Of the eye's height over the water. What lies higher is its bank.
    bed: float = 0.05  # Of its distance: how far the land lies behind the water, at least.
    bank: float = 4.0  # Cells from the shore over which it gets there.

    leaf_hues: tuple[float, float] = (55.0, 160.0)  # Degrees
    leaf_saturation: float = 0.2
    leaf_value: float = 40.0  # Grey levels. What is darker has no hue to speak of.
    leafy: float = 0.6  # Of an object: the least that is green in a plant.
    leaf_roughness: float = 0.04  # Of a pixel's brightness: by how much it differs from those round it.
    tallest_bush: float = 3.0  # m

    page: int = 8192  # Pixels along an atlas's side, at most.
    gutter: int = 4  # Pixels round each picture, for filtering and the first mipmaps.


OPTIONS = LevelOptions()
