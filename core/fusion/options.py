"""The settings of stage II."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OpeningOptions:
    """How a sphere is bounded, cleared for the walk, and opened toward its neighbours."""

    kept_underfoot: float = 0.5  # Of the way to the join's middle. Here a photograph soon runs out of detail.
    kept_aside: float = 0.76  # Here it holds the view.
    kept_aloft: float = 0.3  # A high skyline needs a long way to come down to a low one.
    low: float = 0.1  # Of that way, above the eye.
    aside: tuple[float, float] = (2.0, 8.0)  # m from the axis
    farthest: float = 0.88  # Of the way to the join's middle: nothing of a rim comes nearer to it.
    rim_smoothing: float = 2.0  # Degrees of roll
    between: float = np.radians(3)  # Left on each side, where two openings would meet inside a turn.
    corridor: float = 0.9  # m to each side of the path that is clear down to the ground.
    headroom: float = 0.9  # m above the eye.
    verge: float = 2.5  # m from the path at which the ground has all its own relief again.
    overlap: float = np.radians(0.6)  # Kept past the rim, so that no crack opens beside a join.
    fringe_weight: float = 0.05  # Against land further in. A twig has none, and keeps its own colour.
    sinking: float = np.radians(12)  # Before the rim, a near piece sinks back into the land over this.
    wholly_ahead: float = 0.35  # Cosine of the angle from a link within which a captured stop is drawn in.
    in_front: float = 0.93  # Of the land's depth. What lies farther is all of a piece with the land.
    radii_apart: float = np.pi / 2  # The paper's spacing.
    cone: float = np.radians(60)  # Half of what the paper cuts away.
    glint: float = 5.0  # Degrees in radius. A smaller gap in a canopy or a roof is no open sky.
    roofed: float = 0.08  # With less open sky than this share of the upper half, a place has a roof.
    meeting: float = 0.5  # Sine of the angle to each side of their border over which two layouts mix.
    max_magnification: float = 4.0  # A thing that would look more enlarged from the path is in the way.
    true_size_magnification: float = 2.5  # The same in a world at its true size.
    shadow_width: int = 512  # Pixels round the panorama in which shadows are moved.
    shadow_reach: tuple[float, float] = (1.0, 2.0)  # Radii from an object: all shade is its own, and none.
    least_radius: float = 0.4  # m
    deepest_shade: float = 0.4  # Of the lit ground's sRGB level.


OPENING_OPTIONS = OpeningOptions()


@dataclass(frozen=True)
class FillOptions:
    """How a join is filled without weights."""

    scales: tuple[float, float] = (1.0, 4.0)  # Degrees. The blurs between the scales at which pictures mix.
    skyline_steps: int = 24  # Places across the gap at which the two skylines are compared.
    flattest: float = 0.12  # Of its height: as far as a skyline is lowered to meet another.
    outline_reach: float = 12.0  # Degrees within which one outline is drawn toward the other.
    floor_height: tuple[float, float] = (0.5, 1.1)  # m off the path's level between which the floor ends.
    floor_width: tuple[float, float] = (3.5, 5.5)  # m from the path. Farther out, the stations saw enough.
    floor_rim: float = 0.12  # Of the way across the gap, over which a sphere's ground turns into the floor.
    floor_texel: float = 3.6  # m for each radian of a pixel.


FILL_OPTIONS = FillOptions()


@dataclass(frozen=True)
class ComposingOptions:
    """How a join's middle is composed of pieces. Costs are in Lab, for a whole column one degree wide."""

    width: int = 512  # Of the panorama in which smeared land is found.
    enlarged: float = 1.8  # Times, seen from the middle, from which a sphere's land is smeared.
    own_ground: float = np.radians(17)  # Farther under its horizon, a station keeps its photograph.
    smoothing: float = 2.8  # Degrees
    verge: float = 0.5  # m beside the corridor over which pieces take over from the walked strip.
    mingled: float = 0.15  # Of the way to a station, within which the floor stays as it is.
    probe: int = 256  # Of the panorama in which pieces are chosen.
    turns: int = 64  # Of each photograph, that are tried.
    far: float = 10.0  # m. All that is farther counts as much alike.
    depth_cost: float = 15.0  # For each unit of log depth.
    sky_cost: float = 40.0
    seam_cost: float = 30.0
    stutter: float = 45.0  # Degrees by which two pieces of one photograph are turned apart, at least.
    glint: float = 2.0  # Degrees in radius. A smaller patch of sky is part of the picture of a crown.
    broad: float = 8.0  # Degrees. Colour that changes more slowly stays as it was.
    ragged: tuple[float, ...] = (0.6, 2.0)  # Degrees by which a seam wanders, at each scale.
    standing: tuple[float, float] = (0.12, 0.3)  # Of the eye's height, between which land leaves the floor.
    least_weight: float = 0.3  # Of the pieces, from which they lie over a sphere's land.
    before: float = 0.985  # Of its depth, at which they do.


COMPOSING_OPTIONS = ComposingOptions()


@dataclass(frozen=True)
class BlendOptions:
    """How a join's depth is blended to its rims."""

    neighbours: int = 10  # Of each point in the graph.
    graph_width: int = 256  # The displacement is smooth, so a coarser graph holds it.
    band: float = 2.5  # Degrees from the boundary that are solved again at full size.
    max_rescale: float = 20.0
    margin: float = np.radians(0.8)  # By which a filling block goes on behind each sphere.
    tuck: float = 0.01  # Share of its depth by which it lies behind there.
    trusted: float = 0.01  # In log depth. A rendered point that is farther from a rim is of another surface.
    max_relief: float = 0.5  # In log depth: how far the land may leave the straight way between rims.
    relief_per_metre: float = 0.05  # Of depth. Close to the path both rims say more than an estimate does.
    smoothing: float = 0.7  # Degrees. The land has nothing behind it, so it must not tear.


BLEND_OPTIONS = BlendOptions()
