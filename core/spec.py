"""The request for a world: what the panel sends, the command line builds and `world.json` keeps."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from .errors import UserError
from .geometry.lines import crossings

PANORAMA_WIDTHS = {"draft": 1024, "standard": 2048, "high": 4096, "full": 8192}
FINEST_GEOMETRY = 2048  # Pixels round a panorama. Depth holds no more; finer pictures become textures.
LAYOUTS = ("auto", "tunnel", "open", "captured")
BLENDS = ("harmonic", "direct", "naive", "interpolation")
MODEL_ROLES = ("panorama", "panorama_lora", "fill", "coarse", "depth", "masks", "sky", "caption")
EXAMPLE_PANORAMAS = ("forest", "sunrise", "sunset")  # In every Blender. By Greg Zaal, Poly Haven, CC0
EACH_SKY = "each"
PROJECTIONS = ("auto", "equirect", "stereo", "strip")

MAX_SPHERES = 500
MAX_PROMPT_LENGTH = 4000
MAX_NADIR_PATCH = 60.0  # Degrees
MAX_COORDINATE = 10_000  # m. Farther out, single precision is coarser than the points.
MAX_SEED = 2**31 - 1
MAX_ID = 10**9
SPACING_RANGE = (4.0, 40.0)  # m. Closer leaves no room for a join.
USUAL_SPACING = 8.0  # m, along a drawn path, and until a photograph has been measured.
EYE_HEIGHT_RANGE = (0.5, 3.0)  # m
REACH_RANGE = (1.0, 12.0)  # m to each side of the path in which a world is refined
DEFAULT_REACH = 4.0  # m
RADIUS_RANGE = (3.0, 30.0)  # m from the path and the stations within which land is made for walking
DEFAULT_RADIUS = 3.0  # m
MAX_AREA_WIDTH = 100.0  # m
MAX_AREA_POINTS = 500

Point = tuple[float, float, float]


def _require(condition: bool, cause: str, cure: str) -> None:
    if not condition:
        raise UserError(cause, cure)


def _shown(value: object) -> str:
    """As it would be typed in a spec."""
    return json.dumps(value, ensure_ascii=False, default=str)[:80]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_point(point: tuple[Any, ...]) -> bool:
    return len(point) == 3 and all(_is_number(axis) and abs(axis) <= MAX_COORDINATE for axis in point)


def _require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    _require(
        value in choices, f"The {name} {_shown(value)} is not known.", f"Choose from {', '.join(choices)}."
    )


def _require_range(name: str, value: float, low: float, high: float) -> None:
    in_range = _is_number(value) and low <= value <= high
    _require(in_range, f"The {name} is {_shown(value)}.", f"Give a number from {low} to {high}.")


def _require_whole(name: str, value: int, high: int) -> None:
    _require(isinstance(value, int), f"The {name} is {_shown(value)}.", "Give a whole number.")
    _require_range(name, value, 0, high)


def _require_flags(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        _require(
            isinstance(value, bool), f'"{name}" is {_shown(value)}.', "Give true or false, without quotes."
        )


def _require_outline(area: tuple[Point, ...]) -> None:
    _require_range("number of the area's points", len(area), 3, MAX_AREA_POINTS)
    plan = np.array(area, float)[:, :2]
    width = np.linalg.norm(plan[:, None] - plan, axis=2).max()
    _require(
        width <= MAX_AREA_WIDTH + 1e-3,
        f"The area is {width:.1f} m across.",
        f"Keep it within {MAX_AREA_WIDTH:g} m.",
    )
    plan = plan[(plan != np.roll(plan, 1, axis=0)).any(axis=1)]  # It may end on its first point.
    _require(
        len(plan) > 2 and np.linalg.matrix_rank(plan - plan[0], tol=1e-3) == 2,
        "The area encloses no ground when seen from above.",
        "Draw its outline along the ground.",
    )
    closed = np.vstack([plan, plan[:1]])
    meet = np.triu(crossings(closed, closed), 2)
    meet[0, -1] = False
    if meet.any():
        x, y = plan[meet.any(axis=1).argmax()]
        raise UserError(
            f"The area's outline crosses itself, after its point at x = {x:g}, y = {y:g}.",
            "Give its points in their order round the area.",
        )


def _list_from(value: Any, what: str) -> tuple[Any, ...]:
    _require(isinstance(value, list | tuple), f"{what} is {_shown(value)}.", "Give a list: [ … ].")
    return tuple(value)


def _settings_from(data: Any, kind: type, what: str, beside: tuple[str, ...] = ()) -> dict[str, Any]:
    """Read a JSON object as a dataclass's fields, but for the keys `beside`. Null leaves a default."""
    _require(isinstance(data, dict), f"{what} is {_shown(data)}.", "Give an object: { … }.")
    data = {name: value for name, value in data.items() if name not in beside}
    types = {setting.name: setting.type for setting in fields(kind)}
    for name in data:
        if name not in types:
            near = get_close_matches(name.lower(), types, 1)
            raise UserError(
                f"{what} has a setting {_shown(name)} that is not known.",
                f'Did you mean "{near[0]}"?' if near else f"Choose from {', '.join(types)}.",
            )
    return {name: _as_declared(value, types[name]) for name, value in data.items() if value is not None}


