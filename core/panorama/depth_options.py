"""What tunes the depth of a panorama."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DepthOptions:
    """The settings of `estimate_depth`, but for its priors."""

    # The views
    view_size: int = 384
    well_seen: float = np.radians(36)  # The elevation up to which the level views suffice.
    low: float = np.radians(-15)  # Below this elevation the downward views suffice.
    specks: float = 2e-4  # A share of land above that which is only birds, or faults of the mask.
    headroom: float = 0.08  # Of a view: the sky that the network sees above its highest land, at least.
    # Upright views in three rings, not an icosahedron: networks expect a level horizon, and most of what
    # matters lies near it. Each ring is (views, pitch, field of view).
    rings: tuple[tuple[int, float, float], ...] = ((8, 0.0, 90.0), (5, -45.0, 100.0), (3, 60.0, 110.0))

    # Their alignment
    grid: int = 3  # Nodes a side. More lets the priors flatten real relief.
    sample_width: int = 160  # The panorama on which the views are compared.
    rounds: int = 8
    softening: float = 0.05  # 1/m. Errors count relative to inverse depth, but not without limit far away.
    outlier: float = 0.12  # Relative error at which a sample counts half.
    smoothness: float = 40.0
    ground_weight: float = 1.0
    surely_ground: float = 0.6  # Sine of the angle below the horizon.
    sky_weight: float = 0.2
    open_sky: float = 2.0  # Samples from any land. In a smaller gap the network sees the crown, not the sky.
    land_weight: float = 0.5  # Under a skyline of 45°. Under a low one, land may well be very far.
    tallest: float = 45.0  # m above the eye: high trees and houses.
    skyline_blur: float = 14.0  # Degrees
    aligned_width: int = 1024  # The network resolves no more.

    # In a room
    room_rounds: int = 10
    relief: float = 0.6  # How far views are compared by their relief, and not by their whole depth.
    furniture: float = 0.06  # The pull of the floor on what lies above it, beside that on what lies below.
    lying: tuple[float, float] = (0.15, 0.5)  # Of a floor's fall in a column: surely upright, and surely not.
    underfoot: float = np.radians(-68)  # Below this elevation there is floor.

    # Edges, stems and twigs
    softness: float = 1.4  # Degrees to each side of an edge over which the network blurs it.
    strides: int = 7  # In which a pixel crosses that span.
    # Change of inverse depth in a degree, as a share of it, beyond that of the surface around.
    steep: float = 0.07
    grazing: float = 0.12  # The same for a level surface, at most.
    ripple: float = 0.003  # 1/m in a degree: the network's noise far away.
    min_step: float = 0.1  # Share of the nearer inverse depth. A smaller step is relief, and stays soft.
    doubt: float = 15.0  # Levels. Colour must differ by about this much to overrule the network.
    grain: float = 0.2  # Degrees
    # Degrees of elevation between which the level views show a stem well.
    stem_seen: tuple[int, int] = (27, 7)
    stem_tall: float = 8.0  # Degrees above those.
    stem_lost: float = 3.0  # Degrees of sky or of changing colour that end it.
    stem_change: float = 45.0  # Levels
    lace: float = 0.15  # The share of sky round a twig.
    crown: float = 4.0  # Degrees within which a twig finds the tree that it belongs to.
    scant: float = 0.0015  # 1/m. A lower mean of the land within that reach is no tree.


OPTIONS = DepthOptions()
