"""What `generate` is asked for: its options, laid over a spec file or over the world in its folder."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..pipeline.sources.naming import as_stored
from ..pipeline.walks.solving import POSE
from ..route.branching.network import placed_as
from ..route.branching.spreading import is_closed, spread, stretches_of
from ..spec import ABLATIONS, EXAMPLE_PANORAMAS, MAX_SPHERES, WORDS, Ablation, Stop, Way, WorldSpec
from ..storage.changes.past import Stops, linked_pairs
from ..storage.changes.versions import without_stopped_change
from ..storage.folders import source_digests, stored_world
from ..storage.identities import file_digest, source_of
from ..storage.manifest import open_world
from ..storage.parts import stored_parts
from ..storage.world import SOURCES, World, sphere_name
from .blender import BlenderChild
from .gathering import Gatherer
from .stop_options import FILE_SETTINGS, NO_SOURCE, file_settings, stops_from, turned_for, worded

DEFAULT_SPHERES = 3
AUTO = "auto"
SETTINGS = (
    "seed",
    "quality",
    "layout",
    "spacing",
    "radius",
    "eye_height",
    "sky",
    "match_colour",
    "true_size",
)
_DIRECTED = (
    "seed",
    "join_seed",
    "heading",
    "keep",
    "leave_by",
    "link",
    "offset",
    "spacing",
)  # What other commands set.
_OTHER_WAYS = "Give a new folder; or --out alone, to go on with that world; or --replace, to let them go."


def requested(arguments: Namespace, gatherer: Gatherer) -> WorldSpec:
    has_files = arguments.panorama or arguments.image
    sources = (arguments.spec, arguments.example, has_files or (arguments.spec and arguments.prompt))
    if sum(map(bool, sources)) > 1:
        raise UserError(
            "The world has more than one source.", "Give only one of --example, --spec and files or prompts."
        )
    if (count := arguments.spheres) is not None and not 1 <= count <= MAX_SPHERES:
        raise UserError(f"The number of spheres is {count}.", f"Give a value from 1 to {MAX_SPHERES}.")
    stored = stored_world(arguments.out)
    if stored and arguments.seed not in (None, stored.spec.seed):
        # Every part derives its seed anew. A heading is the user's own choice.
        stops = tuple(
            replace(stop, seed=None, join_seed=None, links=tuple(replace(k, seed=None) for k in stop.links))
            for stop in stored.spec.stops
        )
        stored = replace(stored, spec=replace(stored.spec, stops=stops))
    if has_files or arguments.example or arguments.prompt:
        spec = _from_sources(arguments, stored)
    elif arguments.spec:
        spec = _with_options(_from_file(arguments, stored, gatherer), arguments)
    elif stored or stored_parts(arguments.out):
        spec = _with_options((stored or open_world(arguments.out)).spec, arguments)
    else:
        raise UserError(*NO_SOURCE)
    if stored is None and not arguments.replace:
        _require_same_remains(spec.stops, arguments.out)
    changes = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    changes |= {"spacing": None} if arguments.spacing == AUTO else {}
    lines = {"path": arguments.via or spec.path, "area": arguments.area or spec.area}
    spec = replace(spec, **changes, **{name: tuple(map(tuple, points)) for name, points in lines.items()})
    spec = _on_its_path(spec, stored, arguments)
    if spec.has_own_places and arguments.spacing not in (None, AUTO):
        message = "The stops of a loop or a branch have places of their own, so --spacing moves none of them."
        gatherer.reporter.emit("note", message=message)
    return spec


def _on_its_path(spec: WorldSpec, stored: World | None, arguments: Namespace) -> WorldSpec:
    """Lay the stops along a new path, or round one that is closed. On the path that they have, they stay."""
    old, path = stored.spec if stored else None, np.array(spec.path, float)
    if old and old.path == spec.path:
        have_changed = len(spec.stops) > len(old.stops) or old.has_own_places > spec.has_own_places
        if not (have_changed and is_closed(path)):
            return spec
    if arguments.spec and not arguments.via and _says_where(_read_json(arguments.spec)):
        return spec
    pairs, last = linked_pairs(spec.stops), len(spec.stops) - 1
    ring = {*pairwise(range(last + 1)), (0, len(old.stops) - 1 if old else last)}
    if pairs - ring and not arguments.replace:
        raise UserError(
            "The world has branches or links of its own, which laying it along the path would undo.",
            "Change its stops with `move` and `branch`; or give --replace, to let those links go.",
        )
    stops = _as_chain(spec.stops)
    return replace(spec, stops=spread(stops, stretches_of([path])) if is_closed(path) else stops)


def _says_where(data: Any) -> bool:
    """Tell whether a spec's file speaks of its stops' own places and links."""
    return any({"at", "links"} & given.keys() for given in data["stops"])


def _as_chain(stops: Stops) -> Stops:
    """Each follows the one before it, by the link that it has from there."""
    chain = []
    for index, stop in enumerate(stops):
        if stop.at:
            way = next((way for way in stop.links if way.start == index - 1), Way(0))
            stop = replace(stop, at=None, forward=0.0, link=way.layout, join_seed=way.seed)
        chain.append(replace(stop, links=()))
    return tuple(chain)


def requested_ablation(arguments: Namespace) -> Ablation:
    """Lay the options over what the spec's file says, once `requested` has accepted that."""
    given = [_read_json(arguments.spec) if arguments.spec else {}, vars(arguments)]
    return Ablation(**{name: one[name] for one in given for name in ABLATIONS if one.get(name) is not None})


