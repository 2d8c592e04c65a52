"""Match two photographs, and verify that they show one place from two spots."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Final, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...geometry.projection import bearings, lengths
from ...geometry.straight_edges import levelling
from ...types import Array
from .features import Features
from .options import OPTIONS
from .relative_pose import PoseSolver

ROWS_AT_ONCE: Final = 512


class Apart(IntEnum):
    """This says why two stops are not taken as one place."""

    UNLIKE = 1
    SAME_SPOT = 2
    ONE_THING = 3
    LOOK_ALIKE = 4
    BLANK = 5
    FAR = 6  # By GPS.
    FEW = 7  # They agree on a pose, with half the evidence that it takes.


class Triangulated(NamedTuple):
    """Each field is (N,). Inverse depths are negative behind a camera, and 0 for the sky."""

    inverse: Array  # From the first camera.
    inverse_second: Array
    parallax: Array  # The triangulation angle in radians; negative if the rays part.
    error: Array  # The epipolar error in radians.


class Pair(NamedTuple):
    """A two-view geometry is a relative pose and its inliers, here in the order of the first's features."""

    cam1_from_cam2: Array  # (3, 3) rotation
    baseline: Array  # (3,) unit vector to the second camera, in the first's frame.
    matches: Array  # (N, 2) indices of each photograph's features.
    rays: Array  # (N, 2, 3), each in its own camera's frame.
    sigma: Array  # (N,) radians

    def triangulated(self) -> Triangulated:
        return triangulate(self.rays[:, 0], self.rays[:, 1] @ self.cam1_from_cam2.T, self.baseline)

    def level_from_cam1(self) -> Array:
        """Return the rotation that takes the two cameras' mean up to +Z."""
        return levelling(np.array([0, 0, 1]) + self.cam1_from_cam2[:, 2])

    def reversed(self) -> "Pair":
        turn = self.cam1_from_cam2.T
        return Pair(turn, -turn @ self.baseline, self.matches[:, ::-1], self.rays[:, ::-1], self.sigma)

    def only(self, kept: Array) -> "Pair":
        return self._replace(matches=self.matches[kept], rays=self.rays[kept], sigma=self.sigma[kept])


def triangulate(first: Array, second: Array, baseline: Array) -> Triangulated:
    """Intersect (N, 3) unit rays, in one frame, from two cameras that are a `baseline` apart."""
    length = np.linalg.norm(baseline)
    along = baseline / length
    sides = [np.cross(along, rays) for rays in (first, second)]
    sines = [np.maximum(lengths(side), 1e-9) for side in sides]
    parallax = np.arctan2(sines[1], second @ along) - np.arctan2(sines[0], first @ along)
    error = lengths(sides[0] / sines[0][:, None] - sides[1] / sines[1][:, None]) * np.minimum(*sines)
    scale = np.sin(parallax) / length
    return Triangulated(scale / sines[1], scale / sines[0], parallax, error)


def root_sift(descriptors: Array) -> Array:
    """Square roots make the histograms comparable by their product."""
    return np.sqrt(descriptors / np.maximum(descriptors.sum(1, np.float32, keepdims=True), 1))


def _matches(first: Array, second: Array, rays: Array | None = None) -> tuple[Array, Array]:
    """Return (N, 2) descriptors that pass the ratio test and the cross check, and which of those are sure.

    With the second's `rays`, a keypoint that several views describe is not its own runner-up.
    """
    if not (len(first) and len(second)):
        return np.zeros((0, 2), np.int32), np.zeros(0, bool)
    one, other = root_sift(first), root_sift(second)
    chunks, best_back = [], np.zeros(len(other), np.float32)
    for start in range(0, len(one), ROWS_AT_ONCE):
        similarity = one[start : start + ROWS_AT_ONCE] @ other.T
        np.maximum(best_back, similarity.max(axis=0), out=best_back)
        at = np.arange(len(similarity)), similarity.argmax(axis=1)
        best, similarity[at] = similarity[at], 0
        if rays is not None:
            similarity[rays[at[1]] @ rays.T > np.cos(OPTIONS.same_keypoint)] = 0
        chunks.append((at[1], best, similarity.max(axis=1)))
    nearest, best, runner_up = map(np.concatenate, zip(*chunks, strict=True))
    clear = (1 - best < OPTIONS.max_ratio**2 * (1 - runner_up)) & (best >= best_back[nearest])
    sure = 1 - best < OPTIONS.sure_ratio**2 * (1 - runner_up)
    return np.column_stack([np.flatnonzero(clear), nearest[clear]]).astype(np.int32), sure[clear]


