"""Keep the bodies in the mesh view and the world's `objects.json` the same.

A body that is not where it was when they last agreed was moved by the user, or by an undo, and is stored. Any
other follows the file, which the command line or another .blend may have changed.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....core.storage.objects.catalogue import with_changes
from ....core.storage.objects.changes import read_changes, store_changes
from ....core.storage.world import World
from ....core.types import Array
from ....core.validation import MAX_COORDINATE
from .. import display
from ..point_objects import parts_held
from ..world_links import REVISION
from .bodies import arrange, bodies_of, hand_over_copies, is_current, lands_of, pose_of, roster_of
from .ground import repaint
from .moved_points import add_modifier, show_in_points

_AGREED = "sphericaldreamer_agreed"  # On a land, for when the file is opened again: its bodies' poses.
SAME = 1.5e-3  # In m, or in the entries of a rotation. The file rounds them by less.

Poses = dict[str, list[Array]]  # By each object's sheet.
_agreed: dict[int, Poses] = {}  # By the land's session_uid. Undo does not reach it, so shows as a change.


def _same(one: list[Array], other: list[Array]) -> bool:
    return len(one) == len(other) and all(
        np.abs(a - b).max() < SAME * max(1, np.abs(a[:3, :3]).max()) for a, b in zip(one, other, strict=True)
    )


def _last_agreed(land: Any) -> Poses:
    if land.session_uid not in _agreed:
        stored = json.loads(land.get(_AGREED, "{}"))
        _agreed[land.session_uid] = {sheet: list(map(np.array, poses)) for sheet, poses in stored.items()}
    return _agreed[land.session_uid]


def _agree(land: Any, poses: Poses) -> None:
    _agreed[land.session_uid] = poses
    text = json.dumps({sheet: np.round(own, 4).tolist() for sheet, own in poses.items()})
    if land.get(_AGREED) != text:
        land[_AGREED] = text


def store(collection: Any, world: World) -> bool:
    """Store what the user has done since the last time. Return whether that was anything."""
    hand_over_copies(collection)
    stored, changes, found = read_changes(world), [], {}
    for land, bodies in bodies_of(lands_of(collection)).items():
        agreed = _last_agreed(land)
        poses = {sheet: [pose_of(body, land) for body in bodies[sheet]] for sheet in agreed}
        moved = {sheet for sheet in agreed if not _same(poses[sheet], agreed[sheet])}
        moved -= {sheet for sheet in moved if not (np.abs(poses[sheet]) < MAX_COORDINATE).all()}
        for thing in with_changes(roster_of(land), stored) if moved else ():
            if thing.sheet in moved:
                changes.append(thing.placed(list(map(thing.stand.placement, poses[thing.sheet]))))
                found[land] = agreed | {sheet: poses[sheet] for sheet in moved}
    if changes:
        store_changes(world, changes)
    for land, poses in found.items():
        _agree(land, poses)
    return bool(changes)


def follow(collection: Any, world: World) -> bool:
    """Show what is stored. Return whether a body had to be moved, added or removed for that."""
    stored, differed = read_changes(world), False
    for land, bodies in bodies_of(lands_of(collection)).items():
        things, agreed = with_changes(roster_of(land), stored), dict(_last_agreed(land))
        for thing in things:
            own, was = bodies[thing.sheet], agreed.get(thing.sheet)
            # By placements, which is all that the file can say: a sheared body is left as it is.
            if was is None or not _same(
                [thing.stand.matrix(thing.stand.placement(m)) for m in was], list(thing.copies.values())
            ):
                arrange(collection, land, thing, own)
                agreed[thing.sheet], differed = [pose_of(body, land) for body in own], True
        _agree(land, agreed)
        if is_current(land, world):
            repaint(land, world, things)
    return differed


def update_points(collection: Any, world: World) -> Iterator[bool]:
    """Update those that are shown, and pause after each that took a while."""
    revisions = world.revisions()
    for member in display.point_members(collection):
        is_fresh = member[REVISION].split() == list(map(revisions.get, parts_held(member)))
        if is_fresh and not member.hide_viewport and show_in_points(member, world):
            yield True


def sync(collection: Any, world: World) -> None:
    """Do it all at once, within an operator or a job that then makes an undo step."""
    for member in display.point_members(collection):
        add_modifier(member, world)
    store(collection, world)
    follow(collection, world)
    list(update_points(collection, world))


def forget() -> None:
    """Call it when another file is opened."""
    _agreed.clear()
