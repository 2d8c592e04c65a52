"""The commands by which the user adds to what matching found: where a photograph stood, and a length."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...capture.clicked_pose import OPTIONS, clicked_pose
from ...errors import UserError
from ...geometry.projection import lengths, pixel_indices, unit_vectors
from ...pipeline.survey import DEPTH, read_at
from ...pipeline.walks.by_hand import applies, poses_by_id, ruler_of
from ...protocols import Reporter
from ...route.frames import Frame, point_of
from ...spec import SPACING_RANGE
from ...storage.changes.by_hand import (
    BY_HAND,
    End,
    Entry,
    Length,
    Placing,
    given_for,
    read_by_hand,
    write_by_hand,
)
from ...storage.changes.snapshots import open_finished
from ...storage.changes.versions import require_part
from ...storage.manifest import open_world
from ...storage.objects.records import restoring
from ...storage.steps import Part
from ...storage.world import PANORAMA, SKY_MASK, World
from ...types import Array
from ...validation import require_range
from ..building import build
from ..model_options import add_model_arguments

CLICK_REACH = 0.6  # Degrees. A corner that is clicked belongs to the thing in front,
IN_FRONT = 0.8  # which is at most this share of the distance to what lies behind it.
SHORTEST = 2.0  # Degrees that a known length must span, or a pixel would change it by a fifth.
HEIGHT_RANGE = 0.1, 30.0  # m of a camera over the ground, from a toy's to a drone's.


def _open(folder: Path, reporter: Reporter) -> World:
    """A command of these that was stopped measures again in the world as it was before."""
    world = open_world(folder)
    return (world if world.past.unfinished else open_finished(folder, reporter)).require_complete()


def _rebuild(world: World, entries: Sequence[Entry], arguments: Namespace, reporter: Reporter) -> World:
    with restoring([world.users_file(BY_HAND)]):
        write_by_hand(world, entries)
        return build(open_world(arguments.folder).spec, arguments.folder, arguments, reporter)


def _take_back(kind: type[Entry], arguments: Namespace, reporter: Reporter) -> None:
    world = _open(arguments.folder, reporter)
    require_part(world, "sphere", arguments.sphere)
    entry = given_for(world, arguments.sphere, kind)
    if not entry and open_world(arguments.folder).complete:
        what = "was not placed by hand" if kind is Placing else "is in no site with a known length"
        raise UserError(f"Sphere {arguments.sphere} {what}.", "Give the number of one that you mean.")
    _rebuild(world, [other for other in read_by_hand(world) if other != entry], arguments, reporter)


def _photograph(world: World, sphere: int) -> Part:
    part = Part(world, require_part(world, "sphere", sphere))
    if not world.spec.stops[sphere].panorama:
        raise UserError(f"Sphere {sphere} is not a 360° photograph.", "Only those can stand in a site.")
    return part


def _clicked(world: World, sphere: int, pixels: Array) -> Array:
    """Return (N, 3) metres to what (N, 2) pixels of a sphere's panorama show, in that picture's frame."""
    part, width = _photograph(world, sphere), world.spec.width
    if not ((pixels >= -0.5) & (pixels <= (width - 0.5, width / 2 - 0.5))).all():
        raise UserError(
            f"A pixel lies outside {part.file(PANORAMA)}, which is {width}×{width // 2}.",
            "Count from its top left corner.",
        )
    rays = unit_vectors(*((np.pi, np.pi / 2) - 2 * np.pi * (pixels + 0.5) / width).T)
    depth, sky = (read_at(part, name, world.spec.geometry_width) for name in (DEPTH, SKY_MASK))
    aside = np.radians(CLICK_REACH) * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    around = np.where(sky, np.inf, depth).ravel()[pixel_indices(rays[:, None] + aside, depth.shape[1])]
    metres = np.where(around.min(axis=1) < IN_FRONT * around[:, 0], around.min(axis=1), around[:, 0])
    if np.isinf(metres).any():
        raise UserError(
            f"Click {np.isinf(metres).argmax() + 1} in sphere {sphere} is on the sky.", "Click on a thing."
        )
    return rays * metres[:, None]


class Place:
    """Say where a photograph was taken that matching could not place. It joins the site of another."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--sphere", type=int, required=True, metavar="K", help="counted from 0")
        parser.add_argument("--beside", type=int, metavar="J", help="a sphere that shows the same place")
        how = parser.add_mutually_exclusive_group(required=True)
        how.add_argument(
            "--same",
            type=float,
            nargs=4,
            action="append",
            metavar=("XK", "YK", "XJ", "YJ"),
            help="pixels of one thing in the panorama.png of K and of J; give three or more",
        )
        how.add_argument(
            "--at", type=float, nargs=3, metavar=("AHEAD", "LEFT", "UP"), help="metres from J, as J looks"
        )
        how.add_argument("--take-back", action="store_true", help="make it a place of its own again")
        parser.add_argument("--turn", type=float, metavar="DEG", help="with --at: K looks this far left of J")
        add_model_arguments(parser)

    def _asked(self, world: World, arguments: Namespace, reporter: Reporter) -> Frame:
        """Return the frame of the sphere's panorama in the other's."""
        own, other = arguments.sphere, arguments.beside
        if arguments.at:
            require_range("turn", arguments.turn or 0, -360, 360)
            require_range(
                "distance", float(lengths(np.array(arguments.at))), OPTIONS.min_baseline, SPACING_RANGE[1]
            )
            return Frame(tuple(arguments.at), arguments.turn or 0)
        pixels, heights = np.array(arguments.same), world.camera_heights.tolist()
        # Its depth was made for its own height, and the site may have been given another scale.
        ours = _clicked(world, own, pixels[:, :2]) * heights[other] / heights[own]
        found = clicked_pose(np.stack([ours, _clicked(world, other, pixels[:, 2:])], axis=1), heights[other])
        metres = lengths(np.array(found.other_from_own.origin))
        reporter.emit(
            "note",
            message=f"Sphere {own} was taken {metres:.1f} m from sphere {other}, give or take "
            f"{found.position_error:.1f} m. The clicks agree within {found.miss:.1f}°.",
        )
        return found.other_from_own

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        if arguments.turn is not None and not arguments.at:
            raise UserError("--turn needs --at.", "Clicks give the turn by themselves.")
        if arguments.take_back:
            return _take_back(Placing, arguments, reporter)
        world, own, other = _open(arguments.folder, reporter), arguments.sphere, arguments.beside
        if other in (None, own):
            raise UserError("Nothing says where it belongs.", "Give --beside with another sphere's number.")
        for sphere in (own, other):
            _photograph(world, sphere)
        ids, entries = (world.spec.stop_id(own), world.spec.stop_id(other)), read_by_hand(world)
        kept = [entry for entry in entries if not (isinstance(entry, Placing) and {*entry.stops} == {*ids})]
        if kept == entries and other in world.graph.place_of(own).stops:
            raise UserError(
                f"Spheres {own} and {other} stand in one site already.",
                "If one of them was placed by hand, take that back first.",
            )
        frame, poses = self._asked(world, arguments, reporter), poses_by_id(world)
        # A levelled panorama's centre is rounded to whole pixels, and an entry speaks of the photograph's.
        ours, theirs = (Frame(yaw=float(np.degrees(poses[stop_id].tilt[2]))) for stop_id in ids)
        frame = theirs.inverse() @ frame @ ours
        turn, ruler = round((frame.yaw + 180) % 360 - 180, 2), ruler_of(poses, ids[1])
        placing = Placing(*ids, point_of(np.array(frame.origin)), turn, ruler)
        _rebuild(world, [*kept, placing], arguments, reporter)
        return None


