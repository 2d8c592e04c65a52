"""Every number that tunes the poses and their triangulated points is here."""

from dataclasses import dataclass

from ..matching.options import DEGREE


@dataclass(frozen=True)
class PoseOptions:
    """These are the settings of `upright_lines`, `reconstruct`, `anchored_poses` and `seen_points`."""

    nearest: int = 6  # Stations that each is matched with, once they are roughly placed.
    overlap: int = 3  # Steps from a station within which others help to find its ground.
    matches_each: int = 300  # Of a pair, for the adjustment. More would cost memory and change nothing.
    min_shared: tuple[int, int] = 5, 40  # Tracks that carry the scale on: against the ground, and beside it.
    rough_depth: float = 0.2  # Before the adjustment, two pairs' depths of one track differ by less.
    max_rotation_error: float = 2 * DEGREE  # Of a pair, beside the chain of the best between its ends,
    max_direction_error: float = 10 * DEGREE  # and of its baseline.
    rotation_drift: float = 0.1 * DEGREE  # For each photograph of the chain,
    position_drift: float = 0.03  # and for each metre.
    min_extent: float = 0.25  # m across a site. Users are told 0.3, and the scale may be a tenth out.

    # The order of a site's stops
    witnesses: int = 3  # Matches to each side of a way, that show it free. Fewer may be wrong.
    unseen_side: float = 2.0  # Baselines that a wall is taken to reach on a side with none.
    widest_wall: float = 1.0  # m that could stand unseen across a way which is taken as free.
    detour: float = 1.03  # A given order stays if its tour is within this factor of ours,
    turning_back: float = -0.5  # or if a turn with less than this cosine
    turns_back: float = 0.2  # comes at no more than this share of its stops.

    # Bundle adjustment. The Cauchy loss has a scale in sigmas for each iteration, first wide to close a loop.
    loss_scales: tuple[float, ...] = (64, 16, 4, 2, 1, 0.5, 0.5, 0.5, 0.5, 0.5)
    length_error: float = 0.03  # Of a chained step. It holds those that few tracks or none tie to the rest.
    tracks_at_once: int = 4000
    damping: float = 1e-7  # The gauge, such as the scale, stays as it is.

    # Level
    view_aspect: float = 1.3  # The height over the width of the views in which lines are sought.
    max_lean: float = 25 * DEGREE  # From the camera's own up. Lines that lean more are not kept.
    lines_each: int = 300
    lines_in_all: int = 1500
    end_error: float = 0.04 * DEGREE  # Of a line's ends.
    scatters: tuple[float, ...] = (0.2, 1.0, 3.0)  # Degrees by which upright things lean, in walls and woods.
    upright_shares: tuple[float, ...] = (0.05, 0.35)  # Of the lines. Any of these may hold, with any scatter.
    pieces: float = 2.0  # Lines that one upright thing gives in one photograph, and which all lean with it.
    covisible: int = 4  # Photographs in a row that show the same things.
    min_bias: float = 0.4 * DEGREE  # What stays when a camera levels itself, or says how it was tilted.
    shared_lean: float = 0.25  # Of the cameras' scatter.
    tails: int = 4  # Degrees of freedom of Student's t: a camera may lean far more than its like.
    slopes: tuple[float, float] = 0.3 * DEGREE, 4.0 * DEGREE  # Ground is level or a slope, as often as not.
    search: float = 15 * DEGREE
    grid: int = 41

    # Scale
    ground_error: float = 0.1  # Of its distance: a point that is known less well says nothing of the ground.
    below: float = 0.12  # A point may be ground if its drop is at least this share of its distance in plan,
    well_below: float = 0.25  # and says how the ground slopes from this.
    beside: float = 0.35  # Drops from the path at which a point counts less: people do not walk on tables.
    around: float = 1.5  # The same, from the station.
    roughness: float = 0.03  # Of the drop.
    min_support: float = 0.35  # The ground is the lowest level with this share of the support of the best.
    min_ground_points: int = 8  # Fewer give no plane.
    sure_height: float = 3.0  # The weight of points from which a station's own height is believed,
    height_range: float = 1.25  # within this factor of the usual one.
    height_error: float = 0.15  # Of the camera's height: few measure it, and a pole is not at eye level.
    min_fixes: int = 4  # Of GPS. Fewer cannot show whether they have the walk's shape.
    min_gps_noise: float = 0.5  # m. Fixes seconds apart err together, which their scatter does not show.
    gps_noise_margin: float = 2.0  # For the same reason.
    max_gps_error: float = 0.1  # The standard error of the scale that GPS gives.
    max_gps_factor: float = 3.0  # No camera is carried this much higher or lower than was said.

    # Earlier poses stay, within these. The new level's own standard error decides between its two bounds.
    same_level: tuple[float, float] = 0.25 * DEGREE, 1.0 * DEGREE
    same_scale: float = 0.04
    same_rotation: float = 0.1 * DEGREE  # Half a pixel of depth.
    same_position: float = 0.015  # Of the usual baseline.
    painted_level: float = 3.0 * DEGREE  # These two hold where the user has painted.
    painted_rotation: float = 0.5 * DEGREE

    # Points
    same_depth: float = 0.1  # Two pairs' depths of one track differ by less, beside their errors.
    support: tuple[int, int, float] = 8, 2, 0.2  # Of a point's nearest 8 rays, 2 are within 20% of its depth.


OPTIONS = PoseOptions()
