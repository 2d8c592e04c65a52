"""The settings of refinement. Each is part of the key under which a refinement is stored."""

from dataclasses import dataclass
from math import radians


@dataclass(frozen=True)
class RefineOptions:
    """The settings of `refine_world`, in the order in which its steps use them."""

    # The loop. Shares are of the land in a camera's views.
    rays: int = 20  # Along a side of the views in which faults are looked for.
    few_enlarged: float = 0.05  # Where no camera sees more, nothing is left to mend.
    few_missing: float = 0.002
    least_gain: float = 0.25  # Of the faults. A round that mends less is the last.
    max_rounds: int = 4

    # The stretch
    rivals: float = 32.0  # m. A stretch that is farther off claims no land that a camera here comes near.
    shared: float = 5.0  # m within which the stops of one place hold one another's floors and walls.
    surroundings: float = (
        6.0  # m past its share of the land within which cameras count. Land does to twice that.
    )
    farthest: float = 60.0  # m from a station, beyond which a camera does not count.
    coarseness: float = 1.25  # Times as far apart as from the path that points may look from a camera.

    # Trajectories
    steps: int = 3  # Poses in a run.
    ahead: float = 0.7  # Spacings: to the far end of the join.
    pitches: tuple[float, float] = (-22.0, 5.0)  # Degrees, by turns: the ground, then what stands on it.
    panoramic_pitch: float = 30.0  # Degrees up or down, since a fan of views is a full turn already.
    wall_clearance: float = 0.8  # m
    object_clearance: float = 0.4  # m
    probes: int = 40  # Steps along a movement at which walls are looked for.
    pose_cell: tuple[float, ...] = (1.2, 1.2, 1.2, 30.0)  # m and degrees of pitch. One pose in it is enough.

    # Photographs of one place
    photograph_width: int = 1024  # Pixels. Photographs from metres apart agree on nothing finer.
    tone: float = 60.0  # Degrees. A difference that is broader than this is one of exposure.
    softness: float = 0.3  # Degrees over which a correction is blurred.
    photograph_tolerance: float = 0.15  # Of the distance. The next view shows a leaf just behind another.

    # Open land
    terrain_texel: float = 0.37  # Of the longest that `Sight` allows. A coarser one is halved.
    nearest: float = 1.6  # m. For a nearer camera it gets no finer.
    terrain_tone: float = 1.5  # Steps of the old grid, over which its colour is kept.
    tuck: float = 0.1  # Steps by which it then lies under the new.
    repainted: tuple[float, float] = (4.0, 8.0)  # m from a camera between which its views' share in it ends.
    resown: tuple[float, float] = (12.0, 0.6)  # m from a camera, and share of the way from it to the path.
    blurred_plant: float = 1.2  # Times the longest texel. A plant that a camera would see so goes.

    # ConsistView
    each_side: int = 2  # The paper's n.
    yaw_step: float = 72.0  # Its Δθ, in degrees: five views close the circle.
    fov: float = 90.0  # Degrees
    side_share: float = 1 / 4  # Of the panorama's width. A pixel is then about as large as a refined point.
    finest_views: int = 3072  # Pixels round a panorama.

    # What a station sees
    tolerance: float = 0.04  # Of the distance. A point this near to a rendered surface is that surface.
    lowest_backdrop: float = radians(-13)  # The ground's rim is never lower, so below it a gap is a hole.

    # Holes
    same_surface: float = 0.15  # In log depth.
    retreats: tuple[float, ...] = (1.0, 1.12, 1.3)  # Times as far, for a guess that a station sees through.
    highest_in_the_open: float = radians(-6)  # Above this, open land ends and the backdrop begins.
    voting_rows: int = 5  # Rows of a view that decide together.
    mostly: float = 0.6  # A gap is sky even where a trunk hides this much of it from the stations.

    # Enlarged land
    enlarged: float = 0.7  # Of the longest texel that `Sight` allows, since cameras go between the poses.
    speck: int = 5  # Cells. Narrower gaps in it are closed.
    overlap: int = 2  # Cells by which a sheet goes on under its finer piece.
    max_split: int = 10  # Rows that one row of texels may become.
    most_cells: int = 4_000_000  # Of a finer piece.
    held: float = 1.5  # Pixels of a photograph. Its station sees no change that is broader.

    # Pieces of the photographs. Angles are in degrees.
    piece: float = 24.0
    ragged: float = 2.0  # By which a piece's outline wavers.
    broad: float = 4.0  # Colour that changes more slowly stays the land's own.
    probe: int = 192  # Pixels round the panoramas on which pieces are compared.
    turns: int = 32
    tilts: tuple[int, ...] = (-6, 0, 6, 12)  # Rows of the probe by which a piece may come from higher up.
    depth_cost: float = 10.0  # In Lab, for each unit of log depth.
    unfit_cost: float = 60.0  # In Lab, for sky or an object in a piece.
    chance: float = 2.0  # In Lab. So much is added at random, or one piece would come back all round.
    least_painted: float = 0.03  # Of one view. A model is not run for less.
    panorama_sides: int = 4  # Views' widths in the panorama that an inpainter gets.

    # Patches
    tile: int = 16  # Cells a side. It divides a view's side.
    tear: float = 0.12  # In log depth between neighbouring pixels. More is an edge, which no patch may span.
    behind: float = 1.004  # Times as far, so that a patch's rim lies under the surface that it continues.


OPTIONS = RefineOptions()
