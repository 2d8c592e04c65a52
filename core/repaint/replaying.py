"""Apply a world's strokes in their order. What each has left is stored by a key of all that went into it."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..geometry import wrapped
from ..geometry.projection import bearings
from ..protocols import Inpainter
from ..route.frames import Frame, point_of
from ..storage.atomic import remove, write_json
from ..storage.changes.repainted import keep_only, painting_file
from ..storage.changes.strokes import Stroke
from ..storage.identities import ids_of, subject_of
from ..storage.images import read_colour, write_image
from ..storage.refinements import own_folder
from ..storage.steps import file_hash, key_of
from ..storage.world import POINTS, REPAINTED, Repainted, World, is_join, number_of
from ..types import Array, Fill, Sheet
from .applying import Scene, Unpainted, parts_along
from .lasso import Lasso, MissError
from .options import OPTIONS
from .twins import link_twin, store_twin

_RESULT = "result.json"
_Writer = Callable[[str, str], bool]  # Stores a part into a folder if a stroke has changed it, and tells.


def world_from_stroke(world: World, part: str) -> Frame:
    """Return the axes of a sphere's panorama, or those of a link from its middle."""
    if not is_join(part):
        return Frame(point_of(world.eye_of(part)), world.yaw(number_of(part)) if world.headings else 0.0)
    start, end = world.stations[list(world.stops_of(part))]
    return Frame(point_of(world.eye_of(part)), float(np.degrees(bearings(end - start))))


def _picture_of(world: World, part: str) -> str:
    subjects = [subject_of(world.spec, stop) for stop in world.stops_of(part)]
    return key_of(subjects, world.spec.join_seed(number_of(part)) if is_join(part) else None)


def _painting(world: World, stroke: Stroke, inpainter: Inpainter | None, unpainted: Unpainted) -> Array:
    """A model paints once. Its picture is kept in the stroke's own axes, so that no later change needs it."""
    path, yaw = painting_file(world, stroke), world_from_stroke(world, world.owned()[stroke.owner]).yaw
    if not path.is_file():
        if not inpainter:
            raise MissError("Its painting is no longer in the folder.", "Try it again.")
        given, hole = unpainted()

        def write(picture: Array) -> None:
            write_image(path, wrapped.turn(picture * wrapped.dilate(hole, 8)[..., None], -yaw))

        inpainter.fill_joins([Fill(stroke.prompt, stroke.seed, lambda: (given, hole), write)])
    return wrapped.turn(read_colour(path), yaw)


class _Replay:
    """A stroke's key needs no file, so only those whose results are wanted and missing are made."""

    def __init__(self, world: World, inpainter: Inpainter | None) -> None:
        self.world, self._inpainter = world, inpainter
        self._owned, self._bases = world.owned(), world.base_hashes()
        self.steps: dict[str, tuple[Stroke, dict[str, str]]] = {}  # By key, with the keys that it builds on.
        self.latest: dict[str, str] = {}  # By owner.

    def add(self, stroke: Stroke) -> str:
        world, home = self.world, self._owned.get(stroke.owner, "")
        if home not in self._bases:
            raise MissError(
                f"Its {'join' if stroke.owner.startswith('join') else 'stop'} is not in the world.", ""
            )
        if _picture_of(world, home) != stroke.picture:
            raise MissError(f"Its {'join' if is_join(home) else 'sphere'} shows another picture now.", "")
        stroke_from_world, inputs = world_from_stroke(world, home).inverse(), {}
        for owner in (owner for owner in stroke.parts if self._owned.get(owner) in self._bases):
            frame = stroke_from_world @ world.world_from_part(part := self._owned[owner])
            pose = np.round([*frame.origin, frame.yaw], 2) + 0.0
            inputs[owner] = self.latest.get(owner, self._bases[part]), pose.tolist()
        key = key_of(asdict(stroke), asdict(OPTIONS), inputs)
        self.steps[key] = stroke, {owner: self.latest.get(owner, "") for owner in inputs}
        self.latest |= dict.fromkeys(inputs, key)
        return key

    def _record(self, key: str, name: str, field: str) -> str:
        """Read what is written last into a folder, and make the stroke if that is not there."""
        path = self.world.file(REPAINTED, key, name, _RESULT)
        if not path.is_file():
            self._make(key)
        try:
            return str(json.loads(path.read_bytes())[field])
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged.", "Delete it, and run this again.") from error

    def lack(self, key: str) -> str:
        """Say why a stroke found nothing to work on, if so."""
        return self._record(key, ".", "lack")

    def shown_with(self, keys: dict[str, str]) -> World:
        """Return the world with some parts as the strokes of these keys have left them."""
        records = {
            owner: Repainted(self._bases[self._owned[owner]], key, self._record(key, owner, "revision"))
            for owner, key in keys.items()
            if key
        }
        return replace(self.world, repainted=records)

    def _make(self, key: str) -> None:
        stroke, sources = self.steps[key]
        world, parts = self.shown_with(sources), [self._owned[owner] for owner in sources]
        try:
            scene = Scene(world, parts, stroke.carried(world_from_stroke(world, self._owned[stroke.owner])))
            if abs(np.log(scene.distance / stroke.distance)) > np.log(OPTIONS.moved_away):
                raise MissError("What it was drawn round is no longer there.", "")
            after = scene.repainted(_patch_name(stroke), partial(_painting, world, stroke, self._inpainter))
        except MissError as error:
            self.store(key, world, lambda *_: False, error.cause)
        else:
            self.store(key, world, _twin_writer(scene, after))

    def store(self, key: str, world: World, write: _Writer, lack: str = "") -> None:
        """A twin that is there already stays, since the manifest may show it."""
        for owner in self.steps[key][1]:
            part, folder = self._owned[owner], f"{REPAINTED}/{key}/{owner}"
            if world.file(folder, _RESULT).is_file():
                continue
            remove(own_folder(world, folder))
            if write(part, folder):
                revision = file_hash(world.file(folder, POINTS))
            else:
                link_twin(world, part, folder)
                revision = world.revisions()[part].partition("@")[0]
            write_json(world.file(folder, _RESULT), {"revision": revision})
        write_json(world.file(REPAINTED, key, _RESULT), {"lack": lack})


