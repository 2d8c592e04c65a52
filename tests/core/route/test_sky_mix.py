"""The laws of the skies' shares, on lines, forks and loops."""

from itertools import pairwise

import numpy as np
import pytest
from graphs import graph_of
from sphericaldreamer.core.route.sky_mix import SkyMix

RING = [(10 * np.cos(turn), 10 * np.sin(turn)) for turn in np.arange(7) * 2 * np.pi / 7]
GRAPHS = {
    "a loop and a fork": graph_of(),
    "a triangle": graph_of([(0, 0), (16, 0), (8, 14)], [(0, 1), (1, 2), (2, 0)]),
    "a ring": graph_of(RING, [*pairwise(range(7)), (6, 0)]),
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_a_station_has_its_own_sky_and_a_link_those_of_its_ends(graph):
    mix = SkyMix.of(graph)
    assert np.array_equal(mix.shares(graph.stations), np.eye(len(graph.stations)))
    for link in graph.links:
        shares = mix.shares(link.line)
        assert np.allclose(shares[:, link.stops].sum(axis=1), 1) and (np.diff(shares[:, link.end]) >= 0).all()
        assert mix.shares(link.middle)[link.end] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_the_sky_never_jumps(graph):
    """The largest change on a way across shrinks with the step. A jump would stay."""
    mix, middle = SkyMix.of(graph), graph.stations[:4].mean(axis=0)
    for start in [*graph.stations, *(link.middle for link in graph.links), np.array([30, -9, 0])]:
        way = np.linspace(start, 2 * middle - start, 4000)
        shares = mix.shares(way)
        assert np.allclose(shares.sum(axis=1), 1) and shares.min() >= 0
        changes = np.abs(np.diff(shares, axis=0)).max(axis=1)
        closer = mix.shares(np.linspace(*way[changes.argmax() :][:2], 100))
        assert np.abs(np.diff(closer, axis=0)).max() < max(changes.max() / 20, 1e-6)


def test_beside_a_line_two_neighbours_mix_and_never_go_back():
    mix = SkyMix(np.array([[0, 0, 0], [4, 0, 0], [20, 0, 0], [20, 8, 0]], float), ((0, 1), (1, 2), (2, 3)))
    for shares in mix.shares(np.random.default_rng(0).uniform(-30, 50, (300, 2))):
        assert np.ptp(np.flatnonzero(shares)) <= 1
    along = mix.shares(np.linspace((-30, 0, 0), (20, 0, 0), 500))
    assert (np.diff(along @ np.arange(4)) >= -1e-9).all() and along[0, 0] == along[-1, 2] == 1


def test_stops_without_a_sky_hand_on_their_links():
    mix = SkyMix.of(graph_of())
    assert mix.among([0, 1, 2, 5, 6]).links[:3] == ((0, 1), (0, 2), (1, 2))
    assert mix.among([3, 5]).links == ((0, 1),) and mix.among([4]).shares((0, 0)).tolist() == [1]
