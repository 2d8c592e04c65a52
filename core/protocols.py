"""What the pipeline needs from the outside: networks, a renderer and someone to tell.

Pictures are (H, W, 3) uint8 sRGB. Panoramas are twice as wide as high and wrap at the left and right edge.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from .types import Array, Camera, Clip, PointCloud, View


class Reporter(Protocol):
    def progress(self, stage: str, fraction: float) -> None:
        """`fraction` is of the whole job, 0 to 1."""

    def emit(self, event: str, **fields: Any) -> None:
        """Any other event of docs/worker.md."""


class Renderer(Protocol):
    def load(self, clouds: Iterable[PointCloud]) -> None:
        """Replace the scene's points."""

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        """Unlit colours over the panorama `sky`. One sample is exact; more smooth the edges."""
        ...


class DepthNetwork(Protocol):
    def disparity(self, views: Array, detail: float = 1.0) -> Array:
        """(N, S, S, 3) pictures to (N, S, S) float32 planar inverse depth, up to scale and shift.

        `detail` is the share of the network's own input size that is enough for them.
        """
        ...


class Segmenter(Protocol):
    def segment(self, picture: Array, prompts: Array, detail: float = 1.0) -> tuple[Array, Array]:
        """Candidate masks for (P, 2) pixel positions, x then y. `detail` is as for depth.

        Returns (K, h, w) float32 logits that span the picture at any resolution, positive inside, and their
        (K,) predicted IoU.
        """
        ...


class SkyFinder(Protocol):
    def likelihood(self, panorama: Array) -> Array:
        """(h, 2h) float32 from 0 to 1, at any resolution: that open sky is seen there."""
        ...

    def rig_likelihood(self, view: Array) -> Array:
        """For each pixel of a view straight down, float32 from 0 to 1: that it shows what held the camera."""
        ...

    def water_likelihood(self, panorama: Array) -> Array:
        """(h, 2h) float32 from 0 to 1, at any resolution: that open water is seen there."""
        ...

    def uprightness(self, panorama: Array) -> float:
        """About 1 for an upright panorama, and the negative of that for the same upside down."""
        ...


class PeopleFinder(Protocol):
    def boxes(self, picture: Array, kinds: Sequence[str] = ("person",)) -> Array:
        """(P, 4) float32 pixels round each thing of these COCO kinds: left, top, right, bottom."""
        ...


class Perceiver(Protocol):
    def distances(self, picture: Array, true: Array) -> tuple[float, float]:
        """Mean cosine distances between patch features: DINOv2's, and a ResNet's."""
        ...


class Painter(Protocol):
    def prepare(self, prompts: Sequence[str]) -> None:
        """Told every prompt that is about to be used, before the first panorama."""

    def paint(self, prompt: str, seed: int, canvas: Array | None = None, known: Array | None = None) -> Array:
        """A panorama at the model's own size. With a canvas, its `known` pixels are kept and outpainted."""
        ...


class Inpainter(Protocol):
    """Both fills get panoramas whose holes already hold the weight-free fill, and change only the holes.

    They get all the work of a stage at once, so that each network loads once.
    """

    def fill_backgrounds(self, jobs: Sequence["FillJob"]) -> None: ...

    def fill_joins(self, jobs: Sequence["FillJob"]) -> None: ...


class FillJob(Protocol):
    """One panorama to fill. Pictures are read on demand, so a long world needs no more memory."""

    @property
    def prompt(self) -> str:
        """The stop's prompt, or both neighbours' for a join. May be empty."""
        ...

    @property
    def seed(self) -> int: ...

    def read(self) -> tuple[Array, Array]:
        """The panorama and its (H, W) bool hole."""
        ...

    def write(self, filled: Array) -> None:
        """Store the finished panorama."""


class Restorer(Protocol):
    """WonderFree's WorldRestorer."""

    @property
    def identity(self) -> str:
        """Names the method and its weights. It keys stored results."""
        ...

    def restore(self, clip: Clip) -> Array:
        """The clip's colours with its holes filled and its faults mended."""
        ...


class Models(Protocol):
    """The networks of one job. Each loads when first used."""

    @property
    def depth(self) -> DepthNetwork: ...

    @property
    def masks(self) -> Segmenter: ...

    @property
    def sky(self) -> SkyFinder: ...

    @property
    def people(self) -> PeopleFinder: ...

    @property
    def perceiver(self) -> Perceiver:
        """It needs the roles "sky" and "people"."""
        ...

    @property
    def painter(self) -> Painter: ...

    @property
    def inpainter(self) -> Inpainter | None:
        """None keeps the weight-free fill."""
        ...

    @property
    def in_any_thread(self) -> bool:
        """Whether the networks may be called from any thread, one at a time."""
        ...

    def identity(self, role: str) -> str:
        """Names the checkpoint, revision and settings behind a role, with no absolute path or token.

        It keys stored results and is written to `world.json`. It loads and downloads nothing.
        """
        ...

    def settings(self, role: str) -> dict[str, Any]:
        """Return, as JSON values, what tunes a role's results and is not in its `identity`."""
        ...

    def precision(self, role: str) -> str:
        """Name the arithmetic of a role's network here, such as "bf16" or "int8+fp32". It loads no weights.

        The answer is for an idle card, so that a key does not change with what other programs hold.
        """
        ...

    def installed(self, role: str) -> bool:
        """Whether a role can run on this computer with no download."""
        ...

    def fetch(self, roles: Sequence[str]) -> None:
        """Check and download what these roles need, before the long work. Raises `UserError`."""

    def release(self) -> None:
        """Free every network."""
