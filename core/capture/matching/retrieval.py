"""Find which photographs to match, so that the work for each is the same however many there are."""

from collections import Counter
from collections.abc import Callable, Iterable

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ...geometry import wrapped
from ...types import Array
from .features import Features
from .options import OPTIONS
from .pairs import root_sift


def likeness(photographs: Iterable[Features]) -> Array:
    """Return (N, N) votes. Each feature votes for its nearest neighbours, by their lead over the next."""
    each = []
    for features in photographs:
        own = features.descriptors[features.rays[:, 2] > -np.sin(np.radians(OPTIONS.band))][: OPTIONS.indexed]
        each.append(own)
    owners, votes = np.repeat(np.arange(len(each)), list(map(len, each))), np.zeros((len(each),) * 2)
    if len(owners) <= max(OPTIONS.votes + 1, OPTIONS.dimensions):
        return votes
    sample = root_sift(np.concatenate([own[:: len(each)] for own in each]))
    axes = np.linalg.eigh(np.cov(sample.T, bias=True))[1][:, -OPTIONS.dimensions :].astype(np.float32)
    each = [root_sift(own) @ axes for own in each]
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(points := np.concatenate(each), {"algorithm": 1, "trees": 4})  # Random k-d trees
    for number, own in enumerate(each):
        if len(own):
            found, squares = index.knnSearch(own, OPTIONS.votes + 2, params={"checks": OPTIONS.checks})
            lead = np.square(1 - squares / (squares[:, -1:] + 1e-9))
            votes[number] = np.bincount(owners[found.ravel().astype(int)], lead.ravel(), len(votes))
    del index, points  # The index does not hold its points itself.
    np.fill_diagonal(votes, 0)
    return votes + votes.T


def groups_matched(votes: Array, given: Iterable[tuple[int, int]], match: Callable[[int, int], bool]) -> list:
    """Return the sets of photographs that `match` connects, by Borůvka's method on the likeliest pairs.

    The pairs that were `given` side by side come last, so that the order changes nothing that votes can find.
    """
    groups, tried = DisjointSet(range(len(votes))), set()

    def attempt(*pair: int) -> bool:
        if (ends := (min(pair), max(pair))) in tried or pair[0] == pair[1]:
            return False
        tried.add(ends)
        return match(*ends) and groups.merge(*ends)

    for one, others in enumerate(np.argsort(-votes + np.diag(np.full(len(votes), np.inf)), kind="stable")):
        for other in others[: OPTIONS.likeliest].tolist():
            attempt(one, other)
    pairs = np.transpose(np.triu_indices(len(votes), 1))
    failures: Counter[tuple[int, int]] = Counter()  # By group: one that has grown begins afresh.
    for one, other in pairs[np.argsort(-votes[tuple(pairs.T)], kind="stable")].tolist():
        if groups.n_subsets == 1:
            break
        both = [(groups[k], groups.subset_size(k)) for k in (one, other)]
        has_tries = any(failures[group] < OPTIONS.tries + group[1] for group in both)
        if both[0] != both[1] and has_tries and not attempt(one, other):
            failures.update(both)
    for pair in given:
        if not groups.connected(*pair):
            attempt(*pair)
    return groups.subsets()


def colour_shares(colour: Array) -> Array:
    """Return the histogram of a uint8 panorama, with each colour shared between the nearest levels."""
    levels = OPTIONS.colour_levels
    red, green, blue = np.maximum(
        1
        - np.abs(wrapped.resize(colour, 64).reshape(-1, 3).T[..., None] / 255 * (levels - 1) - range(levels)),
        0,
    )
    return np.einsum("ni,nj,nk->ijk", red, green, blue).ravel() / len(red)
