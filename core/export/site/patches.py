"""What each stop of a site holds of its land, and where the user has changed that."""

from dataclasses import dataclass, replace

import numpy as np

from ...geometry import wrapped
from ...geometry.lifting import card_side
from ...geometry.projection import in_axes, lengths, pixel_indices, rotation
from ...storage.images import read_mask
from ...storage.objects.catalogue import objects_in
from ...storage.objects.directed import directed_part
from ...storage.objects.staging import Staging
from ...storage.sheets import read_sheets
from ...storage.world import SKY_MASK, World, sphere_name
from ...types import Array, Sheet
from .options import OPTIONS
from .samples import Print, Samples, sampled

STILL = 1e-3  # Of its distance. A position that lies off by less was only stored again.
_NONE = np.empty((0, 3), np.float32)


@dataclass(frozen=True)
class Patch:
    stop: int
    station: Array
    axes: Array  # Its photograph's, as columns.
    samples: Samples
    prints: list[Print]
    sky: Array  # Where its photograph shows sky, and it has no land.
    gone: Array  # (N, 3) land that its photograph shows, and that is no longer there.
    added: Array  # Land that was not there.
    repainted: Array

    def in_axes(self, positions: Array) -> Array:
        return in_axes(positions, self.station, self.axes)


def _changes(made: list[Sheet], land: list[Sheet], station: Array) -> tuple[Array, Array, Array]:
    """Return the positions that are gone, added and repainted."""
    before = {(sheet.layer, sheet.name, sheet.picture.shape, sheet.mask.shape): sheet for sheet in made}
    gone, added, repainted = [_NONE], [_NONE], [_NONE]
    for now in land:
        if (was := before.pop((now.layer, now.name, now.picture.shape, now.mask.shape), None)) is None:
            added.append(now.positions[now.mask])
        elif not all(np.array_equal(*each) for each in zip(_arrays(was), _arrays(now), strict=True)):
            rounding = STILL * np.maximum(lengths(was.positions - station), 1)
            stays = was.mask & now.mask & (lengths(was.positions - now.positions) < rounding)
            gone.append(was.positions[was.mask & ~stays])
            added.append(now.positions[now.mask & ~stays])
            repainted.append(now.positions[stays & (was.colour != now.colour).any(axis=2)])
    gone += [sheet.positions[sheet.mask] for sheet in before.values()]
    return np.concatenate(gone), np.concatenate(added), np.concatenate(repainted)


def _arrays(sheet: Sheet) -> tuple[Array, ...]:
    return sheet.mask, sheet.colour, sheet.positions


def patch_of(world: World, stop: int, staging: Staging) -> Patch | None:
    """Return None if the user has deleted all of its land."""
    part, station = sphere_name(stop), world.stations[stop].astype(np.float32)
    if staging.as_found:  # Blender moves the objects itself, and what it uncovers must be sound.
        names = (name for thing in objects_in(world, part) for name in thing.copies)
        staging = replace(staging, as_found=False, hidden=tuple(names))
    land = [sheet for sheet in directed_part(world, part, staging).land if not card_side(sheet)]
    if not land:
        return None
    axes = rotation(float(world.yaw(stop))).astype(np.float32)
    samples, prints = zip(*(sampled(s, k, stop, station) for k, s in enumerate(land)), strict=True)
    gone, added, repainted = _changes(read_sheets(world, part), land, station)
    sky = read_mask(world.file(part, SKY_MASK))
    covered = np.zeros_like(sky)
    covered.ravel()[pixel_indices(in_axes(added, station, axes), sky.shape[1])] = True
    sky &= ~wrapped.dilate(covered, np.degrees(OPTIONS.sample) * wrapped.per_degree(sky))
    return Patch(stop, station, axes, Samples.join(samples), list(prints), sky, gone, added, repainted)