def _rays_and_sigma(first: Features, second: Features, matches: Array) -> tuple[Array, Array]:
    rays = np.stack([first.rays[matches[:, 0]], second.rays[matches[:, 1]]], axis=1)
    return rays, np.maximum(first.sigma[matches[:, 0]], second.sigma[matches[:, 1]])


def is_carried(rays: Array) -> Array:
    """Tell which of (N, 2, 3) matches are on the rig, or on a logo."""
    steep = np.abs(rays[:, 0, 2]) > np.sin(OPTIONS.rig_latitude)
    return steep & (lengths(rays[:, 0] - rays[:, 1]) < OPTIONS.rig_motion)


def _still(rays: Array, sigma: Array, carried: Array) -> Array | None:
    """Return the inliers of a pure rotation, if it explains most of the matches below the horizon.

    From a hilltop most of the land is too far to move, so the ground underfoot is judged by itself.
    """
    (first, second), low = rays.swapaxes(0, 1), (rays[:, 0, 2] < 0) & ~carried
    if low.sum() < OPTIONS.min_near:
        return None
    error = np.ones(len(sigma))
    for _ in range(20):
        cam1_from_cam2 = Rotation.align_vectors(first[low], second[low], 1 / (error + sigma)[low])[0]
        error = lengths(cam1_from_cam2.apply(second) - first)
    still = (error < OPTIONS.min_parallax * sigma) | carried
    underfoot = first[:, 2] < -np.sin(OPTIONS.rig_latitude)
    moved_underfoot = (underfoot & ~still).sum() > max(OPTIONS.min_near, (underfoot & still).sum())
    return still if still[low].mean() > OPTIONS.same_spot_ratio and not moved_underfoot else None


def _is_ringed(still: Array, features: Array) -> bool:
    """Tell whether the scene has changed in most directions. `still` are the features that have not.

    A car's roof stands still in the picture, and so do far hills, but the road between them does not.
    """
    cells = [np.sin(np.radians(OPTIONS.rings)), np.linspace(-np.pi, np.pi, OPTIONS.sectors + 1)]
    some, every = (np.histogramdd(np.c_[rays[:, 2], bearings(rays)], cells)[0] for rays in (still, features))
    usual = some.sum() / max(every[some > 0].sum(), 1)
    return bool(((some == 0) & (usual * every >= OPTIONS.missed)).any(axis=0).mean() >= OPTIONS.ringed)


def _is_mirrored(first: Array, second: Array) -> bool:
    """In a mirrored copy, the descriptors of whatever is symmetric match, and it seems to be passed by."""
    flipped = second.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)].reshape(-1, 128)
    direct, mirrored = (_matches(first[: OPTIONS.mirror_sample], side)[1].sum() for side in (second, flipped))
    return bool(mirrored > 2 * direct + OPTIONS.min_sure)


def _spread(sides: Array, outliers: int) -> tuple[bool, bool]:
    """Tell whether (2, N, 3) inliers lie round both cameras, and whether they lie wide before either."""
    count, least = OPTIONS.sectors, 2 + int(OPTIONS.chance * outliers)
    sectors = np.floor(bearings(sides) * count / (2 * np.pi)).astype(int) % count
    held = [np.flatnonzero(np.bincount(own, minlength=count) >= least) for own in sectors]
    gaps = [np.diff(own, append=own[0] + count).max() if len(own) else count for own in held]
    return max(gaps) <= OPTIONS.max_gap, max(map(len, held)) >= OPTIONS.wide_view


def _is_standing(rays: Array) -> Array:
    low, high = np.sin(np.radians(OPTIONS.eye_level))
    return (low < rays[:, 2]) & (rays[:, 2] < high)


def _same_things_stand(features: Array, matched: Array, inliers: Array) -> bool:
    (count, share), every, standing = OPTIONS.min_standing, _is_standing(features), _is_standing(matched)
    least = max(min(count, share * every.sum()), OPTIONS.standing_ratio * standing.sum())
    return bool(inliers[standing].sum() >= least)


def sure_matches(first: Features, second: Features) -> int:
    """Count those about eye level, since floors and skies repeat. Unrelated places have one or two."""
    matches, sure = _matches(first.descriptors, second.descriptors)
    return int((sure & _is_standing(first.rays[matches[:, 0]])).sum())


def _inliers(pair: Pair) -> tuple[Array, Array]:
    """Tell which matches fit the pose, and which of those have parallax."""
    found, most = pair.triangulated(), OPTIONS.max_error * pair.sigma
    inliers = (found.error < most) & (found.parallax > -most)
    return inliers, inliers & (found.parallax > OPTIONS.min_parallax * pair.sigma)


