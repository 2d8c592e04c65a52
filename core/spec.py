"""The request for a world: what the panel sends, the command line builds and `world.json` keeps."""

from dataclasses import asdict, dataclass, field
from typing import Any

from .errors import UserError

PANORAMA_WIDTHS = {"draft": 1024, "standard": 2048, "high": 4096, "full": 8192}
FINEST_GEOMETRY = 2048  # Pixels round a panorama. Depth holds no more; finer pictures become textures.
LAYOUTS = ("auto", "tunnel", "open")
BLENDS = ("harmonic", "direct", "naive", "interpolation")
MODEL_ROLES = ("panorama", "panorama_lora", "fill", "coarse", "depth", "masks", "caption")
EACH_SKY = "each"
PROJECTIONS = ("auto", "equirect", "stereo", "strip")

MAX_SPHERES = 500
MAX_PROMPT_LENGTH = 4000
MAX_NADIR_PATCH = 60.0  # Degrees
MAX_COORDINATE = 10_000  # m. Farther out, single precision is coarser than the points.
MAX_SEED = 2**31 - 1
SPACING_RANGE = (4.0, 16.0)  # m. Closer leaves no room for a join; farther, no photograph resolves it.
USUAL_SPACING = 8.0  # m, along a drawn path, and until a photograph has been measured.
EYE_HEIGHT_RANGE = (0.5, 3.0)  # m
REACH_RANGE = (1.0, 12.0)  # m to each side of the path in which a world is refined
DEFAULT_REACH = 4.0  # m

Point = tuple[float, float, float]


def _require(condition: bool, cause: str, cure: str) -> None:
    if not condition:
        raise UserError(cause, cure)


def _require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    _require(value in choices, f"The {name} {value!r} is not known.", f"Choose from {', '.join(choices)}.")


def _require_range(name: str, value: float, low: float, high: float) -> None:
    in_range = isinstance(value, int | float) and low <= value <= high
    _require(in_range, f"The {name} is {value!r}.", f"Give a number from {low} to {high}.")


