"""Every number that tunes multi-view stereo is here."""

from dataclasses import dataclass

Ramp = tuple[float, float]  # The values at which something counts not at all, and in full.
Rounds = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class StereoOptions:
    """These are the settings of `correction`. Costs are in the matching cost of one pixel."""

    width: int = 1024  # At most. Poses and stitching are good to about half a pixel of it.
    min_baseline: float = 0.05  # m
    softening: float = 0.03  # 1/m, in nearness. Beyond about 30 m, parallax no longer tells ratios of depth.
    nearest: float = 0.2  # m
    farthest: float = 400.0  # m
    smooth: float = 0.025  # In nearness. Resizing must not change a pixel by more.
    match_weight: float = 0.5  # Of a coarse pixel, beside a triangulated point.
    half_trusted: float = 0.1  # 1/pixel²: the mean weight of the measurements around.
    trust_reach: float = 2.0  # Degrees over which a depth is judged.
    borne_out: Ramp = 0.6, 0.15  # The mean photometric cost there.
    blank_trust: float = 0.095  # Of a depth that is borne out, though nothing measures it.
    least_trust: float = 0.015

    # The grid of corrections by sparse points
    grid: tuple[int, int] = 36, 72  # Rows and columns
    grid_layer: float = 0.2  # In nearness.
    # From wide to narrow: the reach in cells, and the residual beyond which a measurement is an outlier.
    grid_rounds: Rounds = (10.0, 1.0), (5.0, 0.4), (2.5, 0.2), (1.5, 0.12), (0.9, 0.08)
    lenient: float = 3.0  # Times that residual, in the first try.
    grid_prior: float = 0.5  # The estimate weighs as much as so many measurements, for each cell of reach.
    climb: float = 0.25  # m. A camera in the hand rises and falls by less.
    trodden: float = 0.4  # m to each side of the way between two stations.
    above: float = 1.15  # Times as near as the estimate, from which that way shows it to be wrong.

    # The photometric cost
    soft: float = 0.45  # Pixels of blur, so that neither aliasing nor where a sample falls decides a match.
    sharpness: float = 0.7  # Pixels of blur that a picture then has in all.
    coarsest: float = 4.0  # Times by which the pixels of two views are made up to differ, at most.
    window: float = 1.1  # Pixels: the deviation of the Gaussian window within which patterns are compared.
    noise: float = 1.5  # Levels. Fainter texture counts as none.
    unrelated: float = 0.8  # Patterns more dissimilar than this are simply different.
    hue: Ramp = 5.0, 25.0  # Levels by which colours differ.
    hue_share: float = 0.3  # Of the cost. Colour tells blank things apart, and needs no window.
    neutral: tuple[float, float] = 0.45, 0.05  # The cost of a depth that no view can judge, and its weight.
    max_cost: float = 0.8  # Or what no view sees would go to the luckiest depth.
    dissent: float = 1.6  # A view's weight falls with its cost, to none at this. It may see a passer-by.
    occlusion: float = 0.1  # Share of the distance by which something must lie before a point to hide it.
    occluded_weight: float = 0.1  # Not none, because the estimate of what hides it may be wrong.
    tones: tuple[float, float, int] = 0.02, 0.98, 9  # The range and count of quantiles that even exposure.

    # Semi-global matching. Disparities behind and before the estimate, at the smaller size and the larger.
    sweeping: tuple[tuple[int, int], ...] = (10, 16), (18, 26)  # At a quarter and at half of the width.
    matching: tuple[tuple[int, int], ...] = (6, 8), (4, 4)  # At half and in full.
    cost_unit: int = 250  # Whole numbers to a cost of 1.
    run_up: int = 24  # Columns in which a path gathers its history before it crosses the seam.
    p1: float = 0.35  # The cost of differing from the next pixel by one disparity,
    p2: float = 4.0  # and by more.
    p2_edge: float = 12.0  # Levels between two pixels that halve P2,
    p2_cliff: float = 4.0  # and disparities between them in the estimate that do.
    prior: tuple[float, int] = 0.06, 4  # The cost of leaving the estimate, and the disparities of its rise.
    peak: int = 2  # Disparities beyond which a depth is another match.
    uniqueness: Ramp = 0.1, 0.8  # The lead over the second best match.
    fits: Ramp = 0.6, 0.3  # The cost of a match.
    texture: Ramp = 0.3, 1.5  # Levels², from a camera's noise to a surface's texture.
    sharp: float = 0.1  # A rise in cost, at the edge of the peak, that pins the depth.

    # The choice among proposals
    tear: float = 0.06  # A step in nearness that is an outline. A greater one costs no more.
    tear_grades: int = 32  # Whole numbers to a tear.
    tear_cost: float = 2.0
    outline: float = 12.0  # Levels between two pixels that make an outline,
    at_outline: float = 0.15  # and the share of its cost that a tear has on the clearest.
    known_step: float = 0.1  # A step in the first proposal's nearness that halves the cost of a tear there.
    switch_cost: float = 0.5  # Of changing from one proposal to another, even where they meet.
    # What it costs to take a coarse match, if the mean confidence within so many pixels is under so much.
    unsure_costs: Rounds = (0.12, 3, 0.3), (1.0, 6, 0.02)

    # Relief
    passes: tuple[float, ...] = 0.8, 0.2  # Shares of a smoothing. The second hides the streaks of the first.
    colour_stop: tuple[float, float] = 20.0, 0.02  # Levels that stop a correction, and the share that leaks.
    depth_stop: float = 0.03  # A step in nearness that stops it.
    # Wide, then narrow: the reach in pixels, an outlier's disparity, and the confidence of the estimate.
    absorbing: Rounds = (14, 3.5, 0.02), (3.5, 2.0, 0.1)
    polishing: Rounds = (12, 0.02), (3, 0.2)  # The reach, and the weight of the estimate.
    alike: Ramp = 0.6, 0.2  # Dissimilarity, from another pattern to the same one.
    covariance: Ramp = 0.1, 1.0  # Levels², from two cameras' noise to one surface's texture.
    unshared: float = 0.1  # Share of a pattern's variance that two views of it never have in common.
    linear: float = 3.0  # Pixels beyond which a picture's gradient predicts nothing.
    fattening: int = 3  # Pixels by which a matching window may move an outline.
    same_colour: float = 20.0  # Levels between the colours of one surface.
    at_tear: float = 0.3  # The weight of a pixel at a tear, beside one that is clear of it.

    # The search for planes
    search_width: int = 256
    patches: tuple[tuple[int, int], ...] = (5, 5), (15, 8)  # Side and spacing. Each gives a hypothesis.
    inlier_error: tuple[float, float] = 0.025, 0.15  # Relative, of a pixel; and more, where nothing matched.
    facing: Ramp = 0.8, 0.925  # Cosine between a pixel's normal and its plane's.
    unmatched_weight: float = 0.01  # In the fit, beside 1 for a matched pixel.
    dense: float = 0.35  # Share of the pixels around that are inliers too. A slice through a bush has fewer.
    askew: float = 0.17  # Sine. What leans more is left free, so that no stair becomes a ramp.
    min_area: float = 0.008  # Steradians: about a door at 15 m.
    farthest_plane: float = 100.0  # m
    max_planes: int = 60
    search_refits: int = 4

    # Fitting and merging planes
    plumb: float = 3e-3  # Radians². A plane much narrower than its root cannot tell its lean, and has none.
    leaning: float = 0.4  # Sine of the angle from upright or level beyond which a plane is left to lean.
    parallel: float = 0.95  # Cosine between planes that may be one,
    angled: float = 0.7  # and that make a crease.
    crease_reach: int = 3  # Pixels to each side of a border within which the picture may show its crease.
    crease_gap: float = 0.12  # Relative gap beyond which two planes do not meet at their border.
    crease_line: float = 5.0  # Levels between two pixels that show a crease.
    sliver: int = 2  # Pixels
    min_border: int = 3  # Pixels
    border_worth: float = 1.0  # Weighted pixels² of error that a pixel less of unseen border is worth.
    estimate_weight: float = 3e-5  # 1/pixel². It holds a plane that nothing else does.
    refits: int = 2

    # Planes as proposals
    layers: int = 7  # Planes that do not overlap share a proposal, so that their number costs nothing.
    offer_reach: tuple[int, int] = 3, 16  # Pixels of the search beyond a small plane's own, and a large's.
    offer_within: float = 1.25  # Times as near or far as the estimate nearby.
    min_pixels: int = 12  # Of the search, that keep a plane.
    rough: float = 0.45  # The mean cost above which a plane is a slice through leaves.
    edge_error: float = 1.1  # Degrees by which the estimate's edges may be off.
    edge: float = 0.12  # A step in nearness.
    plane_tear_cost: float = 3.5
    flatness: float = 0.07  # The cost by which a plane is preferred.
    departure_cost: float = 1.5  # For each unit of nearness from the estimate,
    max_departure: float = 0.13  # up to so many.
    blank: float = 0.18  # The share of that cost on a blank surface.
    plane_texture: Ramp = 6.0, 60.0  # Variance in levels², from blank to textured.
    turn_cost: float = 0.12  # Of a plane that faces another way than the estimate, as a tread to a riser.
    turned: Ramp = 0.5, 1.5  # The difference in their slopes, in nearness for each radian.
    thin_cost: float = 0.3  # Of dropping a pole or a trunk, too thin to pay for its outline by matching.
    barred_cost: float = 2.0  # Of a layer where it offers no plane.
    match_cost: tuple[float, float] = 0.15, 0.05  # Of the bare match, from no confidence to full.


OPTIONS = StereoOptions()
