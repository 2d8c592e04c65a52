"""The settings of refinement. Each is part of the key under which a refinement is stored."""

from dataclasses import dataclass
from math import radians


@dataclass(frozen=True)
class RefineOptions:
    """The settings of `refine_world`, in the order in which its steps use them."""

    max_rounds: int = 4
    few_holes: float = 0.002  # Of the frames' pixels. A round that closes fewer is the last.

    # The stretch
    rivals: float = 32.0  # m. A stretch that is farther off claims no land that a camera here comes near.
    shared: float = 5.0  # m within which the stops of one place hold one another's floors and walls.
    surroundings: float = 3.0  # m of the neighbouring parts that are rendered too.

    # Trajectories
    steps: int = 3  # Poses in a run.
    ahead: float = 0.7  # Spacings: to the far end of the join.
    pitches: tuple[float, float] = (-22.0, 5.0)  # Degrees, by turns: the ground, then what stands on it.
    panoramic_pitch: float = 30.0  # Degrees up or down, since a fan of views is a full turn already.
    wall_clearance: float = 0.8  # m
    object_clearance: float = 0.4  # m
    probes: int = 40  # Steps along a movement at which walls are looked for.
    pose_cell: tuple[float, ...] = (1.2, 1.2, 1.2, 30.0)  # m and degrees of pitch. One pose in it is enough.

    # Loosening. Each pair is the span over which the land comes free.
    wider: float = 1.3  # Times as far at most. Any more, and façades and peaks look bent from the path.
    from_joins: tuple[float, float] = (1.5, 15.0)  # Degrees
    round_the_horizon: float = 35.0  # Degrees of bearing, alike at every height to keep upright lines so.
    upright: tuple[float, float] = (-10.0, 50.0)  # Degrees of elevation at which a join's bearings count.
    from_path: tuple[float, float] = (1.0, 2.5)  # m
    from_objects: tuple[float, float] = (0.2, 2.0)  # m, seen from above.
    freedom_width: int = 256  # Pixels round the panorama on which the distance from joins is measured.
    plan_cell: float = 0.2  # m, of the plan on which those from the path and the objects are.
    plan_reach: float = 24.0  # m from the station to that plan's edge.

    # Subdivision
    max_split: int = 3  # Rows that one row may become.
    max_growth: float = 2.5  # Times the sheet's size.
    cell_stride: int = 4  # Cells between those that are measured.
    cell_run: int = 9  # Measured cells. A row is split for a run this long, not for one cell on an outline.
    most_points: float = 1.28  # Times as many as were generated, which leaves a little for patches.
    coarsenesses: tuple[float, float, int] = (1.2, 4.0, 15)  # The finest, the coarsest, and how many to try.

    # Photographs of one place
    photograph_width: int = 1024  # Pixels. Photographs from metres apart agree on nothing finer.
    tone: float = 60.0  # Degrees. A difference that is broader than this is one of exposure.
    softness: float = 0.3  # Degrees over which a correction is blurred.
    photograph_tolerance: float = 0.15  # Of the distance. The next view shows a leaf just behind another.

    # ConsistView
    each_side: int = 2  # The paper's n.
    yaw_step: float = 72.0  # Its Δθ, in degrees: five views close the circle.
    fov: float = 90.0  # Degrees
    side_share: float = 3 / 16  # Of the panorama's width. A pixel is then about as large as a refined point.
    finest_views: int = 4096  # Pixels round a panorama.

    # What a station sees
    tolerance: float = 0.04  # Of the distance. A point this near to a rendered surface is that surface.
    lowest_backdrop: float = radians(-13)  # The ground's rim is never lower, so below it a gap is a hole.
    own_width: int = 512  # Pixels round the map of where a station sees its own sphere.
    speck: int = 7  # Panorama pixels
    pixel_spread: float = 0.7  # Panorama pixels over which a render mixes colours.

    # Holes
    same_surface: float = 0.15  # In log depth.
    retreats: tuple[float, ...] = (1.0, 1.12, 1.3)  # Times as far, for a guess that a station sees through.
    highest_in_the_open: float = radians(-6)  # Above this, open land ends and the backdrop begins.
    voting_rows: int = 5  # Rows of a view that decide together.
    mostly: float = (
        0.6  # A gap is sky, not a hole, even where a trunk hides this much of it from the stations.
    )
    large_hole: float = 0.03  # Of one view. Without an inpainter, a larger hole becomes a blur.
    panorama_sides: int = 4  # Views' widths in the panorama that an inpainter gets.

    # Patches
    tile: int = 16  # Cells a side. It divides a view's side.
    tear: float = 0.12  # In log depth between neighbouring pixels. More is an edge, which no patch may span.
    behind: float = 1.004  # Times as far, so that a patch's rim lies under the surface that it continues.

    # Fitting colours
    reach: float = 8.0  # m from a camera. Farther off, its pixels are coarser than the sheets.
    farther: float = 1.6  # A view from this many times as far as the nearest camera is left out.
    sharpness: int = 8  # Weights fall with this power of distance. An even mean of the views would blur.
    inertia: float = 0.01  # The weight of the present colour, against 1 for the nearest view.
    contradiction: float = 40.0  # Levels by which every view must differ from a point for it to be removed.


OPTIONS = RefineOptions()
