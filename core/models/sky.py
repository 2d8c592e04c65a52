"""Sky, the rig, water and which way is up: our own small heads on DINOv2's features. See docs/models.md."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from ..geometry import wrapped
from ..storage.atomic import replacing
from ..types import Array
from .device import best_device, fast_dtype
from .layers.attention import BY_HEAD

HEAD = Path(__file__).with_name("sky.safetensors")
WATER_HEAD = HEAD.with_name("water.safetensors")  # Linear; tools/fit_water.py makes it.
UPRIGHT_HEAD = HEAD.with_name("upright.safetensors")  # Linear; tools/fit_upright.py makes it.
# The heads were trained at these sizes, and work at no others.
PATCH: Final = 14  # Pixels
WIDTH: Final = 72 * PATCH  # Of the panorama as the network sees it: 5° a patch.
ROWS: Final = 22 * PATCH  # Down to 20° below the horizon, which leaves room for a summit or a tilted camera.
WATER_ROWS: Final = slice(15 * PATCH, 31 * PATCH)  # From 15° above the horizon to 65° below.
VIEW_ROWS: Final = slice(9 * PATCH, 21 * PATCH)  # From 45° above the horizon to 15° below.
UPRIGHT_WIDTH: Final = 48 * PATCH  # Of the whole panorama.
MARGIN: Final = 2 * PATCH  # Repeated from beyond the seam.
LAYERS: Final = (4, 12)  # The early one knows texture, and the last what a thing is.
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_FEATURES = 384 * len(LAYERS)
_HINTS = 8  # What a patch tells its pixels. The first is the logit of its share.
_CROP = 10  # Patches along a side of the squares on which the pixel stage trains.
_PICTURES, _CROPS = 3, 2  # In a step, and from each picture.
_RATE = 4e-3


def band_of(panorama: Array) -> Array:
    """Return the part of a panorama, or of its mask, that the network sees."""
    return wrapped.pad(wrapped.resize(panorama, WIDTH)[:ROWS], MARGIN)


def _enlarged(planes: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(planes, like.shape[2:], mode="bilinear")


def _layer(given: int, made: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(given, made, 3, stride, dilation, dilation), nn.ReLU())


def _local_colour(colour: Tensor, weight: Tensor) -> Tensor:
    """Return the mean of the weighted patches nearby; where there are none, of those further off."""
    total = torch.cat([colour * weight, weight], 1)
    near, far = (functional.avg_pool2d(total, side, 1, side // 2) for side in (3, 9))
    total = total + near + 0.05 * far + 1e-3 * total.mean((2, 3), keepdim=True)
    return total[:, :3] / total[:, 3:].clamp_min(1e-20)


class Head(nn.Module):
    """`patches` says what each patch is; `pixels` finds the outline inside it, from the picture itself."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout2d(0.3), nn.Conv2d(_FEATURES, 48, 1), nn.GELU())
        self.hints = nn.Conv2d(48, _HINTS, 3, padding=1, padding_mode="replicate")
        self.full = _layer(9, 8)
        self.halved = _layer(8, 16, stride=2)
        self.quartered = _layer(16, 24, stride=2)
        self.wide = nn.Sequential(
            _layer(24 + _HINTS, 24), _layer(24, 24, dilation=2), _layer(24, 16, dilation=4)
        )
        self.narrow = _layer(16, 16)
        self.logit = nn.Sequential(nn.Conv2d(16 + 8, 16, 1), nn.ReLU(), nn.Conv2d(16, 1, 1))

    def patches(self, features: Tensor, colour: Tensor) -> Tensor:
        """Return (N, hints + 6, h, w): the hints, and the local colours inside and outside the mask."""
        hints = self.hints(self.meaning(features))
        share, mean = hints[:, :1].detach().sigmoid(), functional.avg_pool2d(colour, PATCH)
        return torch.cat([hints, _local_colour(mean, share**6), _local_colour(mean, (1 - share) ** 6)], 1)

    def pixels(self, patches: Tensor, colour: Tensor) -> Tensor:
        """Return (N, 1, H, W) logits. Differences from local colours carry over to skies it never saw."""
        hints, inside, outside = patches.split([_HINTS, 3, 3], 1)
        from_inside, from_outside = colour - _enlarged(inside, colour), colour - _enlarged(outside, colour)
        seen = torch.cat([colour, 2 * from_inside, from_outside], 1)
        full = self.full(seen.contiguous(memory_format=torch.channels_last))
        halved = self.halved(full)
        quartered = self.quartered(halved)
        wide = self.wide(torch.cat([quartered, _enlarged(torch.tanh(hints / 4), quartered)], 1))
        narrow = self.narrow(halved + _enlarged(wide, halved))
        return _enlarged(hints[:, :1], colour) + 4 * self.logit(torch.cat([full, _enlarged(narrow, full)], 1))


