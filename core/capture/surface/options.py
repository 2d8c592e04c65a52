"""Every number that tunes the fusing of depths is here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SurfaceOptions:
    """These are the settings of `fused_depth`. Costs are in the matching cost of one pixel."""

    width: int = 512  # At most. Which surface is right is decided for regions, and not for pixels.
    mesh_share: float = 0.75  # Of that width: the grid on which another station's surface is met.

    conflict: tuple[float, float] = 0.02, 0.15  # Log depth between two surfaces, from one to two.
    conflict_cost: float = 0.6  # Of contradicting a station that is sure.
    max_cost: float = 3.0
    foreign_cost: float = 0.02  # In a tie, a station's own depth is the finer.
    # Of the network's shape, which has no false tears but rounds corners: by the trust in the station's own.
    shape_costs: tuple[tuple[float, float], tuple[float, float]] = (0.03, 0.08), (-0.15, 0.03)
    tear_cost: float = 6.0

    # Bending the network's shape to what is sure
    unsure: float = 0.08  # Trust that measures nothing: that of a blank which contradicts no photograph.
    first_reach: float = 14.0  # Degrees
    # Wide to narrow: the reach in degrees, an outlier's nearness, and the weight of the round before.
    bending: tuple[tuple[float, float, float], ...] = (11, 0.3, 0.002), (4, 0.12, 0.02), (2, 0.06, 0.02)
    colour_stop: tuple[float, float] = 20.0, 0.1  # Levels that stop a correction, and the share that leaks.


OPTIONS = SurfaceOptions()
