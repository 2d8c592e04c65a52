"""Paint an atlas from the photographs that show each texel best, and from the sheets where none does."""

from collections.abc import Callable

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.parallel import in_parallel
from ...geometry.projection import panorama_pixels
from ...types import Array
from ..nearest import nearest_in
from .options import OPTIONS
from .patches import Patch
from .samples import colours_at
from .unwrapping import Atlas
from .witnesses import Jury

AT_ONCE = 200_000  # Texels
PADDING = 2  # Columns that cubic interpolation reads past a photograph's seam.


def _shares(points: Array, normals: Array, jury: Jury) -> tuple[list[tuple[int, Array, Array]], Array]:
    """List each photograph with the points that it colours and its share of them, then the sheets' share."""
    heard, (total, cover) = [], np.zeros((2, len(points)))
    for said in jury.heard(points):
        off = np.abs(said.before / said.distance)
        way = jury.photographs.stations[said.index] - points[said.which]
        facing = np.einsum("ni,ni->n", way, normals[said.which]) / said.distance
        shown = (
            said.colour
            * said.is_land
            * wrapped.smoothstep(off, *OPTIONS.shown)
            * wrapped.smoothstep(facing, *OPTIONS.behind)
        )
        cost = (np.log(said.distance) + said.penalty) / OPTIONS.blend_cost + (off / OPTIONS.agreement) ** 2
        heard.append((said.index, said.which, weight := shown * np.exp(-cost.astype(float))))
        total[said.which] += weight
        cover[said.which] = np.maximum(cover[said.which], shown)
    heard = [(k, which, weight * (weight > OPTIONS.faint * total[which])) for k, which, weight in heard]
    total = sum(np.bincount(which, weight, len(points)) for _, which, weight in heard) + 1e-300
    shares = [(k, which[w > 0], (w * (cover / total)[which])[w > 0]) for k, which, w in heard]
    return shares, 1 - cover


def _colours(
    points: Array, normals: Array, patch: Patch, jury: Jury, picture: Callable[[int], Array]
) -> Array:
    """Colour (N, K, 3) points. The K of each row share their weights."""
    shares, left = _shares(points.mean(axis=1), normals, jury)
    colours, unseen = np.zeros(points.shape, np.float32), left > 0
    colours[unseen] = left[unseen, None, None] * colours_at(points[unseen], patch.samples, patch.prints)
    for index, which, share in (each for each in shares if len(each[1])):
        padded = picture(index)
        vectors = jury.photographs.in_axes(index, points[which])
        column, row = panorama_pixels(vectors, padded.shape[1] - 2 * PADDING)
        seen = wrapped.remap(padded, column + PADDING, row, cv2.INTER_CUBIC)
        colours[which] += share.astype(np.float32)[:, None, None] * seen
    return to_bytes(colours)


def _alpha(points: Array, patch: Patch, jury: Jury) -> Array:
    """The photographs that see each point or its sky vote. Without one, the part's own sky decides."""
    votes, counted = np.zeros((2, len(points)))
    for said in jury.heard(points):
        is_seen = ~said.is_land | (np.abs(said.before / said.distance) < OPTIONS.shown[0])
        weight = said.shape * is_seen * said.distance.astype(float) ** (-1 / OPTIONS.blend_cost)
        votes[said.which] += weight * said.is_land
        counted[said.which] += weight
    is_land = ~wrapped.sample(patch.sky, patch.in_axes(points))
    return to_bytes(255 * np.divide(votes, counted, is_land.astype(float), where=counted > 0))


def baked(
    atlas: Atlas, fineness: int, cut_out: bool, patch: Patch, jury: Jury, picture: Callable[[int], Array]
) -> Array:
    """Return RGB, or RGBA with the sky cut out. `picture` gives a photograph with its `PADDING`."""
    used, normals = atlas.triangles >= 0, atlas.mesh.normals()[atlas.mesh.triangles].mean(axis=1)
    squares = np.zeros((*used.shape, fineness**2, 3 + cut_out), np.uint8)

    def paint(texels: Array) -> None:
        points = atlas.points(texels, fineness)
        squares[*texels.T, :, :3] = _colours(
            points, normals[atlas.triangles[*texels.T]], patch, jury, picture
        )
        if cut_out:
            squares[*texels.T, :, 3] = _alpha(points.reshape(-1, 3), patch, jury).reshape(points.shape[:2])

    in_parallel(paint, np.array_split(np.argwhere(used), 1 + used.sum() * fineness**2 // AT_ONCE))
    # Mipmaps mix in what lies between the charts.
    squares[~used] = squares[*np.divmod(nearest_in(used)[1][~used], used.shape[1]), :1]
    squares = squares.reshape(*used.shape, fineness, fineness, -1).swapaxes(1, 2)
    return squares.reshape(len(used) * fineness, -1, 3 + cut_out)