def _twin_writer(scene: Scene, after: dict[str, list[Sheet]]) -> _Writer:
    def write(part: str, folder: str) -> bool:
        if has_changed := part in scene.changed(after):
            store_twin(scene.world, part, folder, scene.stored[part], after[part], scene.lasso.eye)
        return has_changed

    return write


def _patch_name(stroke: Stroke) -> str:
    return f"patch-{key_of(stroke.outline, stroke.distance)[:8]}"


def _replayed(world: World, inpainter: Inpainter | None) -> tuple[_Replay, dict[int, str], dict[int, str]]:
    """Return also, by number, the key of each stroke that has a place, and why the others have none."""
    replay, keys, lacks = _Replay(world, inpainter), {}, {}
    for number, stroke in enumerate(world.past.strokes):
        try:
            keys[number] = replay.add(stroke)
        except MissError as error:
            if ids_of(stroke.owner) <= world.remembered_ids:
                lacks[number] = error.cause
    return replay, keys, lacks


def apply_strokes(world: World) -> None:
    """Let the world show its strokes, and name those that cannot apply. The caller saves it."""
    replay, keys, lacks = _replayed(world, None)
    world.repainted = replay.shown_with(replay.latest).repainted
    lacks |= {number: lack for number, key in keys.items() if (lack := replay.lack(key))}
    world.resting = [f"Stroke {number} is kept, but not shown. {lacks[number]}" for number in sorted(lacks)]
    for sentence in world.resting:
        world.announce(sentence)


def add_stroke(world: World, stroke: Stroke, inpainter: Inpainter | None) -> None:
    """Make a new stroke, which is given in the world's frame, and list it. `apply_strokes` then shows it."""
    replay = _replayed(world, None)[0]
    shown = replay.shown_with(replay.latest)
    scene = Scene(shown, parts_along(shown, Lasso(stroke)), stroke)
    home, owners = scene.main_part, world.owners()
    stroke = stroke.carried(world_from_stroke(world, home).inverse())
    stroke = replace(
        stroke, owner=owners[home], picture=_picture_of(world, home), distance=round(scene.distance, 3)
    )
    after = scene.repainted(_patch_name(stroke), partial(_painting, shown, stroke, inpainter))
    if not (changed := scene.changed(after)):
        raise UserError("That stroke would change nothing.", "Circle land, or use Erase for a thing.")
    parts = [part for part in after if part in (*changed, *scene.seen, *scene.sources)]
    stroke = replace(stroke, parts=tuple(owners[part] for part in parts))
    replay.store(replay.add(stroke), shown, _twin_writer(scene, after))
    world.past = world.past.with_stroke(len(world.past.strokes), stroke, world.spec.stops)


def try_again(world: World, seed: int, inpainter: Inpainter | None) -> None:
    """Give the last stroke another seed, and make it."""
    number = len(world.past.strokes) - 1
    world.past = world.past.with_stroke(number, replace(world.past.strokes[-1], seed=seed), world.spec.stops)
    replay, keys, lacks = _replayed(world, inpainter)
    if lack := replay.lack(keys[number]) if number in keys else lacks.get(number, "Its stop has left."):
        raise UserError(f"Stroke {number} cannot be tried again. {lack}", "Draw a new one.")


def tidy(world: World) -> None:
    """Delete stored parts that are neither shown, nor needed to try the last stroke again or undo it."""
    replay, keys, _ = _replayed(world, None)
    wanted = set(replay.latest.items()) | set(replay.steps[keys[max(keys)]][1].items() if keys else ())
    keep_only(world, set(keys.values()), wanted)
