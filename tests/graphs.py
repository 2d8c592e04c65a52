"""A world with a branch and a loop, and no pictures."""

import numpy as np
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.route.graph import Graph, Link, Place
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.world import World

STATIONS = np.array([(0, 0, 1.7), (8, 0, 1.7), (8, 8, 1.7), (0, 8, 1.7), (16, 0, 1.7)])
LINKS = ((0, 1), (1, 2), (2, 3), (3, 0), (1, 4))  # A square, and a branch from its second corner.


def square_with_a_branch(folder):
    places = (Place((k,), Frame(tuple(at)), np.zeros((1, 3)), (0.0,)) for k, at in enumerate(STATIONS))
    links = (Link(start, end, np.linspace(STATIONS[start], STATIONS[end], 33)) for start, end in LINKS)
    spec = WorldSpec((Stop(prompt="a lawn"),) * len(STATIONS))
    world = World(folder, spec, "open", [0.0] * len(STATIONS), fixed_graph=Graph(tuple(places), tuple(links)))
    world.parts = dict.fromkeys(world.planned_parts(), "0")
    return world