def _standardised(picture: Array, device: torch.device) -> Tensor:
    """Return (1, 3, H, W), as DINOv2 was trained."""
    pixels = (torch.from_numpy(picture) - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
    return pixels[None].permute(0, 3, 1, 2).to(device)


def _error(logits: Tensor, label: Tensor, known: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, label, known.float())


def _loss(head: Head, features: Tensor, colour: Tensor, label: Tensor) -> Tensor:
    """`label` is 0 or 1, and between them where it is not known."""
    colour = colour * (1 + 0.12 * torch.randn(len(colour), 3, 1, 1).to(colour))
    patches, share = head.patches(features, colour), functional.avg_pool2d(label, PATCH)
    coarse = _error(patches[:, :1], share, torch.ones_like(share))
    # On new pictures the patches err more than on these, and the pixels must learn to overrule them.
    doubt = _enlarged(torch.randn(len(share), 1, *(side // 2 for side in share.shape[2:])).to(share), share)
    patches = torch.cat([patches[:, :1] + doubt, patches[:, 1:]], 1)
    outline = functional.avg_pool2d(share * (1 - share) + (share - patches[:, :1].sigmoid()).abs(), _CROP, 1)
    corners = torch.multinomial(outline.detach().flatten() + 0.01, _PICTURES * _CROPS)
    places = torch.stack(torch.unravel_index(corners, outline[:, 0].shape), 1).tolist()

    def cropped(planes: Tensor, unit: int) -> Tensor:
        side = unit * _CROP
        return torch.stack([planes[k, :, unit * y :, unit * x :][:, :side, :side] for k, y, x in places])

    label = cropped(label, PATCH)
    return coarse + _error(head.pixels(cropped(patches, 1), cropped(colour, PATCH)), label, label % 1 == 0)


class SkyNetwork:
    """`folder` holds facebook/dinov2-small."""

    def __init__(self, folder: Path, head: Path = HEAD) -> None:
        self._device = best_device()
        backbone: Any = Dinov2Model.from_pretrained(
            folder, use_safetensors=True, local_files_only=True, attn_implementation=BY_HEAD
        )
        self._backbone = backbone.to(self._device).eval()
        self._heads: Any = nn.ModuleDict({"sky": Head(), "rig": Head()}).to(self._device).eval()
        self._heads.load_state_dict(load_file(head))

    @torch.no_grad()
    def _features(self, picture: Array) -> Tensor:
        """Return (1, C, h, w), one for each patch."""
        pixels, in_bf16 = _standardised(picture, self._device), fast_dtype(self._device) == torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16, enabled=in_bf16):
            states = self._backbone(pixels, output_hidden_states=True).hidden_states
        tokens = torch.cat([functional.layer_norm(states[k][:, 1:], states[k].shape[2:]) for k in LAYERS], 2)
        return tokens.unflatten(1, (len(picture) // PATCH, -1)).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def _answer(self, name: str, picture: Array) -> Array:
        head, colour = self._heads[name], _standardised(picture, self._device)
        logits = head.pixels(head.patches(self._features(picture), colour), colour)
        return logits[0, 0].sigmoid().cpu().numpy()

    def likelihood(self, panorama: Array) -> Array:
        band = self._answer("sky", band_of(panorama))[:, MARGIN:-MARGIN]
        return np.pad(band, ((0, WIDTH // 2 - ROWS), (0, 0)))

    def rig_likelihood(self, view: Array) -> Array:
        return self._answer("rig", view)

    def water_features(self, panorama: Array) -> Array:
        """Return (h, w, C), one for each patch of `WATER_ROWS`."""
        band = wrapped.pad(wrapped.resize(panorama, WIDTH)[WATER_ROWS], MARGIN)
        return self._features(band)[0, ..., MARGIN // PATCH : -MARGIN // PATCH].permute(1, 2, 0).cpu().numpy()

    def water_likelihood(self, panorama: Array, head: Path = WATER_HEAD) -> Array:
        weights = load_file(head)["head"]
        logits = torch.from_numpy(self.water_features(panorama)) @ weights[:-1] + weights[-1]
        rows = (WATER_ROWS.start // PATCH, (WIDTH // 2 - WATER_ROWS.stop) // PATCH)
        return np.pad(logits.sigmoid().numpy(), (rows, (0, 0)))

    def view_features(self, panorama: Array) -> Array:
        band = wrapped.pad(wrapped.resize(panorama, WIDTH)[VIEW_ROWS], MARGIN)
        last = self._features(band)[0, -_FEATURES // len(LAYERS) :, :, MARGIN // PATCH : -MARGIN // PATCH]
        rows = (VIEW_ROWS.start // PATCH, (WIDTH // 2 - VIEW_ROWS.stop) // PATCH)
        return np.pad(last.permute(1, 2, 0).float().cpu().numpy(), (rows, (0, 0), (0, 0)))

    @torch.no_grad()
    def patch_features(self, picture: Array) -> Array:
        tokens = self._backbone(_standardised(picture, self._device)).last_hidden_state[0, 1:]
        return tokens.unflatten(0, (len(picture) // PATCH, -1)).cpu().numpy()

    def upright_features(self, panorama: Array) -> Array:
        """Return the (C,) mean features of a panorama, less those of the same turned upside down."""
        small = wrapped.resize(panorama, UPRIGHT_WIDTH)
        views = small.copy(), small[::-1, ::-1].copy()
        own, turned = (self._features(view).float().mean((0, 2, 3)) for view in views)
        return (own - turned).cpu().numpy()

    def uprightness(self, panorama: Array) -> float:
        return float(self.upright_features(panorama) @ load_file(UPRIGHT_HEAD)["head"].numpy())

    def fit(
        self,
        name: str,
        examples: Iterable[tuple[Array, Array]],
        steps: int,
        seed: int,
        tell: Callable[[float], None],
    ) -> None:
        """Train the head "sky" or "rig" afresh, on pictures of one size and their uint8 labels."""
        stored = [(self._features(picture).half().cpu(), picture, label) for picture, label in examples]
        torch.manual_seed(seed)
        head = self._heads[name] = Head().to(self._device)
        optimiser = torch.optim.AdamW(head.parameters(), _RATE, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda k: min((k + 1) / 40, 1.02 - k / steps))
        for step in range(steps):
            batch = [stored[k] for k in torch.randint(len(stored), (_PICTURES,))]
            features, pictures, labels = zip(*batch, strict=True)
            _loss(
                head,
                torch.cat(features).to(self._device, torch.float32),
                torch.cat([_standardised(picture, self._device) for picture in pictures]),
                torch.from_numpy(np.stack(labels))[:, None].to(self._device) / 255,
            ).backward()
            nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            tell((step + 1) / steps)
        head.eval()

    def save(self, folder: Path) -> None:
        """Write a whole sky model: DINOv2 and both heads."""
        self._backbone.save_pretrained(folder)
        with replacing(folder / HEAD.name) as scratch:
            save_file({name: value.contiguous() for name, value in self._heads.state_dict().items()}, scratch)
