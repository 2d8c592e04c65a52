"""Store a part as a stroke has left it. Only what lies round the change is made and written again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry.healing import texel_positions
from ..geometry.resampling import Eyes, resample
from ..geometry.tiles import corners_of, quads_of
from ..route.frames import point_of
from ..route.roaming import Roaming
from ..storage.atomic import link_file
from ..storage.objects.bare import ON_POINTS, Mark, marks_of, write_bare
from ..storage.objects.catalogue import WorldObject, listed_objects
from ..storage.objects.listing import foot_of
from ..storage.packed import pack_points
from ..storage.sheets import geometry_files, rewrite_sheets
from ..storage.world import POINTS, TOUCHED, World, is_join, number_of
from ..types import Array, PointCloud, Sheet
from .lasso import crop, reaching
from .options import OPTIONS


def _changed(was: Sheet | None, now: Sheet) -> list[Sheet]:
    """Return the quads in which a sheet differs, as they were and as they are."""
    if was is None:
        return [now]
    differs = (was.mask != now.mask) | ((was.positions != now.positions) | (was.colour != now.colour)).any(
        axis=2
    )
    near = corners_of(~quads_of(~differs))
    return [crop(sheet, near & sheet.mask)[0] for sheet in (was, now) if quads_of(near & sheet.mask).any()]


def _points(world: World, part: str, sheet: Sheet, eye: Array) -> PointCloud:
    """Make them as fine as the part's own, and fine enough for the stroke's `eye`."""
    graph, spec, number = world.graph, world.spec, number_of(part)
    line = graph.links[number].line if is_join(part) else graph.line_around(number)
    line = np.vstack([line, line[-1]]).astype(np.float32)
    width = min(spec.width, spec.geometry_width * sheet.fineness)
    return resample(
        sheet, line, width, Eyes(eye[None], OPTIONS.coarseness), Roaming.of(spec, np.zeros(3)).seen_from
    )


def _marks(
    world: World,
    source: str,
    things: Sequence[WorldObject],
    pairs: Sequence[tuple[Sheet, Sheet]],
    rows: Array,
    fresh: PointCloud,
) -> dict[tuple[str, str], Mark]:
    """Carry over how the land looks without each object, but where the stroke has painted it.

    `rows` are the old points' new indices, or -1. The `fresh` points follow those.
    """
    marks = {}
    for thing in (replace(thing, placements=()) for thing in things):
        places, pixels = [np.zeros((0, 3), np.float32)], [np.zeros((0, 4), np.uint8)]
        on_points = marks_of(world, source, [thing], ON_POINTS, len(rows))
        is_hit = any((rows[at] < 0).any() for at, _ in on_points)
        for was, now in pairs:
            for at, own in marks_of(world, source, [thing], was.name, was.picture.size // 3):
                stays = (was.picture.reshape(-1, 3)[at] == now.picture.reshape(-1, 3)[at]).all(axis=1)
                marks[thing.sheet, was.name] = at[stays], own[stays]
                if is_hit:
                    texels, positions = texel_positions(now)
                    _, here, there = np.intersect1d(
                        at[stays], texels, assume_unique=True, return_indices=True
                    )
                    places.append(positions[there])
                    pixels.append(own[stays][here])
        for at, own in on_points:
            found = [(rows[at][rows[at] >= 0], own[rows[at] >= 0])]
            if len(fresh) and len(marked := np.vstack(places)):
                tree = KDTree(marked, balanced_tree=False)
                away, which = map(
                    np.asarray, tree.query(fresh.positions, distance_upper_bound=OPTIONS.thickness)
                )
                near = np.flatnonzero(away < 3 * fresh.radii)
                found.append((rows.max() + 1 + near, np.vstack(pixels)[which[near]]))
            marks[thing.sheet, ON_POINTS] = (
                np.concatenate([a for a, _ in found]),
                np.vstack([b for _, b in found]),
            )
    return {name: mark for name, mark in marks.items() if len(mark[0])}


def link_twin(world: World, part: str, folder: str) -> None:
    """Store the shown part as it is."""
    world.file(folder, "sheets").mkdir(parents=True)
    for name in (*geometry_files(world, source := world.shown(part)), TOUCHED):
        if world.file(source, name).is_file():
            link_file(str(world.file(source, name)), str(world.file(folder, name)))


def store_twin(
    world: World, part: str, folder: str, before: Sequence[Sheet], after: Sequence[Sheet], eye: Array
) -> None:
    """Store the shown part with the sheets `after` for those `before`, and any more."""
    source, old = world.shown(part), {sheet.name: sheet for sheet in before}
    changed = {sheet.name: sheet for sheet in after if sheet is not old.get(sheet.name)}
    stored, things = world.stored_points(part), listed_objects(world, source)
    spans = {thing.sheet: thing.points for thing in things}
    pieces = {name: _changed(old.get(name), sheet) for name, sheet in changed.items()}
    left = [sheet for sheet in after if quads_of(sheet.mask).any()]

    # The land's points do not say which sheet they are from, so all in a box round the change are replaced.
    places = (piece.positions[piece.mask] for name in pieces.keys() - spans for piece in pieces[name])
    on_land = np.vstack([np.zeros((0, 3), np.float32), *places])
    stays, fresh = np.ones(len(stored), bool), [PointCloud.none()]
    if len(on_land):
        slack = OPTIONS.thickness / 3 + OPTIONS.slack / 5 * np.abs(on_land - eye).max()
        low, high = on_land.min(axis=0) - slack, on_land.max(axis=0) + slack

        def in_box(cloud: PointCloud) -> Array:
            return np.all(
                [(axis >= low[k]) & (axis <= high[k]) for k, axis in enumerate(cloud.positions.T)], axis=0
            )

        stays = ~in_box(stored)
        sides = np.vstack([np.eye(3), -np.eye(3)]), np.append(low, -high) - slack
        for sheet in (sheet for sheet in left if sheet.name not in spans):
            if (reached := reaching(sheet, *sides)).any():
                cloud = _points(world, part, crop(sheet, reached)[0], eye)
                fresh.append(cloud.select(in_box(cloud)))
    for name, (first, end) in spans.items():
        stays[first:end] = name not in changed
    rows, land = np.where(stays, np.cumsum(stays) - 1, -1), PointCloud.join(fresh)
    clouds, listed = [stored.select(stays), land], []
    for thing in (thing for thing in things if any(sheet.name == thing.sheet for sheet in left)):
        if sheet := changed.get(thing.sheet):
            first = sum(map(len, clouds))
            clouds.append(_points(world, part, sheet, eye))
            rise = foot_of(sheet)[2] - foot_of(old[sheet.name])[2]
            foot = point_of(np.add(thing.stand.foot, (0, 0, rise)))
            thing = replace(
                thing, stand=replace(thing.stand, foot=foot), points=(first, first + len(clouds[-1]))
            )
        else:
            first = int(stays[: thing.points[0]].sum())
            thing = replace(thing, points=(first, first + thing.points[1] - thing.points[0]))
        listed.append(thing)

    move = world.world_from_part(part).inverse()
    pairs = [(old[sheet.name], sheet) for sheet in left if sheet.name in old]
    write_bare(world, folder, _marks(world, source, listed, pairs, rows, land))
    pack_points(world.file(folder, POINTS), move.carry(PointCloud.join(clouds)))
    eyes = np.array([eye, world.eye_of(part)], np.float32)
    touched = [resample(piece, eyes, OPTIONS.touched) for own in pieces.values() for piece in own]
    touched = [replace(cloud, radii=2 * cloud.radii) for cloud in touched]  # A photograph shows its rim too.
    touched.append(world.touched_points(part))
    pack_points(world.file(folder, TOUCHED), move.carry(PointCloud.join(touched)))
    written = [move.carry(sheet) for sheet in left if sheet.name in changed]
    same = [sheet for sheet in left if sheet.name not in changed]
    rewrite_sheets(world, source, folder, written, same, [thing.carried(move) for thing in listed])
