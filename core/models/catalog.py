"""Turn a `ModelChoice` into the networks of a job. Each library is imported when it is first needed."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..protocols import (
    DepthNetwork,
    Embedder,
    Inpainter,
    Models,
    Painter,
    PeopleFinder,
    Perceiver,
    Reporter,
    Segmenter,
    SkyFinder,
)
from ..spec import ModelChoice
from .cached import PIPELINE_ROLES
from .diffusion.families import check_pipeline, family_of
from .diffusion.inpainter import inpainter_of
from .diffusion.options import CAPTION_OPTIONS, LAMA_OPTIONS
from .diffusion.options import OPTIONS as DIFFUSION_OPTIONS
from .hub import ModelCache
from .presets import DPT, PEOPLE_OPTIONS, PRESET_NAMES, PRESETS, SPARE_MAIN_GB, Preset, automatic_preset
from .selection import Selection, digest
from .weights import loading, read_config

if TYPE_CHECKING:
    from .diffusion.diffuser import Diffuser
    from .diffusion.lama import Lama
    from .memory import Residence

CPU_LIMIT_GB = 2.0  # A larger diffusion model would take hours for each panorama on a CPU.
SKY_HEAD = Path(__file__).with_name("sky.safetensors")
LINEAR_HEADS = ("water.safetensors", "upright.safetensors")
SAMPLINGS = {"panorama": ("text", "outpaint"), "fill": ("background", "join")}


def open_models(
    choice: ModelChoice, reporter: Reporter, generative: bool, cache: Path | None = None, int8: bool = True
) -> Models:
    """`generative` says that some stop has a prompt or a picture in place of a panorama.

    `int8` lets a CPU run the depth network in 8 bits.
    """
    selection = Selection(choose_preset(choice, generative), choice, ModelCache(cache), reporter)
    return Networks(selection, reporter, int8)


def choose_preset(choice: ModelChoice, generative: bool) -> Preset:
    if choice.preset not in PRESET_NAMES:
        raise UserError(
            f"The preset {choice.preset!r} is not known.", f"Choose from {', '.join(PRESET_NAMES)}."
        )
    if choice.preset != "auto":
        return PRESETS[choice.preset]
    if not generative:
        return automatic_preset(generative, 0)
    from .device import find_card

    card = find_card()
    return automatic_preset(generative, card.memory_gb, card.quantises)


def recorded_preset(identities: Mapping[str, str]) -> str:
    """Return the preset whose diffusion models gave these identities, by role. `photo` if none did."""
    recorded = " ".join(identities.get(role, "") for role in PIPELINE_ROLES)
    return next((name for name in PRESETS if f" + {name} settings " in recorded), "photo")


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


class Networks:
    workers = 0

    def __init__(self, selection: Selection, reporter: Reporter, int8: bool = True) -> None:
        self._int8 = int8
        self._selection = selection
        self._preset = selection.preset
        self._reporter = reporter
        self._diffusers: dict[str, Diffuser] = {}

    @property
    def depth(self) -> DepthNetwork:
        from .depth import MonocularDepth

        return self._small("depth", partial(MonocularDepth, int8=self._int8))

    @property
    def masks(self) -> Segmenter:
        from .masks import open_sam

        return self._small("masks", open_sam)

    @property
    def sky(self) -> SkyFinder:
        from .sky import SkyNetwork

        return self._small("sky", lambda folder: SkyNetwork(folder, self._sky_head))

    @property
    def people(self) -> PeopleFinder:
        from .people import PeopleNetwork

        return self._small("people", PeopleNetwork)

    @property
    def perceiver(self) -> Perceiver:
        from .restorer.features import Perception

        return self._residence.small("perceiver", lambda: Perception(self.path("sky"), self.path("people")))

    def path(self, role: str) -> Path:
        """Return where a role's model is, after fetching it."""
        return self._selection.path(role)

    @property
    def painter(self) -> Painter:
        from .diffusion.painter import DiffusionPainter

        outpainter = self._selection.fill_slot if family_of(self._preset).own_fill_model else "panorama"
        return DiffusionPainter(self._preset.sampling, self._diffuser("panorama"), self._diffuser(outpainter))

    @property
    def fill_method(self) -> str:
        return self._selection.fill_method

    @property
    def fill_networks(self) -> Any:
        """With the method "lama" they are only `FillNetworks.coarse`."""
        if self.fill_method == "lama":
            return self._lama
        from .diffusion.filling import DiffusionNetworks

        diffuser, captioner = self._diffuser(self._selection.fill_slot), self._selection.path("caption")
        return DiffusionNetworks(self._preset.sampling, diffuser, self._lama, captioner, self._residence)

    @property
    def inpainter(self) -> Inpainter | None:
        return None if self.fill_method == "none" else inpainter_of(self.fill_method, self.fill_networks)

    def embedder(self, name: str, download: bool) -> Embedder:
        from huggingface_hub import try_to_load_from_cache

        if not download and not isinstance(try_to_load_from_cache(name, "config.json"), str):
            raise UserError(f"{name} is not downloaded.", f"To download it (600 MB), add --clip {name}.")
        from .clip import Clip

        try:
            return self._residence.small(f"clip {name}", partial(Clip, name, download))
        except Exception as error:  # Each of the libraries under transformers has its own kinds.
            reason = str(error).strip().partition("\n")[0]
            raise UserError(f"{name} does not load ({reason}).", "Choose another with --clip.") from None

    @property
    def in_any_thread(self) -> bool:
        from .device import best_device

        return best_device().type != "mps"  # Apple's backend is not safe across threads.

    def identity(self, role: str) -> str:
        slots = self._selection.slots(role)
        names = [self._selection.versioned_name(slot) for slot in slots]
        if set(slots) & set(PIPELINE_ROLES):
            settings: list[Any] = [astuple(self._preset.sampling[name]) for name in SAMPLINGS[role]]
            if family_of(self._preset).own_fill_model:
                settings.append(self._selection.name("fill"))
            names.append(f"{self._preset.name} settings {digest(settings)}")
        if role == "sky":
            names.append(f"head {_file_digest(self._sky_head)}")
        return " + ".join(names) or "none"

    def settings(self, role: str) -> dict[str, Any]:
        if role == "sky":
            return {name: _file_digest(SKY_HEAD.with_name(name)) for name in LINEAR_HEADS}
        by_slot = {"people": PEOPLE_OPTIONS, "coarse": LAMA_OPTIONS, "caption": CAPTION_OPTIONS}
        by_slot |= dict.fromkeys(PIPELINE_ROLES, DIFFUSION_OPTIONS)
        return {slot: asdict(by_slot[slot]) for slot in self._selection.slots(role) if slot in by_slot}

    def precision(self, role: str) -> str:
        from .device import best_device, depth_takes_int8, fast_dtype, masks_dtype, precision_name

        if not (slots := self._selection.slots(role)):
            return "none"
        device, slot = best_device(), slots[0]
        path = self._selection.present(slot)
        if slot in PIPELINE_ROLES:
            return self._diffusion_precision(path)
        if slot == "depth":
            is_dpt = self._selection.source(slot) == DPT  # Its type is known before it is downloaded.
            model_type = read_config(path / "config.json").get("model_type", "") if path else "dpt" * is_dpt
            in_int8 = self._int8 and depth_takes_int8(device, model_type)
            return precision_name(fast_dtype(device), "int8" if in_int8 else "")
        if slot == "masks":
            return precision_name(masks_dtype(device, is_official=bool(path and path.is_file())))
        return precision_name(fast_dtype(device)) if slot in ("sky", "people") else "fp32"

    def _diffusion_precision(self, folder: Path | None) -> str:
        from .device import best_device, large_dtype, precision_name
        from .memory import Level, level_on_an_idle_card

        dtype = large_dtype(best_device(), family_of(self._preset).survives_fp16)
        in_nf4 = folder and level_on_an_idle_card(folder / "transformer") == Level.FOUR_BIT
        return precision_name(dtype, "nf4" if in_nf4 else "")

    def installed(self, role: str) -> bool:
        slots = self._selection.slots(role)
        return all(map(self._selection.present, slots)) and not self._lacks_card(slots)

    def fetch(self, roles: Sequence[str]) -> None:
        if "panorama" in roles:
            family_of(self._preset)
        slots = list(dict.fromkeys(slot for role in roles for slot in self._selection.slots(role)))
        pipelines = [slot for slot in slots if slot in PIPELINE_ROLES]
        if self._lacks_card(slots):
            self._refuse_without_card()
        paths = self._selection.fetch(slots)
        for slot in pipelines:
            check_pipeline(self._preset, slot, paths[slot])
        if "masks" in paths and paths["masks"].is_file():
            from .masks import segment_anything

            segment_anything()
        if "coarse" in paths:
            _ = self._lama
        if pipelines:
            facts = "; ".join(self._preset.facts()[1:])
            self._reporter.emit("note", message=f"Preset {self._preset.name}. {facts}.")

    def cancel(self) -> None:
        pass

    def release(self) -> None:
        vars(self).pop("_lama", None)
        self._diffusers.clear()
        if "_residence" in vars(self):
            self._residence.clear()

    @cached_property
    def _residence(self) -> "Residence":
        from .memory import Residence

        return Residence(self._reporter)

    @cached_property
    def _lama(self) -> "Lama":
        from .diffusion.lama import Lama

        return Lama(self._selection.path("coarse"))

    @property
    def _sky_head(self) -> Path:
        """A sky model's folder may hold a head of its own, as `train --sky` writes it."""
        source = self._selection.source("sky")
        own = source / SKY_HEAD.name if isinstance(source, Path) else SKY_HEAD
        return own if own.is_file() else SKY_HEAD

    def _small(self, slot: str, load: Callable[[Path], Any]) -> Any:
        def from_its_files() -> Any:
            with loading(path := self.path(slot)):
                return load(path)

        return self._residence.small(slot, from_its_files)

    def _diffuser(self, slot: str) -> "Diffuser":
        from .diffusion.diffuser import Diffuser

        if slot not in self._diffusers:
            self._diffusers[slot] = Diffuser(self._selection, slot, self._residence, self._reporter)
        return self._diffusers[slot]

    def _lacks_card(self, slots: Sequence[str]) -> bool:
        sizes = (self._selection.size_gb(slot) for slot in slots if slot in PIPELINE_ROLES)
        if all(size and size < CPU_LIMIT_GB for size in sizes):
            return False
        from .device import find_card, main_memory_gb

        card = find_card()
        return not self._preset.runs_on(card.memory_gb, card.kind, main_memory_gb())

    def _refuse_without_card(self) -> None:
        from .device import find_card, main_memory_gb

        card, preset = find_card(), self._preset
        if preset.runs_on(card.memory_gb, card.kind, math.inf):
            raise UserError(
                f"On a card under {preset.memory_gb:g} GB, the preset {preset.name} needs "
                f"{preset.denoiser_gb + SPARE_MAIN_GB:.0f} GB of main memory, and this computer has "
                f"{main_memory_gb():.0f} GB.",
                "Choose a smaller preset; `sphericaldreamer doctor` shows which can run here.",
            )
        need = f"{preset.unquantised_gb:g} GB" if card.kind == "mps" else f"about {preset.memory_gb:g} GB"
        has = f"{card.name} with {card.memory_gb:.0f} GB" if card.memory_gb else card.name
        raise UserError(
            f"The preset {preset.name} needs a graphics card with {need}, and this computer has {has}.",
            "Make the world from 360° panoramas with --preset photo, which runs on a CPU; or use another "
            "computer's card, with `sphericaldreamer serve` there and --cluster (in Blender, the preference "
            "Cluster). If there is an NVIDIA card, install its driver and a CUDA build of PyTorch; "
            "`sphericaldreamer doctor` shows what is found.",
        )