def _with_options(spec: WorldSpec, arguments: Namespace) -> WorldSpec:
    stops = spec.stops
    if arguments.spheres not in (None, len(stops)):
        raise UserError(
            f"{arguments.spec or arguments.out} has {len(stops)} stops, not {arguments.spheres}.",
            "Leave out --spheres. `extend` adds spheres.",
        )
    uses, used, changed = Counter(stop.panorama for stop in stops), Counter(), []
    for stop in stops:
        settings = file_settings(arguments, stop)
        if arguments.heading is not None:
            use = used[stop.panorama] if stop.panorama else 0
            settings["heading"] = turned_for(arguments.heading, use, uses[stop.panorama])
        used[stop.panorama] += 1
        changed.append(replace(stop, **settings))
    return replace(spec, stops=worded(changed, arguments))


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, RecursionError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read as JSON ({error}).", "Compare it with docs/commands.md."
        ) from error


def _from_file(arguments: Namespace, stored: World | None, gatherer: Gatherer) -> WorldSpec:
    """A stop of the world keeps what other commands did to it, unless the file speaks of that."""
    data = gatherer.spec(_read_json(arguments.spec))
    spec = WorldSpec.from_json(data)
    if stored is None:
        return spec
    ids = [stop.id for stop in as_stored(spec.stops, stored.folder, stored)]
    if not arguments.replace:
        _require_no_loss(ids, without_stopped_change(stored))
    old = {stop.id: stop for stop in stored.spec.stops}
    stops = []
    for stop, stop_id, given in zip(spec.stops, ids, data["stops"], strict=True):
        # Where the path starts is noted with the first stop.
        names = (*_DIRECTED, *WORDS, *["join_at"] * (not stops)) if stop_id in old else ()
        kept = {name: getattr(old[stop_id], name) for name in names if name not in given}
        stops.append(replace(stop, id=stop_id, **kept))
    if stored.spec.has_own_places and not _says_where(data):
        if len(stops) == len(stored.spec.stops):  # As `reorder` and `replace` do.
            stops = list(map(placed_as, stops, stored.spec.stops))
            spec = spec if "path" in data else replace(spec, path=stored.spec.path)
        elif not (arguments.replace or is_closed(np.array(spec.path, float))):
            raise UserError(
                f"The world in {stored.folder} has branches or loops, and the spec does not place its stops.",
                'Give each its "at" and "links", as world.json does; or --replace, to stand them in a row.',
            )
    if not any("remove_people" in given for given in (data, *data["stops"])):
        spec = replace(spec, remove_people=stored.spec.remove_people)
    return replace(spec, stops=tuple(stops))


def _require_no_loss(ids: list[int | None], stored: World) -> None:
    """One stop may be changed for another. More looks like an older spec, or another world's."""
    gone = [index for index, stop_id in enumerate(stored.stop_ids) if stop_id not in ids]
    if len(gone) == len(stored.stop_ids):
        raise _another_world(stored)
    was_extended = any(stored.stop_ids[index] in stored.past.extended for index in gone)
    if gone and (was_extended or len(ids) < len(stored.stop_ids)):
        raise UserError(
            f"The spec leaves out spheres of the world in {stored.folder}: {', '.join(map(str, gone))}.",
            _OTHER_WAYS,
        )


