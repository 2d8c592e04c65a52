"""Every number that tunes merging is here."""

from dataclasses import dataclass

from ...geometry.colour import TONE_RANGE


@dataclass(frozen=True)
class MergingOptions:
    """These are the settings of `find_consensus`, `penalties` and `owned`. Margins are in log depth."""

    top_rank: int = 5
    rank_bonus: float = 0.03  # In log distance, for each rank.
    rivals_each: int = 3  # Stations of each rank.
    visited: int = 5  # More that it contests with, because it sees their surroundings.
    visiting_width: int = 128  # Pixels round the depth by which it finds those.
    partners: int = 4  # The source views of stereo.
    partners_apart: tuple[float, float] = 0.3, 0.25  # m, and a share of their distance from the stop.

    # A view's cost is a log distance: 0.69 is as bad as twice as far.
    square_on: float = 2.5  # Tangent of the angle of incidence up to which a surface is seen well enough.
    max_grazing_cost: float = 0.8
    cost_smoothing: float = 0.8  # Degrees
    underfoot: tuple[float, float] = -55, -70  # Degrees. Lower lie the rig's shadow and the lenses' seam.
    underfoot_cost: float = 0.7
    guessed_cost: float = 0.7  # A sharp picture at the wrong depth is worse than a soft one.
    enough_trust: float = 0.5
    invented_cost: float = 2.0  # Of what was painted in: a real view under seven times as far is better.
    passing_cost: float = 3.0  # Even paint is better than half of a passer-by.

    # Consensus
    width: int = 512  # Corrections are smooth.
    gain_width: int = 256
    search: float = 0.16  # Each way along a ray. Surfaces that lie farther apart are not one.
    on_surface: float = 0.02
    min_trust: float = 0.15  # The weight of a depth that no match vouches for.
    depth_smoothing: float = 1.2  # Degrees
    tone_smoothing: float = 4.0  # Degrees
    depth_band: float = 0.25  # A correction spreads no farther than this across an edge.
    odd_tone: float = 0.6  # In log light, beside two pictures' overall ratio. More is not exposure.
    clipped: int = 250
    light: tuple[float, float] = TONE_RANGE

    # Carving
    carving_slack: float = 0.7  # Degrees by which a thing may be misplaced and still be the same thing.
    afloat: float = 0.08  # So far before what another station sees, a point is in its free space;
    allowed: float = 0.02  # it slides until it is within this.
    witnesses: int = 2  # One against one, either depth may be the wrong one.
    sure_trust: float = 0.7  # With this, a depth stands whatever the others say.
    lowest: float = 0.8  # m above the camera. Lower down, a thing would be slid flat onto what is behind it.
    slide: tuple[float, int] = 0.05, 60  # The length and count of its steps: out to twenty times as far.

    # Passers-by
    through: float = 0.15  # Another station must see so far past a point.
    passing_slack: float = 1.0  # Degrees by which a thing may be misplaced and still be the same thing.
    same_tone: float = 0.25
    gone: float = 0.25  # Of a box. The rest may be background, which all agree on.
    passing_margin: float = 1.5  # Degrees, for hair, bags and shade.

    # Blending
    blend_cost: float = 0.3  # A view that costs so much more weighs 1/e as much.
    blended_within: tuple[float, float] = 0.08, 0.03  # From the other's surface: not at all, and in full.

    # Ownership
    overlap: float = 1.2  # Degrees by which a patch goes on past its border, so that no crack opens.
    # How far behind a better view's surface a point is still that surface: at their border, and at most.
    same_surface: tuple[float, float] = 0.008, 0.08
    with_lead: float = 0.5  # In between, it grows by this share of the other's lead in cost.
    same_as_fill: float = 0.04  # A fill is there to lie behind things.
    one_fill: float = 0.15
    fill_left_to: float = 0.7  # A station that is within this share of the distance makes a fill alone.
    in_the_air: float = 0.15  # So far before another's surface, a point is not that surface misplaced.
    tucked: float = 0.004  # So far behind the next patch lies an overlap.
    object_front: float = 0.1  # Another view of an object may stand so far before it.
    scrap: float = 60.0  # Square degrees. A smaller piece that hangs in the sky is not lifted.
    threshold: float = 1.0  # m past the last station. The ground under it is better seen from those before.


@dataclass(frozen=True)
class MovableOptions:
    """These are the settings of `find_movable`, which are apart so that tuning the rest runs no network."""

    classes: tuple[str, ...] = "person", "dog", "cat", "horse", "bicycle", "motorcycle", "car", "bus", "truck"
    width: int = 1536  # Pixels round. A person 10 m away is 40 high.
    band: tuple[int, int] = 20, -55  # Degrees of latitude.
    wrap: int = 25  # Degrees by which the band goes on past the seam.


OPTIONS = MergingOptions()
MOVABLE_OPTIONS = MovableOptions()
