"""The model presets, as data. Blender's panel reads this file, so it needs the standard library only."""

from dataclasses import dataclass, field

APACHE = "Apache-2.0"
FLUX_LICENCE = "FLUX.1 [dev] Non-Commercial License"
SMALLEST_CARD_GB = 6  # For the activations alone. An estimate.
SPARE_MAIN_GB = 6  # For the system, Blender and the worker, beside a model that is streamed. An estimate.
# A 16 GB card holds `best` in 4 bits only while nothing else uses it, and Blender does.
ROOMY_CARD_GB = 24


@dataclass(frozen=True)
class Checkpoint:
    """A repository on the Hugging Face Hub, or one `file` of it."""

    repo: str
    size_gb: float | None = None  # Of the download, as published.
    licence: str | None = None
    file: str | None = None
    revision: str = "main"
    gated: bool = False


@dataclass(frozen=True)
class Sampling:
    """One diffusion run. A panorama is half as high as it is wide."""

    width: int
    steps: int
    guidance: float
    strength: float = 1.0  # The share of the noise schedule that is run; less keeps more of the input.
    lora_weight: float = 1.0  # Of the panorama LoRA.
    template: str = "{}"  # The user's prompt goes in the braces.


@dataclass(frozen=True)
class PeopleOptions:
    """The settings of the people finder, in every preset."""

    least_score: float = 0.85  # DETR's scores crowd near 0 and 1; statues and posts fall between.


PEOPLE_OPTIONS = PeopleOptions()


@dataclass(frozen=True)
class Preset:
    name: str
    summary: str
    licence: str
    open_licence: bool  # Allows commercial use, and needs no account.
    memory_gb: float  # The smallest card it is expected to run on: an estimate. 0 needs none.
    unquantised_gb: float  # The same where nothing can be quantised or offloaded, as on a Mac.
    run_with_real_weights: bool
    checkpoints: dict[str, Checkpoint]  # By role. Without a "fill", the panorama model fills too.
    family: str | None = None  # Which diffusers pipelines run it.
    denoiser_gb: float = 0  # Its transformer in 16 bits.
    sampling: dict[str, Sampling] = field(
        default_factory=dict
    )  # "text", "outpaint", "background" and "join".

    @property
    def download_gb(self) -> float:
        return round(sum(checkpoint.size_gb or 0 for checkpoint in self.checkpoints.values()), 1)

    def runs_on(self, card_gb: float, kind: str, main_gb: float) -> bool:
        """A CUDA card smaller than `memory_gb` still does, slowly: the model is streamed through it."""
        if kind != "cuda" or not self.family:
            return round(card_gb) >= self.unquantised_gb
        can_stream = self.denoiser_gb + SPARE_MAIN_GB <= main_gb
        return round(card_gb) >= (SMALLEST_CARD_GB if can_stream else self.memory_gb)

    def facts(self) -> list[str]:
        """Return short lines to show before anything is downloaded."""
        return [
            f"Download: about {self.download_gb:g} GB",
            f"Licence: {self.licence}",
            f"Graphics memory: {self.memory_gb:g} GB (estimate)" if self.memory_gb else "Runs on a CPU",
            "Has run with real weights" if self.run_with_real_weights else "Not yet run with real weights",
        ]


DPT = Checkpoint("Intel/dpt-large", 1.37, APACHE, revision="bc15f29aa3a80d532f2ed650b5e16ac48d8958f9")
SAM = Checkpoint("facebook/sam-vit-base", 0.37, APACHE, revision="70c1a07f894ebb5b307fd9eaaee97b9dfc16068f")
DINO = Checkpoint("facebook/dinov2-small", 0.09, APACHE, revision="ed25f3a31f01632728cabb09d1542f84ab7b0056")
DETR = Checkpoint(
    "facebook/detr-resnet-50", 0.17, APACHE, revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
)
LAMA = Checkpoint(
    "Carve/LaMa-ONNX", 0.21, APACHE, "lama_fp32.onnx", revision="c3c0c9e468934d62e79c329e35d82dd09ff8c444"
)
SMOLVLM = Checkpoint("HuggingFaceTB/SmolVLM-256M-Instruct", 0.52, APACHE)
ON_REQUEST = {"people": DETR, "coarse": LAMA}  # Any preset can use these, and fetches them when asked to.
_OPEN_HELPERS = {"depth": DPT, "masks": SAM, "sky": DINO, "coarse": LAMA, "caption": SMOLVLM}

_QWEN_TEMPLATE = "equirectangular 360 degree panorama, {}"
_FIRST_VIEW_TEMPLATE = "A wide-angle view from eye level, with a level horizon across the middle. {}"
# The sentences that the LoRA was trained to answer, as its author publishes them.
_KLEIN_TEMPLATE = (
    "Fill the green spaces according to the image. Outpaint as a seamless 360 equirectangular panorama "
    "(2:1). Keep the horizon level. Match left and right edges. {}"
)

PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "photo",
            "Your own panoramas, with gaps filled from their own texture",
            licence=APACHE,
            open_licence=True,
            memory_gb=0,
            unquantised_gb=0,
            run_with_real_weights=True,
            checkpoints={"depth": DPT, "masks": SAM, "sky": DINO},
        ),
        Preset(
            "light",
            "FLUX.2 klein 4B with a 360° outpainting LoRA",
            licence=APACHE,
            open_licence=True,
            memory_gb=8,
            unquantised_gb=11,
            run_with_real_weights=False,
            checkpoints={
                "panorama": Checkpoint("black-forest-labs/FLUX.2-klein-base-4B", 16.0, APACHE),
                "panorama_lora": Checkpoint(
                    "nomadoor/flux-2-klein-4B-360-erp-outpaint-lora",
                    0.1,
                    APACHE,
                    "flux-2-klein-4B-360-erp-outpaint-lora_V1.safetensors",
                ),
                **_OPEN_HELPERS,
            },
            family="klein",
            denoiser_gb=7.8,
            sampling={  # 1408×704 is the largest panorama within the model's one megapixel of reference.
                "text": Sampling(1024, 20, 5.0, lora_weight=0, template=_FIRST_VIEW_TEMPLATE),
                "outpaint": Sampling(1408, 20, 5.0, lora_weight=0.9, template=_KLEIN_TEMPLATE),
                "background": Sampling(1408, 20, 5.0, lora_weight=0.9, template=_KLEIN_TEMPLATE),
                "join": Sampling(1408, 20, 5.0, lora_weight=0.9, template=_KLEIN_TEMPLATE),
            },
        ),
        Preset(
            "best",
            "Qwen-Image 2512 with a 360° LoRA",
            licence="Apache-2.0 and MIT",
            open_licence=True,
            memory_gb=16,
            unquantised_gb=46,
            run_with_real_weights=False,
            checkpoints={
                "panorama": Checkpoint(
                    "Qwen/Qwen-Image-2512", 57.7, APACHE, revision="25468b98e3276ca6700de15c6628e51b7de54a26"
                ),
                "panorama_lora": Checkpoint(
                    "ProGamerGov/qwen-360-diffusion",
                    0.76,
                    "MIT",
                    "qwen-360-diffusion-2512-int8-bf16-v2.safetensors",
                    revision="f63e5de60bd27b7d9af9c64f8c591381775ea9aa",
                ),
                **_OPEN_HELPERS,
            },
            family="qwen",
            denoiser_gb=40.9,
            sampling={  # Not trained to fill: what is left of the first fill ties a hole to its rim.
                "text": Sampling(2048, 50, 4.0, template=_QWEN_TEMPLATE),
                "outpaint": Sampling(2048, 50, 4.0, strength=0.9, template=_QWEN_TEMPLATE),
                "background": Sampling(2048, 50, 4.0, strength=0.6, template=_QWEN_TEMPLATE),
                "join": Sampling(2048, 50, 4.0, strength=0.8, template=_QWEN_TEMPLATE),
            },
        ),
        Preset(
            "paper",
            "The paper's models: FLUX.1, Depth Anything V2, SAM ViT-H and LLaVA",
            licence="Non-commercial; FLUX.1 needs an account",
            open_licence=False,
            memory_gb=16,
            unquantised_gb=28,
            run_with_real_weights=False,
            checkpoints={
                "panorama": Checkpoint("black-forest-labs/FLUX.1-dev", 33.8, FLUX_LICENCE, gated=True),
                "panorama_lora": Checkpoint(
                    "ysmikey/Layerpano3D-FLUX-Panorama-LoRA",
                    0.1,
                    FLUX_LICENCE,
                    "lora_hubs/pano_lora_720*1440_v1.safetensors",
                ),
                "fill": Checkpoint("black-forest-labs/FLUX.1-Fill-dev", 33.9, FLUX_LICENCE, gated=True),
                "depth": Checkpoint("depth-anything/Depth-Anything-V2-Large-hf", 1.34, "CC-BY-NC-4.0"),
                "masks": Checkpoint("facebook/sam-vit-huge", 2.56, APACHE),
                "sky": DINO,
                "coarse": LAMA,
                "caption": Checkpoint("llava-hf/llava-1.5-7b-hf", 14.1, "Llama 2 Community License"),
            },
            family="flux",
            denoiser_gb=23.8,
            sampling={
                "text": Sampling(1440, 50, 7.0),
                "outpaint": Sampling(
                    1440, 50, 30.0, lora_weight=0, template="A 360° equirectangular panorama. {}"
                ),
                "background": Sampling(2048, 50, 30.0, strength=0.6, lora_weight=0),
                "join": Sampling(2048, 50, 30.0, lora_weight=0),
            },
        ),
    )
}
PRESET_NAMES = ("auto", *PRESETS)


def automatic_preset(generative: bool, card_gb: float, quantises: bool = True) -> Preset:
    """Choose `photo` for panoramas alone; else the best open preset that fits, or the smallest."""
    if not generative:
        return PRESETS["photo"]
    best = PRESETS["best"]
    fits = round(card_gb) >= (ROOMY_CARD_GB if quantises else best.unquantised_gb)
    return best if fits else PRESETS["light"]


# A title, and a prompt for each stop. Open ground near the viewer gives the best worlds.
EXAMPLE_PROMPTS = {
    "Alpine meadow": ("A wide alpine meadow with gentians and grey boulders, snowy peaks far away, morning",),
    "Salt flat": ("A cracked white salt flat with shallow turquoise pools, distant volcanoes, clear sky",),
    "Birch wood": ("A level footpath through a birch wood in October, yellow leaves on the ground, mist",),
    "Glowing marsh": ("A marsh on another planet at dusk, glowing blue reeds, stepping stones, two moons",),
    "Meadow to cave": (
        "A summer meadow of tall grass and poppies at the edge of a forest, soft afternoon light",
        "A mossy trail between old firs, ferns and fallen logs, soft afternoon light",
        "Inside a wide limestone cave with a sandy floor, daylight falling through its mouth",
    ),
}
