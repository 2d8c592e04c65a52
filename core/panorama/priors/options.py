"""What tunes the priors."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PriorOptions:
    """The settings of `open_horizon`, `straighten` and `flatten`."""

    # Surfaces
    width: int = 512  # Surfaces are told apart at this size.
    softening: float = 0.03  # 1/m. Errors count relative to inverse depth, but not without limit far away.
    # Tangents by which a surface may lean back and forward, and still pass for upright.
    lean: tuple[float, float] = (0.15, 0.3)
    steepest: float = np.radians(70)  # Nearer the poles, level distance says little.
    crease: int = 4  # Pixels over which the network rounds one.
    stem_width: float = 14.0  # Degrees at most.
    stands_out: float = 1.3  # Times as near as what is on both sides of it.
    # Degrees of elevation. Ground that still rises between them is a true slope.
    hillside: tuple[int, int] = (1, 12)
    largest_room: float = 12.0  # m to most of what is at eye level. A wood may show no sky either.

    # The horizon
    below: float = np.radians(1.0)  # Where the horizon's distance is read.
    lower: float = np.radians(4.0)
    least_fall: float = 0.15  # Of level ground's, between those two.
    # Degrees from the horizon: surely the end of level land, and surely not.
    low_skyline: tuple[float, float] = (2.0, 4.0)
    farthest_share: int = 12  # Percent of the horizon.
    beyond: float = 0.01  # 1/m. Land as far as this is no skyline of what lies before it.
    max_excess: float = 0.12  # 1/m. What the network puts nearer than this is near.
    near_field: float = 0.4  # 1/m. The ground underfoot already fixes it.
    open: tuple[float, float] = (0.6, 0.9)  # Shares of sky overhead, from none of this to all.
    overshoot: float = 1.2  # Makes up for what the rounded subtraction leaves at the horizon itself.
    spread: float = 14.0  # Degrees along the horizon.
    doubt: float = 0.1  # The weight of the farthest part beside the readings nearby.

    # Straightening
    # Of the correction, along latitude, longitude and log inverse depth.
    nodes: tuple[int, int, int] = (13, 36, 13)
    # Rows and columns between two pixels that a law compares: 4° and 8°.
    down: tuple[int, int] = (6, 0)
    aside: tuple[int, int] = (0, 12)
    nearest_node: float = 1.0  # 1/m
    # Sines of the angles below the horizon between which a plain is judged.
    plain_seen: tuple[float, float] = (0.05, 0.3)
    rounds: int = 4
    # What a pixel's squared relative error counts under each law, beside the cost of bending the correction.
    ground_weight: float = 0.3
    furniture: float = 0.12  # Of its height. In a room, what lies so far above the floor is no floor.
    level_weight: float = 0.5
    plain_weight: float = 2.5
    overhang_weight: float = 2.0
    built_weight: float = 4.0
    stem_weight: float = 40.0  # It has few pixels.
    stiffness: tuple[float, float, float] = (3.0, 3.0, 1.0)  # Between neighbouring nodes.
    trust: float = 0.1  # In the network, at each node.

    # Planes
    ripple: float = 0.07  # Relative error in inverse depth below which relief is the network's own.
    askew: float = 0.3  # Radians by which a pixel may face away from its wall.
    least_area: float = 0.03  # Steradians of a plane: about a door at 8 m.
    most_walls: int = 16
    most_ceilings: int = 2
    support: float = 3.0  # Degrees. A plane holds this far beyond the pixels that show it.
    low: float = 0.15  # Sine of elevation.
    glazing_bar: int = 2  # Pixels to each side.
    # Of a window's rim, on its wall: outdoors, and in a room, whose ceiling and furniture cross every plane.
    framed: tuple[float, float] = (0.2, 0.5)
    sill: float = 0.4  # m. An opening that reaches nearer to the floor is a way through.


OPTIONS = PriorOptions()
