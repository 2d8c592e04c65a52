"""Make the land of each captured stop in turn. Only its neighbours are held in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from ...geometry import wrapped
from ...geometry.parallel import in_parallel
from ...storage.images import read_floats
from ...storage.world import sphere_name
from ...types import Array
from ...viewing.photographs import Photographs
from ...viewing.projecting import graded_picture
from ..request import Export
from ..triangles import Mesh
from .baking import PADDING, baked
from .options import OPTIONS
from .patches import Patch, patch_of
from .unwrapping import decimated, fewest_triangles, unwrapped
from .welding import Cells, near_sky, welded
from .witnesses import Jury, witness_of

HELD = 12  # Patches, and photographs.


@dataclass(frozen=True)
class Land:
    name: str
    mesh: Mesh
    picture: Array  # With alpha where it draws the skyline.


class SiteLands:
    def __init__(self, export: Export) -> None:
        self._export, world = export, export.world
        self._photographs = photographs = Photographs(world, read_floats)
        self._patch = lru_cache(HELD)(lambda stop: patch_of(world, stop, export.staging))
        self._witness = lru_cache(HELD)(partial(witness_of, photographs))
        self._picture = lru_cache(OPTIONS.witnesses)(
            lambda index: wrapped.pad(graded_picture(photographs, index, world.spec.width), PADDING)
        )
        self._probes = cache(lambda stop: world.coarse_points(sphere_name(stop), OPTIONS.probes).positions)

    def _neighbours(self, patch: Patch, stops: Sequence[int], cells: Cells) -> list[Patch]:
        """Find the patches that may touch this one, from a few points of each."""
        others = [stop for stop in stops if stop != patch.stop]
        if not others:
            return []
        probes = list(map(self._probes, others))
        touches = cells.are_near(np.concatenate(probes), patch.samples.positions[::4], OPTIONS.margin)
        near = np.unique(np.repeat(others, list(map(len, probes)))[touches]).tolist()
        return [each for each in in_parallel(self._patch, near) if each]

    def _finished(self, stop: int) -> list[int]:
        world = self._export.world
        finished = set(world.finished_parts())
        return [k for k in world.graph.place_of(stop).stops if sphere_name(k) in finished]

    def can_weld(self, stop: int) -> bool:
        """A site needs its photographs for that. Those of a refined one no longer show what it holds."""
        world, stops = self._export.world, self._finished(stop)
        refined = set(world.refined_parts() if world.use_refined else ())
        return set(stops) <= set(self._photographs.stops) and refined.isdisjoint(map(sphere_name, stops))

    def levels(self, stop: int, budget: int, shares: Sequence[float]) -> list[list[Land]]:
        """Return a stop's land for each share of the triangles. Each level has its own, smaller pictures."""
        export, world = self._export, self._export.world
        if (patch := self._patch(stop)) is None:
            return [[] for _ in shares]
        stops = self._finished(stop)
        others = self._neighbours(patch, stops, Cells(world.stations[stops], OPTIONS.cell))
        jury = Jury(self._photographs, self._witness, [patch, *others])
        # The cells go by the whole export's budget, since parts meet only if theirs are alike.
        richness = min(export.budget / len(export.parts) / OPTIONS.usual_budget, 1) if export.budget else 1
        cells = Cells(world.stations[stops], OPTIONS.cell / math.sqrt(richness))
        mesh, levels = welded(patch, others, jury, cells), []
        wanted = int(len(mesh.triangles) * (1 if export.budget else OPTIONS.kept_share))
        wanted = min(max(wanted, fewest_triangles(mesh)), budget)
        for share in shares:
            # An engine's levels keep to their shares. In a page, unlike levels must meet side by side.
            most = max(int(wanted * share), 1) if export.lods and levels else budget
            if len(mesh.triangles):
                mesh = decimated(mesh, patch.station, int(wanted * share), max(most, 1))
            wanted = wanted if levels else len(mesh.triangles)
            levels.append(self._dressed(mesh, patch, jury, world.spec.width * math.sqrt(share)))
        return levels

    def _dressed(self, mesh: Mesh, patch: Patch, jury: Jury, width: float) -> list[Land]:
        fineness, lands = math.ceil(width / OPTIONS.weighed_width), []
        in_sky = near_sky(mesh, patch)
        for name, cut_out in (("land", False), ("skyline", True)):
            if (own := in_sky == cut_out).any():
                atlas = unwrapped(mesh.select(own), patch.station, width / fineness / (2 * np.pi))
                lands.append(
                    Land(name, atlas.mesh, baked(atlas, fineness, cut_out, patch, jury, self._picture))
                )
        return lands
