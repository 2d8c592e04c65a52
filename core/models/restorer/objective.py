"""What the compact restorer is trained for: that the world looks true once it is fitted to the frames."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from ...geometry.projection import panorama_pixels
from ...refine.consistview import SIDE_SHARE, surface_points
from ...refine.fitting import REACH
from ...storage.atomic import replacing
from ...types import Array, Clip, Seen
from ..device import fast_dtype
from .features import PATCH, PatchFeatures, cosine_distance
from .loading import SHIPPED
from .network import LINK_STRIDE, Inputs, RestorerNetwork

BAND = 96  # Rows of a sample.
SOFTNESS = 0.04  # Errors count by their square below this, and by their size above.
HOLE_WEIGHT = 3.0  # Beside the 1 of every surface. Holes are few, and nothing else mends them.
COLOUR_WEIGHT, CONTRAST_WEIGHT = 6.0, 5.0  # Beside the 1 of the features.
WASTE_WEIGHT = 0.3  # On the part of a correction that the fit would not keep.
JUDGED = 3  # Views of a sample whose features count.
ZOOM = (1.2, 1.7)  # A walker's pixels are finer than the frames', and never the same ones.
CONTRAST_WINDOW = 16  # Pixels
_WAYS = ((0, 1), (1, 0), (1, 1), (1, -1))


def _contrasts(picture: Tensor, weight: Tensor) -> Tensor:
    """In each window: the strength of detail in four directions and two sizes. Streaks lack some."""
    grey, strengths = picture.mean(dim=1, keepdim=True), []
    for size in (1, 2):
        small, inside = functional.avg_pool2d(grey, size), functional.avg_pool2d(weight.float(), size)
        bends = [
            small.roll(way, (2, 3)) + small.roll((-way[0], -way[1]), (2, 3)) - 2 * small for way in _WAYS
        ]
        squares = functional.pad((inside * torch.cat(bends, dim=1) ** 2)[..., 1:-1, 1:-1], (1, 1, 1, 1))
        strengths.append((functional.avg_pool2d(squares, CONTRAST_WINDOW // size) + 1e-5).sqrt() / 2)
    return torch.cat(strengths, dim=1)


def _smoothed(picture: Tensor) -> Tensor:
    """A frame has one sample in each pixel, and the truth many."""
    return torch.lerp(picture, functional.avg_pool2d(picture, 3, 1, 1, count_include_pad=False), 0.5)


def _noticed(correction: Tensor, places: Tensor, held: Tensor) -> Tensor:
    """What the station would see of a (T, C, H, W) correction, as `Anchor.unnoticed` takes away.

    `places` are the (T, H, W, 2) columns and rows in its panorama, and `held` is where that shows them.
    """
    corner, steps = places.floor(), torch.arange(len(places), device=places.device)[:, None, None]
    offsets = places.new_tensor([[0, 0], [0, 1], [1, 0], [1, 1]])[:, None, None, None]
    weights = ((1 - (places - corner - offsets).abs()).prod(dim=-1) * held[:, 0])[..., None]
    column, row = (corner + offsets + 1).long().unbind(-1)
    cells, index = torch.unique((steps << 32) + (row << 16) + column, return_inverse=True)
    values = torch.cat([correction, held], dim=1).permute(0, 2, 3, 1) * weights
    sums = values.new_zeros(len(cells), values.shape[-1]).index_add(0, index.ravel(), values.flatten(0, -2))
    means = (sums[:, :-1] / sums[:, -1:].clamp(min=1e-6)).index_select(0, index.ravel())
    return (means.view(*index.shape, -1) * weights).sum(dim=0).permute(0, 3, 1, 2)


def _glimpses(pictures: Tensor, side: int, rng: np.random.Generator) -> Tensor:
    """Of (2, T, 3, H, K·S) frames and their truth: some views of each, enlarged and turned a little."""
    views = pictures.unflatten(4, (-1, side)).movedim(4, 2).flatten(1, 2)
    views = views[:, rng.permutation(views.shape[1])[:JUDGED].tolist()].flatten(0, 1)
    zoom, turn, (height, width) = rng.uniform(*ZOOM), rng.normal(0, 0.04), views.shape[2:]
    size = [PATCH * round(0.9 * zoom * length / PATCH) for length in (height, width)]
    shift = rng.uniform(-0.05, 0.05, 2)
    matrix = views.new_tensor(
        [[0.9, turn * height / width, shift[0]], [-turn * width / height, 0.9, shift[1]]]
    )
    grid = functional.affine_grid(
        matrix.expand(len(views), 2, 3), [len(views), 3, *size], align_corners=False
    )
    return functional.grid_sample(views, grid, padding_mode="reflection", align_corners=False).unflatten(
        0, (2, -1)
    )


class CompactObjective:
    """`dino` holds facebook/dinov2-small."""

    learning_rate = 1.5e-3
    clips_per_step = 2

    def __init__(self, seed: int, dino: Path) -> None:
        self._features = PatchFeatures(dino)
        torch.manual_seed(seed)
        self.network: torch.nn.Module = RestorerNetwork()

    def loss(self, network: Any, clip: Clip, clean: Array, rng: np.random.Generator) -> Tensor:
        rows = min(BAND, clip.side)
        # Only what is within reach gets fitted, so a band is drawn in proportion to that.
        near = ((clip.depth > 0) & (clip.depth < REACH)).mean(axis=(0, 2)) + 1e-3
        surface = np.convolve(near, np.ones(rows), "valid")[::LINK_STRIDE] ** 2
        first = LINK_STRIDE * int(rng.choice(len(surface), p=surface / surface.sum()))
        device = next(network.parameters()).device
        inputs = Inputs.of(clip).rows(first, rows).to(device)
        target = torch.from_numpy(clean[:, first : first + rows] / np.float32(255)).permute(0, 3, 1, 2)
        gain = torch.from_numpy(
            np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.07, (3, 1, 1))).astype(np.float32)
        )
        inputs = replace(inputs, colour=(inputs.colour * gain.to(device)).clamp(max=1))
        surface = inputs.depth > 0
        target = torch.where(surface, (target * gain).clamp(max=1).to(device), inputs.colour)

        points = np.stack(list(map(surface_points, clip.cameras, clip.depth)))[:, first : first + rows]
        places = np.stack(panorama_pixels(points - clip.station, round(clip.side / SIDE_SHARE)), axis=-1)
        held, reached = (
            (inputs.seen == Seen.PHOTOGRAPH).float(),
            ((REACH - inputs.depth) * 4 / REACH).clamp(0, 1),
        )
        asked = torch.cat(network(inputs), dim=1) - functional.pad(inputs.colour, (0, 0, 0, 0, 0, 3))
        asked = asked * surface * torch.maximum(reached, inputs.hole)
        noticed = _noticed(asked, torch.from_numpy(places).to(device), held)
        correction, grain = (asked - noticed).split(3, dim=1)
        guess = inputs.colour + correction
        fitted = _smoothed(guess + grain)

        # Grain is never in the right place, so only the guess answers for each pixel.
        error = (1 + HOLE_WEIGHT * inputs.hole) * (((guess - target) ** 2 + SOFTNESS**2).sqrt() - SOFTNESS)
        contrast = _contrasts(fitted, surface) - _contrasts(target, surface)
        made, true = _glimpses(torch.stack([fitted, target]), clip.side, rng)
        with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
            unlike = cosine_distance(self._features(made), self._features(true.detach()))
        waste = noticed[:, :3].abs().mean()
        return (
            unlike
            + COLOUR_WEIGHT * error.mean()
            + CONTRAST_WEIGHT * contrast.abs().mean()
            + WASTE_WEIGHT * waste
        )

    def save(self, folder: Path) -> Path:
        with replacing(folder / SHIPPED.name) as scratch:
            save_file({name: each.contiguous() for name, each in self.network.state_dict().items()}, scratch)
        return folder / SHIPPED.name
