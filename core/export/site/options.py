"""Every number that tunes the welding of a site is here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WeldOptions:
    """Lengths are in cells, which grow with the distance from the nearest station."""

    cell: float = 0.016  # Radians, as that station sees it.
    nearest: float = 1.0  # m. Nearer cells are no smaller.
    sample: float = 0.012  # Radians between the samples of a sheet.
    most_repeats: int = 32  # Of one sample along a slant.
    longest_stride: int = 6  # Cells of a sheet between two samples.
    margin: float = 8.0  # Round a part, in which its neighbours' samples count. Both then find one seam.
    probes: int = 2000  # Points of each part, by which the neighbours are found.

    # The signed distance
    witnesses: int = 6  # The stations nearest to a point.
    truncation: float = 3.0
    hidden: tuple[float, float] = -4 / 3, -2 / 3  # Truncations behind its surface, over which a view ends.
    grazing: float = 0.06  # The least cosine by which a distance along a ray is shortened.
    one_surface: float = 0.03  # In log depth. Across a greater step, depth is not interpolated.
    sheets_weight: float = 0.02  # Beside the nearest station's. The sheets decide what no photograph shows.
    decided: float = 0.25  # The photographs' weight from which the sheets have none.
    round_changes: float = 0.025  # Radians round a change of the user's, in which no photograph counts.
    neighbours: int = 4  # Samples whose planes are averaged.

    # Trimming
    on_sheets: float = 1.5  # From a sample, within which surface stays.
    bridged: float = 6.0  # Within which it stays if it is seen, or if it closes a hole.
    overlap: float = 0.7  # A patch that is within this of the nearest has the same claim.
    crumb: int = 40  # Triangles. A loose piece with fewer goes,
    scrap: int = 800  # and so does one with fewer than this that hangs in the sky.
    skyline: float = 2.5  # Degrees from the sky, within which alpha draws the outline.

    # Triangles and texels
    kept_share: float = 0.2  # Of the triangles, unless a budget is given.
    held_by_border: float = 1.35  # Triangles for each edge that does not lie between two.
    usual_budget: int = 20_000  # With less for each part, the cells grow.
    flattening: tuple[float, float] = 0.25, 0.02  # The space of `flattened`: its scale, and its knee in m.
    weighed_width: int = 1024  # Photographs are weighed at this detail, and read at their own.
    gutter: int = 2  # Texels of that detail.

    # Colour
    blend_cost: float = 0.15  # A view that costs so much more weighs 1/e as much.
    agreement: float = 0.05  # So does one whose depth is so far off, in log depth.
    shown: tuple[float, float] = 0.15, 0.08  # So far off, it shows none of a point, and all of it.
    behind: tuple[float, float] = -0.7, -0.3  # Cosines to a station: from a wall's other side, to its own.
    faint: float = 0.03  # A smaller share of a texel is left out.


OPTIONS = WeldOptions()
