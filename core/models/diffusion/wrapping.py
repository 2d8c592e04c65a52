"""Make a stock diffusers pipeline treat its picture's left and right edges as neighbours.

The transformer and the VAE each see a copy of the far edge beside the near one. The latents themselves are
never padded or rolled, so inpainting's masks stay in place, and the VAE may still work in tiles.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Final

import torch
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from diffusers.models.modeling_outputs import AutoencoderKLOutput

from .options import OPTIONS

COLUMN_AXIS: Final = 2  # Of a token's position, in both FLUX.1 and FLUX.2.


@contextmanager
def wrapped(pipeline: Any, width: int, height: int) -> Iterator[None]:
    scale = pipeline.vae_scale_factor
    grid = (height // scale // 2, width // scale // 2)  # A token is 2×2 latents.
    with ExitStack() as undo:
        _wrap_transformer(pipeline.transformer, grid, undo)
        _wrap_vae(pipeline.vae, scale, undo)
        yield


def _circular(tensor: torch.Tensor, margin: int, axis: int = -1) -> torch.Tensor:
    width = tensor.shape[axis]
    return tensor.index_select(axis, torch.arange(-margin, width + margin, device=tensor.device) % width)


def _wrap_transformer(transformer: Any, grid: tuple[int, int], undo: ExitStack) -> None:
    rows, columns = grid
    margin = OPTIONS.token_margin
    padded = columns + 2 * margin

    def pad(tokens: torch.Tensor) -> torch.Tensor:
        """Pad (..., pictures × rows × columns, C). An editing model's reference picture is more rows."""
        return _circular(tokens.unflatten(-2, (-1, columns)), margin, -2).flatten(-3, -2)

    def before(_: Any, arguments: tuple, options: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
        options = {**options, "hidden_states": pad(options["hidden_states"])}
        if "img_shapes" in options:
            options["img_shapes"] = [[(1, rows, padded)]] * len(options["img_shapes"])
        else:
            positions = options["img_ids"] = pad(options["img_ids"])
            counted = torch.arange(positions.shape[-2], device=positions.device)
            positions[..., COLUMN_AXIS] = counted % padded - margin
        return arguments, options

    def after(_: Any, __: tuple, output: tuple) -> tuple:
        return (output[0].unflatten(-2, (-1, padded))[..., margin:-margin, :].flatten(-3, -2),)

    undo.enter_context(transformer.register_forward_pre_hook(before, with_kwargs=True))
    undo.enter_context(transformer.register_forward_hook(after))


def _wrap_vae(vae: Any, scale: int, undo: ExitStack) -> None:
    plain_encode, plain_decode = vae.encode, vae.decode
    columns = OPTIONS.latent_margin
    margin = columns * scale

    def encode(picture: torch.Tensor) -> AutoencoderKLOutput:
        moments = plain_encode(_circular(picture, margin)).latent_dist.parameters
        return AutoencoderKLOutput(DiagonalGaussianDistribution(moments[..., columns:-columns]))

    def decode(latents: torch.Tensor, return_dict: bool = False) -> tuple[torch.Tensor]:
        wide = plain_decode(_circular(latents, columns), return_dict=False)[0].float()
        # The seam is decoded twice, in tiles that normalise differently: fade from one copy to the other.
        half = margin // 2
        fade = torch.linspace(0, 1, margin, device=wide.device)
        seam = torch.lerp(wide[..., -margin - half : -half], wide[..., half : margin + half], fade)
        middle = wide[..., margin + half : -margin - half]
        return (torch.cat([seam[..., half:], middle, seam[..., :half]], dim=-1),)

    for name, method in (("encode", encode), ("decode", decode)):
        setattr(vae, name, method)
        undo.callback(delattr, vae, name)