def _another_world(stored: World) -> UserError:
    return UserError(
        f"{stored.folder} holds another world, with {len(stored.spec.stops)} spheres.", _OTHER_WAYS
    )


def _require_same_remains(stops: Stops, folder: Path) -> None:
    """Without a manifest, only its files tell which world a folder holds."""
    if parts := stored_parts(folder):
        digests = set(map(file_digest, as_stored(stops, folder, None)))
        if source_digests(folder) - digests or sphere_name(len(stops)) in parts:
            raise UserError(
                f"{folder} holds a world that has lost its manifest, with other spheres than these.",
                f"Give all of its prompts and pictures, of which {SOURCES} has copies; or --replace.",
            )


def _readings(arguments: Namespace, stored: World | None) -> list[Stops]:
    """List what the options may mean: as many stops as the world has, with its prompts, or just theirs."""
    count = arguments.spheres
    if arguments.example:
        with BlenderChild(arguments.blender) as blender:
            names = EXAMPLE_PANORAMAS[:count]
            arguments.panorama = [Path(blender.call("studio.bundled_panorama", name=name)) for name in names]
    if count is None and not arguments.panorama and len(arguments.prompt or ()) <= 1:
        count = DEFAULT_SPHERES
    alone = stops_from(arguments, count)
    prompts = [stop.prompt for stop in stored.spec.stops] if stored else []
    given = max(len(arguments.panorama or ()), len(arguments.prompt or ()), 1)
    if arguments.spheres in (None, len(prompts)) and len(prompts) >= given and not arguments.replace:
        return [stops_from(arguments, len(prompts), prompts), alone]
    return [alone]


def _in_order_of(stored: World, stops: Stops) -> Stops:
    """A world with a captured place has chosen its own order, so its photographs may be given in any."""
    numbers = {stop_id: number for number, stop_id in enumerate(stored.stop_ids)}
    places = [numbers.get(copy.id or 0, len(numbers)) for copy in as_stored(stops, stored.folder, stored)]
    return tuple(stops[index] for index in np.argsort(places, kind="stable"))


def _from_sources(arguments: Namespace, stored: World | None) -> WorldSpec:
    """The world's stops must come first, in their order. Their settings stand unless they are given again."""
    readings = _readings(arguments, stored)
    if stored is None:
        return WorldSpec(readings[-1])
    if not arguments.replace and any(stored.folder.glob(f"spheres/*/{POSE}")):
        readings = [_in_order_of(stored, stops) for stops in readings]
    candidates = [(stops, stored.spec.stops) for stops in readings]
    for stops, old in (*candidates, (readings[-1], without_stopped_change(stored).spec.stops)):
        copies = as_stored(stops, stored.folder, stored)
        if list(map(source_of, copies[: len(old)])) == list(map(source_of, old)):
            added = (replace(copy, id=None) for copy in copies[len(old) :])
            return _carried(stops, [*old, *added], stored, arguments)
    if not arguments.replace:
        raise _another_world(stored)
    by_id = {stop.id: stop for stop in stored.spec.stops}
    copies = as_stored(readings[-1], stored.folder, stored)
    known = _as_chain(tuple(by_id.get(copy.id, copy) for copy in copies))
    return _carried(readings[-1], list(known), stored, arguments)


def _carried(stops: Stops, known: list[Stop], stored: World, arguments: Namespace) -> WorldSpec:
    """Lay the options over the `known` stops: each as the world has it, or would name it."""
    by_file = {stop.file: stop for stop in stored.spec.stops if stop.file}
    carried = []
    for new, old in zip(stops, known, strict=True):
        settings = {"heading": old.heading if new.heading is None else new.heading}
        settings |= {"name": new.name or old.name, "view": new.view or old.view}
        if old.id not in stored.stop_ids:
            # One more use of a file reads it as the others do.
            names = FILE_SETTINGS["panorama" if new.panorama else "image"]
            settings |= {name: getattr(by_file.get(old.file or "", new), name) for name in names}
        settings |= file_settings(arguments, new) | ({"prompt": new.prompt} if arguments.prompt else {})
        carried.append(replace(old, panorama=new.panorama, image=new.image, **settings))
    return replace(stored.spec, stops=tuple(carried))
