"""Graphs with forks and loops, and safe regions whose shape is known."""

import numpy as np
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.route.graph import Graph, Link, Place
from sphericaldreamer.core.route.safe_region import SafeRegion, enclosed
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.world import World

# A square loop. From stop 1 a stem leads to the fork at stop 4, whose arms end at 5 and 6.
PLAN = [(0, 0), (12, 0), (12, 12), (0, 12), (20, -3), (28, 3), (24, -11)]
PAIRS = [(0, 1), (1, 2), (2, 3), (3, 0), (1, 4), (4, 5), (6, 4)]
STATIONS = np.array([(0, 0, 1.7), (8, 0, 1.7), (8, 8, 1.7), (0, 8, 1.7), (16, 0, 1.7)])
LINKS = ((0, 1), (1, 2), (2, 3), (3, 0), (1, 4))  # A square, and a branch from its second corner.


def graph_of(plan=PLAN, pairs=PAIRS, steps=48):
    at = np.array([(x, y, 1.7) for x, y in plan], float)
    places = (Place((k,), Frame(tuple(eye)), np.zeros((1, 3)), (0.0,)) for k, eye in enumerate(at.tolist()))
    return Graph(
        tuple(places), tuple(Link(a, b, np.linspace(at[a], at[b], steps + 1).round(4)) for a, b in pairs)
    )


def world_of(folder, plan=PLAN, pairs=PAIRS, steps=48, **fields):
    spec = WorldSpec((Stop(prompt="a lawn"),) * len(plan))
    return World(folder, spec, headings=[0.0] * len(plan), fixed_graph=graph_of(plan, pairs, steps), **fields)


def square_with_a_branch(folder):
    world = world_of(folder, STATIONS[:, :2], LINKS, 32, layout="open")
    world.parts = dict.fromkeys(world.planned_parts(), "0")
    return world


def boxes(*bounds):
    """Return a safe region on level ground. Each box is its west, south, east and north."""
    outlines = (np.array([(w, s), (e, s), (e, n), (w, n)], float) for w, s, e, n in bounds)
    return SafeRegion(tuple(area for outline in outlines for area in enclosed(0, 1.7, outline)))