def _measured(world: World, ends: Sequence[Sequence[float]]) -> tuple[list[Array], Array]:
    """Return where each end lies in its panorama's frame, and both in the world."""
    own = [_clicked(world, int(sphere), np.array([pixel]))[0] for sphere, *pixel in ends]
    frames = (Frame(point_of(world.stations[int(k)]), world.yaw(int(k))) for k, *_ in ends)
    return own, np.array([frame.apply(point) for frame, point in zip(frames, own, strict=True)])


class Scale:
    """Give a site its true size, by one known length between two points."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--sphere", type=int, required=True, metavar="K", help="one of the site's")
        how = parser.add_mutually_exclusive_group(required=True)
        how.add_argument(
            "--ends",
            type=float,
            nargs=4,
            metavar=("X", "Y", "X2", "Y2"),
            help="two pixels of its panorama.png",
        )
        how.add_argument("--take-back", action="store_true", help="the site's known length")
        parser.add_argument("--other", type=int, metavar="J", help="the second end is in sphere J's instead")
        parser.add_argument("--metres", type=float, metavar="M", help="the length; without it, only measure")
        add_model_arguments(parser)

    def run(self, arguments: Namespace, reporter: Reporter) -> None:
        if arguments.take_back:
            return _take_back(Length, arguments, reporter)
        world, metres = _open(arguments.folder, reporter), arguments.metres
        spheres = arguments.sphere, arguments.sphere if arguments.other is None else arguments.other
        ends = (spheres[0], *arguments.ends[:2]), (spheres[1], *arguments.ends[2:])
        own, points = _measured(world, ends)
        if spheres[1] not in (place := world.graph.place_of(spheres[0])).stops:
            raise UserError("Spheres {} and {} are not in one site.".format(*spheres), "Place them first.")
        now = float(lengths(points[1] - points[0]))
        if metres is None:
            return print(f"{now:.3f} m")
        require_range("length", metres, 0.01, 1000)
        if now < np.radians(SHORTEST) * max(map(lengths, own)):
            raise UserError("The two ends lie too close together.", "Choose a longer thing, or a nearer one.")
        height = world.camera_heights[spheres[0]] * metres / now
        if not place.is_captured:
            raise UserError(
                f"Sphere {spheres[0]} is in no site, so its size follows from the camera's height alone.",
                f"For that length, generate it with an eye height of {height:.2f} m.",
            )
        if not HEIGHT_RANGE[0] <= height <= HEIGHT_RANGE[1]:
            raise UserError(
                f"That measures {now:.2f} m now. At {metres:g} m the camera would be {height:.2f} m high.",
                "Give the length in metres, and click on both its ends.",
            )
        poses, ids = poses_by_id(world), list(map(world.spec.stop_id, spheres))
        first, second = (
            End(stop_id, point_of(Rotation.from_rotvec(poses[stop_id].tilt).apply(point, inverse=True)))
            for stop_id, point in zip(ids, own, strict=True)
        )
        site = {stop_id: poses[stop_id] for stop_id in map(world.spec.stop_id, place.stops)}
        kept = [old for old in read_by_hand(world) if not (isinstance(old, Length) and applies(site, old))]
        length = Length(metres, (first, second), ruler_of(poses, ids[0]))
        world = _rebuild(world, [*kept, length], arguments, reporter)
        ends = [(world.stop_ids.index(stop_id), *end[1:]) for stop_id, end in zip(ids, ends, strict=True)]
        built = float(lengths(np.subtract(*_measured(world, ends)[1])))
        reporter.emit("note", message=f"That length measured {now:.2f} m, and now measures {built:.2f} m.")
        return None


COMMANDS = (Place(), Scale())
