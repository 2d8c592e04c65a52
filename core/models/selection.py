"""A preset with the user's overrides laid over it: where each role's model is, and what to call it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from ..errors import UserError
from ..protocols import Reporter
from ..spec import ModelChoice
from .cached import FILE_SUFFIXES, complete_model
from .diffusion.families import family_of
from .hub import ModelCache
from .presets import ON_REQUEST, Checkpoint, Preset
from .references import FILL_KEYWORDS, resolve, split_weight
from .weights import check_model, expected_form, size_gb, weight_files

Source = Checkpoint | Path


class Selection:
    """Models are known by slot: a role, or `lora_N` for one of the user's LoRAs."""

    def __init__(self, preset: Preset, choice: ModelChoice, cache: ModelCache, reporter: Reporter) -> None:
        self.preset = preset
        self._cache = cache
        self._reporter = reporter
        overrides = dict(choice.overrides)
        keyword = overrides.pop("fill") if overrides.get("fill") in FILL_KEYWORDS else None
        self.fill_method = keyword or ("diffusion" if preset.family else "none")
        if not preset.family and (choice.loras or overrides.keys() & {"panorama", "panorama_lora", "fill"}):
            raise UserError(
                f"A diffusion model or LoRA is chosen, and the preset {preset.name} runs none.",
                "Choose the preset it belongs to: --preset light, best or paper.",
            )
        loras = {f"lora_{index}": split_weight(lora) for index, lora in enumerate(choice.loras)}
        self.lora_weights = {slot: weight for slot, (_, weight) in loras.items()}
        self._references = overrides | {slot: reference for slot, (reference, _) in loras.items()}
        self._defaults = ON_REQUEST | preset.checkpoints

    @property
    def fill_slot(self) -> str:
        return "fill" if "fill" in self._references or "fill" in self._defaults else "panorama"

    def loras(self, slot: str) -> list[str]:
        """A model trained for filling does worse with the panorama LoRA, as the paper's authors found."""
        made_to_fill = slot == "fill" and family_of(self.preset).own_fill_model
        return [*([] if made_to_fill else ["panorama_lora"]), *self.lora_weights]

    def slots(self, role: str) -> list[str]:
        """Return every model that one of the pipeline's roles runs."""
        if role == "panorama":
            return ["panorama", *self.loras("panorama")] if self.preset.family else []
        if role == "fill":
            diffusion = [self.fill_slot, *self.loras(self.fill_slot), "coarse", "caption"]
            return {"none": [], "lama": ["coarse"], "diffusion": diffusion}[self.fill_method]
        return [role] if role in self._references or role in self._defaults else []

    def source(self, slot: str) -> Source:
        if slot not in self._references:
            return self._defaults[slot]
        source = resolve(self._references[slot])
        role = _role(slot)
        if isinstance(source, Path):
            usable = complete_model(role, source)
        else:
            is_usable = not source.file or Path(source.file).suffix == FILE_SUFFIXES.get(role)
            usable = source if is_usable else None
        if usable is None:
            raise UserError(
                f"The {role} model {source if isinstance(source, Path) else self._references[slot]} is not "
                f"{expected_form(role)}.",
                "Choose another. Formats that can carry code are never loaded.",
            )
        return usable

    def present(self, slot: str) -> Path | None:
        source = self.source(slot)
        if isinstance(source, Path):
            return source
        found = self._cache.find(_role(slot), source)
        return found[0] if found else None

    def size_gb(self, slot: str) -> float | None:
        path, source = self.present(slot), self.source(slot)
        return size_gb(path) if path else source.size_gb if isinstance(source, Checkpoint) else None

    def fetch(self, slots: Iterable[str]) -> dict[str, Path]:
        sources = {slot: self.source(slot) for slot in slots}
        on_hub = [(_role(slot), source) for slot, source in sources.items() if isinstance(source, Checkpoint)]
        self._cache.fetch(on_hub, self._reporter)
        paths = {}
        for slot in sources:
            if not (path := self.present(slot)):
                raise UserError(f"{self.name(slot)} is not {expected_form(_role(slot))}.", "Choose another.")
            check_model(_role(slot), path)
            paths[slot] = path
        return paths

    def path(self, slot: str) -> Path:
        return self.fetch([slot])[slot]

    def name(self, slot: str) -> str:
        source = self.source(slot)
        if isinstance(source, Path):
            return self._references[slot].rpartition("#")[0]
        return f"{source.repo}/{source.file}" if source.file else source.repo

    def versioned_name(self, slot: str) -> str:
        """Add the commit, or for a local model a digest that changes when its files do."""
        source = self.source(slot)
        if isinstance(source, Path):
            stats = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in weight_files(source)]
            version = digest(stats)
        else:
            found = self._cache.find(_role(slot), source)
            version = found[1] if found else source.revision
        weight = f"×{self.lora_weights[slot]:g}" if slot in self.lora_weights else ""
        return f"{self.name(slot)}@{version}{weight}"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def _role(slot: str) -> str:
    return "lora" if slot.startswith("lora_") else slot
