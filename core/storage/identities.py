"""Tell which of a world's stops a request means, and which picture each one shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import count

from ..spec import Stop, WorldSpec
from .changes.by_hand import read_by_hand
from .objects.changes import read_changes
from .objects.clicks import read_clicks
from .steps import key_of
from .world import EDITS, World

_OWNER = re.compile(r"stop-\d+|join-\d+-\d+")


def ids_of(*owners: str) -> set[int]:
    """Return the stops whose pictures the folders of these stops or joins hold. Other names hold none."""
    return {int(number) for owner in filter(_OWNER.fullmatch, owners) for number in owner.split("-")[1:]}


def file_digest(stop: Stop) -> str:
    """Return that of a stored stop, whose file is `sources/<digest>/<name>`."""
    return "/".join((stop.file or "").split("/")[1:2])


def source_of(stop: Stop) -> str:
    """Name what makes a stop the same stop. Beside a panorama, a prompt is only a setting."""
    return key_of(file_digest(stop), None if stop.panorama else stop.prompt)


def subject_of(spec: WorldSpec, index: int) -> str:
    """Name a sphere's picture as far as edits care: cleaning a photograph moves nothing in it."""
    stop = spec.stops[index]
    placing = stop.projection if stop.panorama else (stop.image_fov, spec.sphere_seed(index))
    return key_of(source_of(stop), stop.horizon, placing)


def origin_of(spec: WorldSpec, index: int) -> str:
    """Name the picture that a sphere is made from, at any quality."""
    stop = spec.stops[index]
    if stop.panorama:
        cleaning = (stop.nadir_patch, stop.keep_rig)
        return key_of(stop.panorama.split("/")[:2], stop.projection, stop.horizon, cleaning)
    placing = stop.image_fov if stop.horizon is None else (stop.image_fov, stop.horizon)
    return key_of((stop.image or "").split("/")[:2], placing, stop.prompt, spec.sphere_seed(index))


def painting_key(origin: str, painter: str, *retouching: object) -> str:
    return key_of("painting", origin, painter, *retouching)


def _by_settings(old: dict[int, Stop], new: dict[int, Stop]) -> dict[int, int]:
    """Among stops of one source that were only moved, added or removed, settings tell which is which."""
    groups = defaultdict(lambda: (Counter(), Counter()))
    bare = [{key: replace(stop.wordless, id=None) for key, stop in stops.items()} for stops in (old, new)]
    for side, stops in enumerate(bare):
        for stop in stops.values():
            groups[source_of(stop)][side][stop] += 1
    distinct = {
        stop
        for before, after in groups.values()
        if before <= after or after <= before
        for stop in before
        if before[stop] == after[stop] == 1
    }
    ids = {stop: stop_id for stop_id, stop in bare[0].items()}
    return {index: ids[stop] for index, stop in bare[1].items() if stop in distinct}


def _by_neighbours(old: dict[int, Stop], new: dict[int, Stop]) -> dict[int, int]:
    ids, places = list(old), list(new)
    before, after = ([source_of(stop) for stop in stops.values()] for stops in (old, new))
    runs = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return {places[run.b + k]: ids[run.a + k] for run in runs for k in range(run.size)}


def _first_free(sources: dict[int, str], new: dict[int, Stop]) -> dict[int, int]:
    free = defaultdict(list)
    for stop_id, source in sources.items():
        free[source].append(stop_id)
    return {index: ids.pop(0) for index, stop in new.items() if (ids := free[source_of(stop)])}


def _by_order(old: dict[int, Stop], new: dict[int, Stop]) -> dict[int, int]:
    return _first_free({stop_id: source_of(stop) for stop_id, stop in old.items()}, new)


def _worked_on(world: World) -> set[int]:
    """Return the stops that the user has worked on in any way. One that left returns as itself."""
    things = (*read_clicks(world), *(change.identity for change in read_changes(world)))
    owners = {thing.owner for thing in things} | {shelf.name for shelf in world.file(EDITS).glob("stop-*")}
    return ids_of(*owners) | {stop for entry in read_by_hand(world) for stop in entry.stops}


def identified(stops: Sequence[Stop], stored: World | None) -> tuple[Stop, ...]:
    """Give stored stops their ids. An id never passes to another source, so another world's is ignored."""
    old = dict(zip(stored.stop_ids, stored.spec.stops, strict=True)) if stored else {}
    former = stored.past.former if stored else {}
    known = former | {stop_id: source_of(stop) for stop_id, stop in old.items()}
    ids: dict[int, int] = {}
    unheard: dict[int, int] = {}  # Ids that this world never gave. They count only for stops that prove new.
    for index, stop in enumerate(stops):
        if stop.id is None or stop.id in (*ids.values(), *unheard.values()):
            continue
        if stop.id not in known:
            unheard[index] = stop.id
        elif known[stop.id] == source_of(stop):
            ids[index] = stop.id

    def nameless() -> dict[int, Stop]:
        return {index: stop for index, stop in enumerate(stops) if index not in ids}

    for match in (_by_settings, _by_neighbours, _by_order):
        ids |= match({key: stop for key, stop in old.items() if key not in ids.values()}, nameless())
    if stored and nameless():
        waiting = _worked_on(stored) - set(ids.values())
        ids |= _first_free({key: source for key, source in former.items() if key in waiting}, nameless())
    ids = unheard | ids
    ids |= dict(zip(nameless(), count(max((*known, *ids.values()), default=-1) + 1), strict=False))
    return tuple(replace(stop, id=ids[index]) for index, stop in enumerate(stops))