def _doubt(pair: Pair, features: Array, counted: Array, is_unwarped: bool = False) -> Apart | None:
    """Judge a pose by its matches, of which enough of the `counted` must be inliers."""
    (inliers, near), low = _inliers(pair), pair.rays[:, 0, 2] < 0
    if inliers[counted].mean() < (OPTIONS.min_sure_ratio if is_unwarped else OPTIONS.min_inlier_ratio):
        return Apart.UNLIKE
    evidence = min(near.sum() / OPTIONS.min_near, (near & low).sum() / OPTIONS.min_low)
    is_round, is_wide = _spread(pair.rays[near | (inliers & low)].swapaxes(0, 1), (~inliers).sum())
    if is_unwarped or evidence < 1 or not is_round or inliers.sum() < OPTIONS.plenty:
        # The same peaks show from spots a mile apart, so a weaker pair must share things that are close by.
        close = near & (pair.rays[..., 2].min(axis=1) < np.sin(np.radians(OPTIONS.eye_level[0])))
        if (evidence := min(evidence, close.sum() / OPTIONS.min_low)) < 1:
            return Apart.FEW if evidence >= 0.5 else Apart.UNLIKE
    # Through a door, one camera sees in a narrow view what is wide before the other.
    if not (is_round or is_wide):
        return Apart.ONE_THING
    return None if _same_things_stand(features, pair.rays[:, 0], inliers) else Apart.LOOK_ALIKE


def match_pair(first: Features, second: Features, solver: PoseSolver) -> Pair | Apart:
    if min(len(first.rays), len(second.rays)) < OPTIONS.min_features:
        return Apart.BLANK
    matches, sure = _matches(first.descriptors, second.descriptors)
    rays, sigma = _rays_and_sigma(first, second, matches)
    carried = is_carried(rays)
    if sure[~carried].sum() < OPTIONS.min_sure:
        return Apart.UNLIKE
    still = _still(rays, sigma, carried)
    unmoved = still is not None and not _is_ringed(rays[still, 0], first.rays)
    if unmoved or _is_mirrored(first.descriptors, second.descriptors):
        return Apart.SAME_SPOT
    if still is not None:  # A vehicle, which reaches higher than a rig.
        carried |= still & (rays[:, 0, 2] < 0)
        if sure[~carried].sum() < OPTIONS.min_sure:
            return Apart.UNLIKE
    matches, rays, sigma = matches[~carried], rays[~carried], sigma[~carried]
    below = rays[:, 0, 2] < np.sin(OPTIONS.clouds)
    below |= below.sum() < OPTIONS.enough_below
    if not (pose := solver.relative_pose(rays[below], OPTIONS.max_error * float(sigma.min()))):
        return Apart.UNLIKE
    pair = Pair(*pose, matches, rays, sigma)
    return _doubt(pair, first.rays, below) or pair.only(_inliers(pair)[0])


def match_unwarped(first: Sequence[Features], second: Sequence[Features], solver: PoseSolver) -> Pair | Apart:
    """Match across a wide step, each kind of view with its like. Features are numbered on through the kinds.

    So many features give many matches by chance, so only the sure ones find the pose and vouch for it.
    """
    kinds, numbered = [], np.zeros(2, np.int32)
    for one, other in zip(first, second, strict=True):
        matches, sure = _matches(one.descriptors, other.descriptors, other.rays)
        kinds.append((matches + numbered, *_rays_and_sigma(one, other, matches), sure))
        numbered += (len(one.rays), len(other.rays))
    matches, rays, sigma, sure = map(np.concatenate, zip(*kinds, strict=True))
    sigma, order = np.maximum(sigma, np.float32(OPTIONS.stitching)), np.argsort(~sure, kind="stable")
    # What does not move tells nothing here, and may be a car's roof. A spot in several views counts once.
    order = order[lengths(rays[order, 0] - rays[order, 1]) > OPTIONS.rig_motion]
    twice = KDTree(rays[order].reshape(-1, 6)).query_pairs(2 * OPTIONS.stitching, output_type="ndarray")
    kept = np.sort(np.delete(order, twice[:, 1]))
    matches, rays, sigma, sure = matches[kept], rays[kept], sigma[kept], sure[kept]
    if sure.sum() < OPTIONS.min_sure:
        return Apart.UNLIKE
    pose = solver.relative_pose(rays[sure], OPTIONS.max_error * float(sigma.min()))
    if not pose or pose[0][2, 2] < np.cos(OPTIONS.max_lean):
        return Apart.UNLIKE
    pair = Pair(*pose, matches, rays, sigma)
    doubt = _doubt(pair.only(sure), first[0].rays, sure[sure], is_unwarped=True)
    return doubt or pair.only(_inliers(pair)[0])
