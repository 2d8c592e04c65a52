"""Every number that tunes the fusing of depths is here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SurfaceOptions:
    """These are the settings of `fused_depth`. Costs are in the matching cost of one pixel."""

    width: int = 512  # At most. Which surface is right is decided for regions, and not for pixels.
    mesh_share: float = 0.75  # Of that width: the grid on which another station's surface is met.
    outdoors: float = 0.05  # The share of a panorama that is sky, from which there is no ceiling.

    conflict: tuple[float, float] = 0.02, 0.15  # Log depth between two surfaces, from one to two.
    conflict_cost: float = 1.5  # Of contradicting a station that is sure.
    resolved: float = 0.6  # Of its pixels to one of ours, from which a witness counts in full.
    glimpsed: float = 0.15  # What it counts at least.
    mismatch: tuple[float, float] = 0.7, 0.5  # Of another pattern, or of another colour.
    unseen: tuple[float, float] = 0.35, 0.3  # The cost of a point that no other station sees, and its weight.
    max_cost: float = 3.0
    foreign_cost: float = 0.02  # In a tie, a station's own depth is the finer.
    # Of the network's shape, which has no false tears but rounds corners: by the trust in the station's own.
    shape_costs: tuple[tuple[float, float], tuple[float, float]] = (0.03, 0.08), (-0.2, 0.06)
    tear_cost: float = 5.0

    # Mending
    small_tear: tuple[float, float] = 0.025, 0.4  # In nearness. A greater one is a doorway or an outline.
    network_edge: float = 0.06  # A step in the network's nearness that vouches for a tear.
    mending_reach: float = 3.0  # Degrees
    speck: float = 12.0  # Square degrees
    speck_tear: float = 0.06  # In nearness.
    standing: float = 0.6  # The trust with which a speck stays.

    # Bending the network's shape to what is sure
    unsure: float = 0.08  # Trust that measures nothing: that of a blank which contradicts no photograph.
    first_reach: float = 14.0  # Degrees
    # Wide to narrow: the reach in degrees, an outlier's nearness, and the weight of the round before.
    bending: tuple[tuple[float, float, float], ...] = (11, 0.3, 0.002), (4, 0.12, 0.02), (2, 0.06, 0.02)
    colour_stop: tuple[float, float] = 20.0, 0.1  # Levels that stop a correction, and the share that leaks.


@dataclass(frozen=True)
class LayoutOptions:
    """These are the settings of `room_layout`. Costs are for one column, in which a clear line is worth 1."""

    feet: tuple[float, float] = 5.0, 80.0  # Degrees below the horizon at which a wall may stand.
    ceilings: tuple[float, float, int] = 0.2, 2.0, 70  # The range and count of heights, in the camera's.
    line_window: int = 13  # Rows whose texture a line must stand out from,
    texture_times: float = 2.5  # by so many times.
    half_clear: float = 2.0  # Levels for each pixel.
    compared_below: float = 10.0  # Degrees. Higher up, a wall may have ended.
    photometric: float = 8.0  # Times the column's mean matching cost.
    step_cost: float = 0.3  # For each row by which a foot moves, but the first,
    jump_cost: float = 2.5  # and at most.
    least_columns: int = 9  # Over which a line is judged.
    nearer_top: float = 0.5  # Of two lines overhead, the nearest counts so much more than the farthest.
    before: float = 1.15  # Times as near as what its door shows, from which a wall is a lintel.
    highest_door: float = 0.85  # Of the ceiling's height, both from the camera.

    sure: tuple[float, float] = 0.5, 0.7  # The clarity of a wall's lines, from doubtful to sure.
    measured: tuple[float, float] = 0.7, 0.3  # The trust in a depth, from standing to giving way.
    doubt_cost: float = 0.15  # In the matching cost of one pixel.
    sure_bonus: float = 0.45  # What a door shows has the cost of a mismatch, since no neighbour sees it.
    trust: float = 0.4
    same: float = 0.08  # Log depth within which a fitted depth is that wall.

    same_colour: float = 6.0  # Levels
    skyline: float = 1.0  # Degrees within which its colour must change.
    false_skyline: float = 0.15  # The share of it that may lack that.
    paint: tuple[int, int] = 60, 245  # Levels. A sky of one colour is darker, or burnt out.
    walled: float = (
        0.4  # The median clarity of a room's walls. That of 39 real places outdoors was under 0.21.
    )


@dataclass(frozen=True)
class StandingOptions:
    """These are the settings of `stood_up`. Costs are from 0 to 1."""

    width: int = 512  # At most.
    widest: float = 30.0  # Degrees
    least: float = 12.0  # Square degrees
    prominent: float = 0.15  # In log depth.
    foot: float = 3.0  # Degrees below it.
    factors: tuple[float, float, int] = (
        0.8,
        1.25,
        15,
    )  # On the depth that its foot gives: their range and count.
    unlike: float = 50.0  # Levels
    hidden: float = 1.3  # Times as far as what another station sees.
    unseen: float = 0.6
    contradicted: float = 0.7  # The cost of lying flat, from which a thing does not,
    better: float = 0.9  # if standing costs less than this share of it.


OPTIONS = SurfaceOptions()
STANDING_OPTIONS = StandingOptions()
LAYOUT_OPTIONS = LayoutOptions()
