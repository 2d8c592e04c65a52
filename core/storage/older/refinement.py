"""Carry a format 2 world's refinement over to the parts that its first change has made again, unchanged."""

import numpy as np

from ..atomic import copy_file
from ..manifest import open_world
from ..objects.bare import BARE
from ..objects.catalogue import listed_objects
from ..packed import pack_points
from ..refinements import rewriting_twin
from ..sheets import read_sheets, write_sheets
from ..world import LAST_FINISHED, POINTS, REFINED, Refined, World
from .reading import OlderWorld

ROUNDING = 2e-3  # m by which a surface that was stored far from the origin may differ.


def _is_same(old: World, was: str, new: World, now: str) -> bool:
    new_from_old = new.world_from_part(now) @ World.world_from_part(old, was).inverse()
    before, after = list(map(new_from_old.carry, read_sheets(old, was))), read_sheets(new, now)
    return len(before) == len(after) and all(
        np.array_equal(one.mask, other.mask)
        and np.array_equal(one.picture, other.picture)
        and np.allclose(one.positions[one.mask], other.positions[one.mask], 1e-4, ROUNDING)
        for one, other in zip(before, after, strict=True)
    )


def _copy_twin(old: World, was: str, new: World, now: str) -> None:
    part_from_old, source, target = (
        World.world_from_part(old, was).inverse(),
        *(f"{REFINED}/{part}" for part in (was, now)),
    )
    with rewriting_twin(new, now):
        pack_points(new.file(target, POINTS), part_from_old.carry(old.coarse_points(source)))
        objects = [thing.carried(part_from_old) for thing in listed_objects(old, source)]
        write_sheets(new, target, list(map(part_from_old.carry, read_sheets(old, source))), objects)
        if old.file(source, BARE).is_file():
            copy_file(old.file(source, BARE), new.file(target, BARE))


def carry_refinement(world: World) -> None:
    """Call it when all parts are made. It does nothing unless the last finished version is of format 2."""
    old = open_world(kept) if (kept := world.file(LAST_FINISHED)).is_dir() else None
    if not isinstance(old, OlderWorld) or old.is_outdated or not (twins := old.refined_parts()):
        return
    was, now = ({owner: part for part, owner in one.owners().items()} for one in (old, world))
    seen = {owner for part in twins for owner in old.refined[part].sources if now.get(owner) in world.parts}
    same = {owner for owner in seen if _is_same(old, was[owner], world, now[owner])}
    records = [old.refined[part] for part in twins if same.issuperset(old.refined[part].sources)]
    for record in records:
        _copy_twin(old, was[record.owner], world, now[record.owner])
        sources = {owner: world.parts[now[owner]] for owner in record.sources}
        revision = record.revision.partition("@")[0] + "-carried"
        world.refined[now[record.owner]] = Refined(record.owner, revision, record.key, sources)
    if len(records) < len(twins):
        world.announce("Where this change has altered the world, its refinement is gone. Refine it again.")
