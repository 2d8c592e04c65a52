"""Every number that tunes features, matches and their verification is here."""

from dataclasses import dataclass
from math import pi
from typing import Final

DEGREE: Final = pi / 180


@dataclass(frozen=True)
class MatchingOptions:
    """These are the settings of `find_features`, `match_pair` and `sweep_ground`."""

    widths: tuple[int, int] = 512, 2048  # Pixels round a photograph, at any quality. None is enlarged more.
    glance_width: int = 640
    glance_sure: int = 4  # Sure matches at eye level at a glance, from which a close look is worth its time.
    glanced: int = 3  # More photographs than this are likely a site, and are all looked at closely.

    # Retrieval
    indexed: int = 2000  # Features of each photograph,
    dimensions: int = 32  # reduced to so many numbers.
    votes: int = 8  # Nearest neighbours for which each feature votes.
    checks: int = 48  # Leaves of the index in which they are sought.
    likeliest: int = 3  # Photographs that each is matched with in any case.
    tries: int = 6  # Pairs by which a group of photographs tries to reach another, before it gives up.
    colour_levels: int = 6  # To each of red, green and blue.
    same_colours: float = 0.75  # The share of two photographs' colours that is common in one site.

    # Features
    band: float = 62.0  # Degrees above and below the horizon. Beyond, a panorama is too stretched.
    plan_from: float = 35.0  # Degrees below the horizon from which the plan of the ground takes over.
    plan_reach: float = 2.0  # Camera heights from the nadir to the middle of the plan's edge.
    underfoot: float = 0.35  # Camera heights from the nadir. Within lies the rig.
    seam: float = 1 / 32  # Of a turn, repeated at each side.
    contrast: float = 0.008  # A fifth of SIFT's usual: plaster and carpet have little.
    max_features: int = 5000  # In a panorama 2048 pixels wide, and in proportion to the width.
    min_features: int = 40
    cell: float = 12 * DEGREE  # Each cell gives its strongest first, so that one bush cannot take all.
    sharp_size: float = 6.0  # Pixels. A larger keypoint is located less well, in proportion.

    # Unwarped views: their reach aside and upward in distances of the plane, and their fineness.
    floor_view: tuple[float, float, float] = 3.5, 3.5, 0.4
    wall_view: tuple[float, float, float] = 1.7, 0.9, 0.7
    walls: int = 8

    # Matches
    same_keypoint: float = 1.0 * DEGREE  # A runner-up so near to the best is that again, in another view.
    max_ratio: float = 0.85  # Lowe's ratio of the distances to the nearest descriptor and the second.
    sure_ratio: float = 0.7
    min_sure: int = 10  # Matches within that ratio. Unrelated places have one or two.
    mirror_sample: int = 512  # Features that are tried on a mirror image.
    rig_latitude: float = 30 * DEGREE  # What is this far from the horizon,
    rig_motion: float = 1.5 * DEGREE  # and moves less than this, is the rig's.

    # Geometric verification
    trials: tuple[int, int] = 200, 4000  # Of RANSAC. The most suffice for `min_inlier_ratio`.
    max_error: float = 2.0  # Sigmas by which an inlier may lie from where it should.
    clouds: float = 20 * DEGREE  # Above this they may drift, so the pose is found from what lies below,
    enough_below: int = 100  # if that has so many matches.
    min_parallax: float = 2.5  # Sigmas. With less, a point could as well be the sky.
    min_near: int = 20  # Inliers with parallax. Chance gives about ten.
    min_low: int = 6  # Of those, below the horizon: clouds that drift over a tripod are no walk.
    min_inlier_ratio: float = 0.3  # Places that only look alike match in many ways at once.
    sectors: int = 12
    max_gap: int = 8  # Sectors with no inlier. A poster or a car that two places share spans under 120°.
    wide_view: int = 5  # Sectors with inliers in one photograph, so that the other may see them in one.
    chance: float = 0.005  # The share of the outliers that may pass for inliers in one sector.
    eye_level: tuple[float, float] = -12, 20  # Degrees. Floors repeat; what stands here tells places apart.
    min_standing: tuple[int, float] = 8, 0.01  # Inliers there: so many, or this share of the features;
    standing_ratio: float = 0.25  # and this share of the matches there.
    same_spot_ratio: float = 0.7  # Of the matches below the horizon, that a pure rotation explains.
    rings: tuple[int, ...] = (-30, -24, -18, -12, -6, 0, 6, 12)  # Degrees, between most rigs and clouds.
    missed: float = 3.0  # Matches that a sector of a ring should have had, to count as changed with none.
    ringed: float = 0.5  # Of the sectors. A shore or a crowd changes fewer.

    # Wide steps
    plenty: int = 100  # Inliers. A pair with fewer is matched again, unwarped,
    wide_sure: int = 4  # if it has so many sure matches at eye level.
    stitching: float = 0.3 * DEGREE  # The least sigma: a phone's panorama is bent by this, between far parts.
    max_lean: float = 20 * DEGREE  # Between two cameras. Walls are unwarped as if both were upright.
    min_sure_ratio: float = 0.4  # Of the sure matches, that are inliers. The others are mostly chance.

    # The plane sweep of the ground
    sweep_width: int = 1024  # Pixels round the panoramas that are compared.
    sweep_reach: float = 1.8  # Camera heights to the plan's edge.
    sweep_size: int = 256  # Pixels across the plan: each is 2.4 cm.
    block: int = 8  # Pixels. A patch is two blocks by two.
    max_baseline: float = 2.4  # Camera heights
    shading: float = 6.0  # Pixels. Slower changes are light and gloss, which differ from view to view.
    noise: float = 0.004  # Of brightness. A patch with no more than this matches nothing.
    min_ncc: float = 0.7  # The normalised cross-correlation at the best height,
    min_lead: float = 0.15  # and its lead over any other.
    peak: int = 3  # Pixels to each side that belong to a peak.
    support: tuple[int, float] = 8, 0.06  # A match needs so many patches within this share of its height.


OPTIONS = MatchingOptions()
