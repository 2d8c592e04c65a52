"""What the pipeline needs from the outside: networks, a renderer and someone to tell.

Pictures are (H, W, 3) uint8 sRGB. Panoramas are twice as wide as high and wrap at the left and right edge.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from .types import Array, Camera, Clip, Fill, PointCloud, Sheet, View


class Reporter(Protocol):
    def progress(self, stage: str, fraction: float) -> None:
        """`fraction` is of the whole job, 0 to 1."""

    def emit(self, event: str, **fields: Any) -> None:
        """Send any other event of docs/worker.md."""


class Renderer(Protocol):
    def load(self, clouds: Iterable[PointCloud]) -> None:
        """Replace the scene's points."""

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        """Return unlit colours over the panorama `sky`. One sample is exact; more smooth the edges."""
        ...


class DepthNetwork(Protocol):
    def disparity(self, views: Array, detail: float = 1.0, spare: Array | None = None) -> Array:
        """Turn (N, S, S, 3) pictures into (N, S, S) float32 planar inverse depth, up to scale and shift.

        `detail` is the share of the network's own input size that is enough for them. `spare` is the (N,)
        share of each, from its top, that shows only sky and need not be looked at.
        """
        ...


class Segmenter(Protocol):
    def segment(self, picture: Array, prompts: Array, detail: float = 1.0) -> tuple[Array, Array]:
        """Return candidate masks for (P, 2) pixel positions, x then y. `detail` is as for depth.

        It holds across the picture, which may be less high than wide, and then costs less.

        Returns (K, h, w) float32 logits that span the picture at any resolution, positive inside, and their
        (K,) predicted IoU.
        """
        ...


class SkyFinder(Protocol):
    def likelihood(self, panorama: Array) -> Array:
        """Return the (h, 2h) float32 likelihood of open sky, at any resolution."""
        ...

    def rig_likelihood(self, view: Array) -> Array:
        """Return the float32 likelihood that each pixel of a view down shows what held the camera."""
        ...

    def water_likelihood(self, panorama: Array) -> Array:
        """Return the (h, 2h) float32 likelihood of open water, at any resolution."""
        ...

    def view_features(self, panorama: Array) -> Array:
        """Return (h, 2h, C) features that tell what each patch near the horizon shows."""
        ...

    def patch_features(self, picture: Array) -> Array:
        """Return the backbone's last (h, w, C) features of any picture whose sides are whole patches."""
        ...

    def uprightness(self, panorama: Array) -> float:
        """Return about 1 for an upright panorama, and the negative of that for the same upside down."""
        ...


class PeopleFinder(Protocol):
    def boxes(self, picture: Array, kinds: Sequence[str] = ("person",)) -> Array:
        """Return (P, 4) float32 pixels round each thing of these COCO kinds: left, top, right, bottom."""
        ...


class Perceiver(Protocol):
    def distances(self, picture: Array, true: Array) -> tuple[float, float]:
        """Return mean cosine distances between patch features: DINOv2's, and a ResNet's."""
        ...


class Embedder(Protocol):
    """An embedder gives (N, D) unit vectors, in one space for pictures and texts."""

    def pictures(self, pictures: Sequence[Array]) -> Array: ...

    def texts(self, texts: Sequence[str]) -> Array: ...


class Painter(Protocol):
    def prepare(self, prompts: Sequence[str]) -> None:
        """Take note of every prompt that is about to be used, before the first panorama."""

    def paint(self, prompt: str, seed: int, canvas: Array | None = None, known: Array | None = None) -> Array:
        """Paint a panorama at the model's own size, or outpaint a canvas and keep its `known` pixels."""
        ...


class Inpainter(Protocol):
    """Both fills get panoramas whose holes already hold the weight-free fill, and change only the holes.

    They get all the work of a stage at once, so that each network loads once. They read each job once, and
    write the jobs in their order, both in the caller's thread.
    """

    def fill_backgrounds(self, jobs: Sequence[Fill]) -> None: ...

    def fill_joins(self, jobs: Sequence[Fill]) -> None: ...


class Restorer(Protocol):
    """WonderFree's WorldRestorer."""

    @property
    def identity(self) -> str:
        """Name the method and its weights, to key stored results."""
        ...

    def restore(self, clip: Clip) -> Array:
        """Return the clip's colours with its holes filled and its faults mended."""
        ...


class Land(Protocol):
    """One part's open land, made for some cameras. Positions are (N, 2) metres in the world's plane."""

    def colour(self, plan: Array, texel: float) -> Array:
        """Return the ground's sRGB levels at positions that are about `texel` metres apart."""
        ...

    def plants(self, height: Callable[[Array], Array]) -> list[Sheet]:
        """Set out plants. Where the ground's `height` is NaN, none stands."""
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

    def embedder(self, name: str, download: bool) -> Embedder:
        """Load CLIP from a folder or by its hub id. Raises `UserError`."""
        ...

    @property
    def in_any_thread(self) -> bool:
        """Say whether the networks may be called from any thread, one at a time."""
        ...

    @property
    def workers(self) -> int:
        """Count a cluster's workers, each of which takes a call at a time. 0 where the networks run here."""
        ...

    def identity(self, role: str) -> str:
        """Name the checkpoint, revision and settings behind a role, with no absolute path or token.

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
        """Say whether a role can run on this computer with no download."""
        ...

    def fetch(self, roles: Sequence[str]) -> None:
        """Check and download what these roles need, before the long work. Raises `UserError`."""

    def cancel(self) -> None:
        """End the calls for which other threads wait on a cluster. Here they run to their end."""

    def release(self) -> None:
        """Free every network of this computer's. A cluster's workers keep theirs."""