def _require_seed(seed: int | None) -> None:
    if seed is not None:
        _require(isinstance(seed, int), f"The seed is {seed!r}.", "Give a whole number.")
        _require_range("seed", seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Stop:
    """What one sphere is made from: a panorama, an ordinary photograph (`image`) or a prompt.

    A prompt beside a file guides the generated fills. Files are absolute, or relative to the world folder.
    """

    panorama: str | None = None
    image: str | None = None
    prompt: str = ""
    image_fov: float | None = None  # Horizontal degrees; None reads EXIF.
    projection: str = "auto"  # How the panorama's file is laid out.
    nadir_patch: float = 0.0  # Degrees around the nadir to paint over, for a tripod or a logo.
    keep_rig: bool = False  # Leave the tripod, pole or hand that held the camera.
    remove_people: bool = False
    horizon: float | None = None  # Where the horizon lies in a strip, as a share of its height from the top.
    heading: float | None = None  # Degrees the panorama's centre turns left of the path; None chooses.
    seed: int | None = None  # None derives it from the world's seed.
    join_seed: int | None = None  # Of the join that leads to this stop.

    def __post_init__(self) -> None:
        _require(
            all(isinstance(text, str) for text in (self.panorama or "", self.image or "", self.prompt)),
            "A stop's file name or prompt is not text.",
            "Give them as strings.",
        )
        _require(
            bool(self.panorama or self.image or self.prompt.strip()),
            "A stop has no panorama, picture or prompt.",
            "Give it one of them.",
        )
        _require(
            not (self.panorama and self.image),
            "A stop has both a panorama and a picture.",
            "Keep one of them.",
        )
        _require(
            len(self.prompt) <= MAX_PROMPT_LENGTH,
            f"A prompt has {len(self.prompt)} characters.",
            f"Shorten it to {MAX_PROMPT_LENGTH}.",
        )
        _require_choice("projection", self.projection, PROJECTIONS)
        _require_range("nadir patch", self.nadir_patch, 0, MAX_NADIR_PATCH)
        if self.horizon is not None:
            _require_range("horizon", self.horizon, 0, 1)
        if self.heading is not None:
            _require_range("heading", self.heading, -360, 360)
        if self.image_fov is not None:
            _require_range("field of view", self.image_fov, 5, 170)
        _require_seed(self.seed)
        _require_seed(self.join_seed)


@dataclass(frozen=True)
class ModelChoice:
    """Which networks to use. `overrides` maps a role to a hub id or a local path."""

    preset: str = "auto"
    overrides: dict[str, str] = field(default_factory=dict)
    loras: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require(
            isinstance(self.overrides, dict)
            and all(isinstance(name, str) for name in (self.preset, *self.overrides.values(), *self.loras)),
            "The choice of models is not made of names.",
            "Give `overrides` as an object of strings, and `loras` as a list of them.",
        )
        for role in self.overrides:
            _require_choice("model role", role, MODEL_ROLES)


@dataclass(frozen=True)
class WorldSpec:
    """One stop for each sphere, `spacing` metres apart along `path`, a line on the ground.

    An empty path runs along +X from the origin. A path that is too short continues straight.
    """

    stops: tuple[Stop, ...]
    seed: int = 0
    quality: str = "standard"
    layout: str = "auto"
    eye_height: float = 1.7
    spacing: float | None = None  # None follows how far each photograph sees.
    path: tuple[Point, ...] = ()
    sky: str | int = EACH_SKY  # Or the number of the sphere whose sky stands over all.
    match_colour: bool = True
    background_layer: bool = True
    blend: str = "harmonic"
    models: ModelChoice = field(default_factory=ModelChoice)

    def __post_init__(self) -> None:
        _require_range("number of spheres", len(self.stops), 1, MAX_SPHERES)
        _require_seed(self.seed)
        _require_choice("quality", self.quality, tuple(PANORAMA_WIDTHS))
        _require_choice("layout", self.layout, LAYOUTS)
        _require_choice("blend", self.blend, BLENDS)
        _require(
            self.sky == EACH_SKY or (type(self.sky) is int and 0 <= self.sky < len(self.stops)),
            f"The sky is {self.sky!r}.",
            f"Give {EACH_SKY!r}, or a sphere's number from 0 to {len(self.stops) - 1}.",
        )
        _require_range("eye height", self.eye_height, *EYE_HEIGHT_RANGE)
        if self.spacing is not None:
            _require_range("spacing", self.spacing, *SPACING_RANGE)
        _require(
            all(
                len(point) == 3 and all(abs(axis) <= MAX_COORDINATE for axis in point) for point in self.path
            ),
            "The path has a point that is not three finite numbers near the origin.",
            f"Give each point as x, y, z, within {MAX_COORDINATE} m.",
        )

    @property
    def width(self) -> int:
        """Of the pictures."""
        return PANORAMA_WIDTHS[self.quality]

    @property
    def geometry_width(self) -> int:
        """Of depth, masks and the grids that are lifted from them."""
        return min(self.width, FINEST_GEOMETRY)

    @property
    def fixed_spacing(self) -> float | None:
        """A drawn path sets the world's length, so its stops are evenly spaced."""
        return self.spacing or (USUAL_SPACING if self.path else None)

    @property
    def is_generative(self) -> bool:
        """Whether some stop has a prompt or a picture in place of a panorama."""
        return any(not stop.panorama for stop in self.stops)

    def sphere_seed(self, index: int) -> int:
        own = self.stops[index].seed
        return self._derived_seed(2 * index) if own is None else own

    def join_seed(self, index: int) -> int:
        own = self.stops[index + 1].join_seed
        return self._derived_seed(2 * index + 1) if own is None else own

    def _derived_seed(self, slot: int) -> int:
        return (self.seed * 2 * MAX_SPHERES + slot) % MAX_SEED

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Any) -> "WorldSpec":
        try:
            models = data.get("models", {})
            nested = {
                "stops": tuple(Stop(**stop) for stop in data["stops"]),
                "path": tuple(tuple(point) for point in data.get("path", ())),
                "models": ModelChoice(**{**models, "loras": tuple(models.get("loras", ()))}),
            }
            return cls(**{**data, **nested})
        except (AttributeError, KeyError, OverflowError, TypeError) as error:
            raise UserError(
                f"The world's settings cannot be read ({error!r}).", "Compare them with docs/world-folder.md."
            ) from error