def _as_declared(value: Any, kind: object) -> Any:
    """JSON has one kind of number, and 20 and 20.0 must key the same results."""
    if _is_number(value) and abs(value) <= MAX_SEED:
        if kind in (float, float | None):
            return float(value)
        return int(value) if value % 1 == 0 else value
    return value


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
    horizon: float | None = None  # Where the horizon lies in a strip, as a share of its height from the top.
    heading: float | None = None  # Degrees the panorama's centre turns left of the path; None chooses.
    keep: tuple[float, ...] | None = None  # Degrees left of its centre, which a chosen heading must keep.
    leave_by: float | None = None  # Degrees left of its centre toward which the path goes on.
    seed: int | None = None  # None derives it from the world's seed.
    join_seed: int | None = None  # Of the join that leads to this stop.
    link: str | None = None  # The layout of the link that leads to this stop; None is the world's.
    offset: Point | None = None  # m ahead, left and up from its place on the path.
    spacing: float | None = None  # m of the path that it takes, if the world has no spacing of its own.
    join_at: float | None = None  # Of the first stop: m along the path to where its share of it ends.
    id: int | None = None  # Given by the world, for good. Seeds and edits follow it wherever the stop moves.

    def __post_init__(self) -> None:
        _require(
            all(isinstance(text, str) for text in (self.panorama or "", self.image or "", self.prompt))
            and "\0" not in (self.file or ""),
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
        if self.link is not None:
            _require_choice("layout of a link", self.link, LAYOUTS)
        _require_range("nadir patch", self.nadir_patch, 0, MAX_NADIR_PATCH)
        if self.horizon is not None:
            _require_range("horizon", self.horizon, 0, 1)
        for name, value in (("heading", self.heading), ("direction to leave by", self.leave_by)):
            if value is not None:
                _require_range(name, value, -360, 360)
        for bearing in self.keep or ():
            _require_range("direction to keep", bearing, -360, 360)
        if self.image_fov is not None:
            _require_range("field of view", self.image_fov, 5, 170)
        if self.spacing is not None:
            _require_range("spacing", self.spacing, *SPACING_RANGE)
        if self.join_at is not None:
            _require_range("place of the first join", self.join_at, -MAX_COORDINATE, MAX_COORDINATE)
        if self.offset is not None and not _is_point(self.offset):
            raise UserError(
                f"A stop's offset is {_shown(self.offset)}.", "Give three numbers: metres ahead, left and up."
            )
        _require_flags(self, "keep_rig")
        for name, value in (("seed", self.seed), ("join's seed", self.join_seed)):
            if value is not None:
                _require_whole(name, value, MAX_SEED)
        if self.id is not None:
            _require_whole("id of a stop", self.id, MAX_ID)

    @property
    def file(self) -> str | None:
        return self.panorama or self.image

    def with_file(self, name: str | None) -> "Stop":
        return replace(self, panorama=name) if self.panorama else replace(self, image=name)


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
class Ablation:
    """What one run leaves out of the method, to measure what that earns. No world remembers it."""

    background_layer: bool = True
    blend: str = "harmonic"

    def __post_init__(self) -> None:
        _require_flags(self, "background_layer")
        _require_choice("blend", self.blend, BLENDS)


ABLATIONS = tuple(switch.name for switch in fields(Ablation))  # A spec's file may name them too.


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
    true_size: bool = True  # Or open land is drawn in to a bound, as a place that is closed in is.
    remove_people: bool = False
    models: ModelChoice = field(default_factory=ModelChoice)
    radius: float = DEFAULT_RADIUS  # m from the path and the stations within which land is made for walking.
    area: tuple[Point, ...] = ()  # A closed outline on the ground, round more land to be made for walking.

    def __post_init__(self) -> None:
        _require_range("number of spheres", len(self.stops), 1, MAX_SPHERES)
        _require_whole("seed", self.seed, MAX_SEED)
        _require_flags(self, "match_colour", "true_size", "remove_people")
        _require_choice("quality", self.quality, tuple(PANORAMA_WIDTHS))
        _require_choice("layout", self.layout, LAYOUTS)
        _require(
            self.sky == EACH_SKY or (type(self.sky) is int and 0 <= self.sky < len(self.stops)),
            f"The sky is {_shown(self.sky)}.",
            f"Give {EACH_SKY}, or a sphere's number from 0 to {len(self.stops) - 1}.",
        )
        _require_range("eye height", self.eye_height, *EYE_HEIGHT_RANGE)
        if self.spacing is not None:
            _require_range("spacing", self.spacing, *SPACING_RANGE)
        _require_range("radius", self.radius, *RADIUS_RANGE)
        for name, points in (("path", self.path), ("area", self.area)):
            _require(
                all(map(_is_point, points)),
                f"The {name} has a point that is not three finite numbers near the origin.",
                f"Give each point as x, y, z, within {MAX_COORDINATE} m.",
            )
        if self.area:
            _require_outline(self.area)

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

    def own_spacing(self, index: int) -> float | None:
        """None leaves it to the photograph. Round a moved station, the land is shaped before that is seen."""
        near = self.stops[max(index - 2, 0) : index + 3]
        usual = USUAL_SPACING if any(stop.offset for stop in near) else None
        return self.fixed_spacing or self.stops[index].spacing or usual

    @property
    def sole_layout(self) -> str:
        """That of every link, or "auto" if they differ."""
        layouts = set(map(self.link_layout, range(len(self.stops) - 1))) or {self.layout}
        return layouts.pop() if len(layouts) == 1 else "auto"

    @property
    def is_generative(self) -> bool:
        """Whether some stop has a prompt or a picture in place of a panorama."""
        return any(not stop.panorama for stop in self.stops)

    @property
    def insists_on_a_walk(self) -> bool:
        return "captured" in map(self.link_layout, range(len(self.stops) - 1))

    def link_layout(self, index: int) -> str:
        """Of the link from stop `index` to the next."""
        return self.stops[index + 1].link or self.layout

    def may_capture(self, index: int) -> bool:
        """Whether the photographs at the two ends of a link are to be tried as one place."""
        return self.link_layout(index) in ("auto", "captured")

    def with_stop(self, index: int, stop: Stop) -> "WorldSpec":
        return replace(self, stops=(*self.stops[:index], stop, *self.stops[index + 1 :]))

    def with_stops(self, stops: tuple[Stop, ...]) -> "WorldSpec":
        """A sky that stands over all follows its stop, or passes to the new stop that takes its place."""
        sky = self.sky
        if isinstance(sky, int):
            ids = [stop.id for stop in stops]
            stays = sky if len(stops) == len(self.stops) else EACH_SKY
            sky = ids.index(self.stop_id(sky)) if self.stop_id(sky) in ids else stays
        return replace(self, stops=stops, sky=sky)

    def stop_id(self, index: int) -> int:
        """A stop that no world has numbered yet counts by its place."""
        own = self.stops[index].id
        return index if own is None else own

    def sphere_seed(self, index: int) -> int:
        own = self.stops[index].seed
        return self._derived_seed(2 * self.stop_id(index)) if own is None else own

    def join_seed(self, index: int) -> int:
        own = self.stops[index + 1].join_seed
        return self._derived_seed(2 * self.stop_id(index) + 1) if own is None else own

    def _derived_seed(self, slot: int) -> int:
        return (self.seed * 2 * MAX_SPHERES + slot) % MAX_SEED

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Any) -> "WorldSpec":
        settings = _settings_from(data, cls, "The spec", ABLATIONS)
        _require("stops" in settings, 'The spec has no "stops".', "List one for each sphere.")
        models = _settings_from(settings.get("models", {}), ModelChoice, '"models"')
        stops = _list_from(settings["stops"], '"stops"')
        _require_range("number of spheres", len(stops), 1, MAX_SPHERES)
        # A stop may ask for it too, and so asks for the whole world.
        asked = (one.get("remove_people") for one in (settings, *stops) if isinstance(one, dict))
        settings["remove_people"] = next(filter(None, asked), False)
        models["loras"] = _list_from(models.get("loras", ()), '"loras"')
        nested = {
            "stops": tuple(_stop_from(stop, index) for index, stop in enumerate(stops)),
            **{name: _points_from(settings.get(name, ()), name) for name in ("path", "area")},
            "models": ModelChoice(**models),
        }
        return cls(**settings | nested)


def _points_from(data: Any, name: str) -> tuple[Any, ...]:
    return tuple(_list_from(point, f"A point of the {name}") for point in _list_from(data, f'"{name}"'))


def _stop_from(data: Any, index: int) -> Stop:
    settings = _settings_from(data, Stop, f"Stop {index}", ("remove_people",))
    try:
        if "offset" in settings:
            settings["offset"] = _list_from(settings["offset"], "The offset")
        if "keep" in settings:
            bearings = _list_from(settings["keep"], '"keep"')
            settings["keep"] = tuple(_as_declared(bearing, float) for bearing in bearings)
        return Stop(**settings)
    except UserError as error:
        raise UserError(f"Stop {index}: {error.cause}", error.cure) from error
