"""The request for a world: what the panel sends, the command line builds and `world.json` keeps."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from .errors import UserError
from .geometry.lines import crossings
from .validation import (
    MAX_COORDINATE,
    MAX_WHOLE,
    as_declared,
    is_point,
    list_from,
    points_from,
    require,
    require_choice,
    require_flags,
    require_points,
    require_range,
    require_text,
    require_whole,
    settings_from,
    shown,
)

PANORAMA_WIDTHS = {"draft": 1024, "standard": 2048, "high": 4096, "full": 8192}
FINEST_GEOMETRY = 2048  # Pixels round a panorama. Depth holds no more; finer pictures become textures.
LAYOUTS = ("auto", "tunnel", "open", "captured")
BLENDS = ("harmonic", "direct", "naive", "interpolation")
MODEL_ROLES = ("panorama", "panorama_lora", "fill", "coarse", "depth", "masks", "sky", "caption")
EXAMPLE_PANORAMAS = ("forest", "sunrise", "sunset")  # In every Blender. By Greg Zaal, Poly Haven, CC0
EACH_SKY = "each"
PROJECTIONS = ("auto", "equirect", "stereo", "strip")
WORDS = ("name", "view", "labels")  # The fields of a stop from which nothing is built.

MAX_SPHERES = 500
MAX_PROMPT_LENGTH = 4000
MAX_NAME_LENGTH = 200
MAX_LABEL_LENGTH = 2000
MAX_LABELS = 500  # Of one stop.
MAX_NADIR_PATCH = 60.0  # Degrees
MAX_SEED = MAX_WHOLE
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
MAX_LINK_POINTS = 500

Point = tuple[float, float, float]


def _require_outline(area: tuple[Point, ...]) -> None:
    require_range("number of the area's points", len(area), 3, MAX_AREA_POINTS)
    plan = np.array(area, float)[:, :2]
    width = np.linalg.norm(plan[:, None] - plan, axis=2).max()
    require(
        width <= MAX_AREA_WIDTH + 1e-3,
        f"The area is {width:.1f} m across.",
        f"Keep it within {MAX_AREA_WIDTH:g} m.",
    )
    plan = plan[(plan != np.roll(plan, 1, axis=0)).any(axis=1)]  # It may end on its first point.
    require(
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


def groups_of(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """Return for each stop the lowest one that links between these pairs lead to."""
    groups = np.arange(count)
    for pair in pairs:
        low, high = sorted(groups[list(pair)])
        groups[groups == high] = low
    return groups.tolist()


@dataclass(frozen=True)
class Way:
    """A link, as the stop that it leads to holds it."""

    start: int  # The number of the sphere that it comes from.
    layout: str | None = None  # None is the world's.
    seed: int | None = None  # Of its join. None derives it from the world's seed.
    via: tuple[Point, ...] = ()  # Its bends, on the ground. Its join lies at the middle one.

    def __post_init__(self) -> None:
        require_whole("start of a link", self.start, MAX_SPHERES)
        if self.layout is not None:
            require_choice("layout of a link", self.layout, LAYOUTS)
        if self.seed is not None:
            require_whole("join's seed", self.seed, MAX_SEED)
        require_range("number of a link's points", len(self.via), 0, MAX_LINK_POINTS)
        require_points("link", self.via)


@dataclass(frozen=True)
class Label:
    """Text that the web page shows at a point."""

    text: str
    at: Point  # Of a stop's label: m ahead, left and up from its station, facing its panorama's centre.

    def __post_init__(self) -> None:
        require_text("label", self.text, MAX_LABEL_LENGTH)
        require(bool(self.text.strip()), "A label has no text.", "Give it some, or leave it out.")
        require_points("label", (self.at,))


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
    at: Point | None = None  # Its own place on the ground. None follows the stop before it, by a link.
    forward: float = 0.0  # With `at`: degrees from +X to the way from which its heading and offset count.
    links: tuple[Way, ...] = ()  # Those that lead to it, beside the one by which it follows.
    name: str = ""
    view: tuple[float, float] | None = None  # What a visitor faces first: degrees left of its centre, and up.
    labels: tuple[Label, ...] = ()

    def __post_init__(self) -> None:
        require(
            all(isinstance(text, str) for text in (self.panorama or "", self.image or "", self.prompt))
            and "\0" not in (self.file or ""),
            "A stop's file name or prompt is not text.",
            "Give them as strings.",
        )
        require(
            bool(self.panorama or self.image or self.prompt.strip()),
            "A stop has no panorama, picture or prompt.",
            "Give it one of them.",
        )
        require(
            not (self.panorama and self.image),
            "A stop has both a panorama and a picture.",
            "Keep one of them.",
        )
        require(
            len(self.prompt) <= MAX_PROMPT_LENGTH,
            f"A prompt has {len(self.prompt)} characters.",
            f"Shorten it to {MAX_PROMPT_LENGTH}.",
        )
        require_choice("projection", self.projection, PROJECTIONS)
        if self.link is not None:
            require_choice("layout of a link", self.link, LAYOUTS)
        require_range("nadir patch", self.nadir_patch, 0, MAX_NADIR_PATCH)
        if self.horizon is not None:
            require_range("horizon", self.horizon, 0, 1)
        for name, value in (("heading", self.heading), ("direction to leave by", self.leave_by)):
            if value is not None:
                require_range(name, value, -360, 360)
        for bearing in self.keep or ():
            require_range("direction to keep", bearing, -360, 360)
        if self.image_fov is not None:
            require_range("field of view", self.image_fov, 5, 170)
        if self.spacing is not None:
            require_range("spacing", self.spacing, *SPACING_RANGE)
        if self.join_at is not None:
            require_range("place of the first join", self.join_at, -MAX_COORDINATE, MAX_COORDINATE)
        if self.offset is not None and not is_point(self.offset):
            raise UserError(
                f"A stop's offset is {shown(self.offset)}.", "Give three numbers: metres ahead, left and up."
            )
        require_points("place of a stop", () if self.at is None else (self.at,))
        require_range("forward direction", self.forward, -360, 360)
        require_flags(self, "keep_rig")
        for name, value in (("seed", self.seed), ("join's seed", self.join_seed)):
            if value is not None:
                require_whole(name, value, MAX_SEED)
        if self.id is not None:
            require_whole("id of a stop", self.id, MAX_ID)
        require_text("name", self.name, MAX_NAME_LENGTH)
        require_range("number of a stop's labels", len(self.labels), 0, MAX_LABELS)
        if self.view is not None:
            require(
                len(self.view) == 2,
                f"The view is {shown(self.view)}.",
                "Give two numbers: degrees left of the panorama's centre, and up.",
            )
            require_range("view's direction", self.view[0], -360, 360)
            require_range("view's tilt", self.view[1], -90, 90)

    @property
    def file(self) -> str | None:
        return self.panorama or self.image

    @property
    def caption(self) -> str:
        """What its author knows it by in a list, on one line."""
        return " ".join((self.name.strip() or PureWindowsPath(self.file or "").stem or self.prompt).split())

    @property
    def wordless(self) -> "Stop":
        return replace(self, name="", view=None, labels=())

    @property
    def is_directed(self) -> bool:
        """Whether the user has pointed at a thing to keep, or at a way to leave by."""
        return bool(self.keep) or self.leave_by is not None

    def follows(self, index: int) -> bool:
        """Whether, as the stop of this number, it has its place and a link from the one before it."""
        return index > 0 and self.at is None

    def ways(self, index: int) -> tuple[Way, ...]:
        """Return the links that lead to it, as the stop of this number."""
        return (Way(index - 1, self.link, self.join_seed), *self.links) if self.follows(index) else self.links

    def with_file(self, name: str | None) -> "Stop":
        return replace(self, panorama=name) if self.panorama else replace(self, image=name)


@dataclass(frozen=True)
class ModelChoice:
    """Which networks to use. `overrides` maps a role to a hub id or a local path."""

    preset: str = "auto"
    overrides: dict[str, str] = field(default_factory=dict)
    loras: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(
            isinstance(self.overrides, dict)
            and all(isinstance(name, str) for name in (self.preset, *self.overrides.values(), *self.loras)),
            "The choice of models is not made of names.",
            "Give `overrides` as an object of strings, and `loras` as a list of them.",
        )
        for role in self.overrides:
            require_choice("model role", role, MODEL_ROLES)


@dataclass(frozen=True)
class Ablation:
    """What one run leaves out of the method, to measure what that earns. No world remembers it."""

    background_layer: bool = True
    blend: str = "harmonic"

    def __post_init__(self) -> None:
        require_flags(self, "background_layer")
        require_choice("blend", self.blend, BLENDS)


ABLATIONS = tuple(switch.name for switch in fields(Ablation))  # A spec's file may name them too.


@dataclass(frozen=True)
class WorldSpec:
    """One stop for each sphere, `spacing` metres apart along `path`, a line on the ground.

    An empty path runs along +X from the origin. A path that is too short continues straight.
    Stops with places and links of their own make branches and loops.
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
        require_range("number of spheres", len(self.stops), 1, MAX_SPHERES)
        require_whole("seed", self.seed, MAX_SEED)
        require_flags(self, "match_colour", "true_size", "remove_people")
        require_choice("quality", self.quality, tuple(PANORAMA_WIDTHS))
        require_choice("layout", self.layout, LAYOUTS)
        require(
            self.sky == EACH_SKY or (type(self.sky) is int and 0 <= self.sky < len(self.stops)),
            f"The sky is {shown(self.sky)}.",
            f"Give {EACH_SKY}, or a sphere's number from 0 to {len(self.stops) - 1}.",
        )
        require_range("eye height", self.eye_height, *EYE_HEIGHT_RANGE)
        if self.spacing is not None:
            require_range("spacing", self.spacing, *SPACING_RANGE)
        require_range("radius", self.radius, *RADIUS_RANGE)
        require_points("path", self.path)
        require_points("area", self.area)
        if self.area:
            _require_outline(self.area)
        if self.has_own_places:
            self._require_links()

    def _require_links(self) -> None:
        pairs = [(way.start, end) for end, way in self.links]
        for start, end in pairs:
            require(
                start != end and start < len(self.stops),
                f"Sphere {end} has a link from sphere {start}.",
                f"Give another sphere's number, from 0 to {len(self.stops) - 1}.",
            )
        for pair, count in Counter(map(frozenset, pairs)).items():
            require(count == 1, "Spheres {} and {} are linked twice.".format(*sorted(pair)), "Keep one link.")
        cut_off = [stop for stop, group in enumerate(groups_of(len(self.stops), pairs)) if group]
        if cut_off:
            raise UserError(
                f"No way would lead from sphere 0 to sphere {cut_off[0]}.", "Link it to another sphere first."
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

    @cached_property
    def has_own_places(self) -> bool:
        """Whether it is more than a chain along its path, in which stops shift when others come and go."""
        return any(stop.at or stop.links for stop in self.stops)

    @property
    def runs(self) -> list[range]:
        """Each is a stop and those that follow it."""
        firsts = (index for index in range(len(self.stops)) if not self.follows(index))
        return [range(*ends) for ends in pairwise([*firsts, len(self.stops)])]

    def follows(self, index: int) -> bool:
        return self.stops[index].follows(index)

    @cached_property
    def links(self) -> list[tuple[int, Way]]:
        """List each with the stop that it leads to. In a chain, link K leads from stop K to the next."""
        return [(end, way) for end, stop in enumerate(self.stops) for way in stop.ways(end)]

    @cached_property
    def _numbers(self) -> dict[frozenset[int], int]:
        return {frozenset((way.start, end)): number for number, (end, way) in enumerate(self.links)}

    def link_between(self, *stops: int) -> int | None:
        return self._numbers.get(frozenset(stops))

    def way(self, link: int) -> Way:
        return self.links[link][1]

    def own_spacing(self, index: int) -> float | None:
        """None leaves it to the photograph. Round a moved station, the land is shaped before that is seen."""
        if self.has_own_places:
            return self.stops[index].spacing or self.spacing or USUAL_SPACING
        near = self.stops[max(index - 2, 0) : index + 3]
        usual = USUAL_SPACING if any(stop.offset for stop in near) else None
        return self.fixed_spacing or self.stops[index].spacing or usual

    @property
    def sole_layout(self) -> str:
        """That of every link, or "auto" if they differ."""
        layouts = set(map(self.link_layout, range(len(self.links)))) or {self.layout}
        return layouts.pop() if len(layouts) == 1 else "auto"

    @property
    def is_generative(self) -> bool:
        """Whether some stop has a prompt or a picture in place of a panorama."""
        return any(not stop.panorama for stop in self.stops)

    @property
    def insists_on_a_walk(self) -> bool:
        return "captured" in map(self.layout_after, range(len(self.stops) - 1))

    def link_layout(self, link: int) -> str:
        return self.way(link).layout or self.layout

    def layout_after(self, index: int) -> str | None:
        """Of the link by which the next stop follows this one, if it does."""
        return (self.stops[index + 1].link or self.layout) if self.follows(index + 1) else None

    def may_capture(self, index: int) -> bool:
        """Whether the photographs of a stop and the next are to be tried as one place."""
        return self.layout_after(index) in ("auto", "captured")

    def with_way(self, link: int, way: Way) -> "WorldSpec":
        """Give a link another layout or seed."""
        end, old = self.links[link]
        if old in (stop := self.stops[end]).links:
            return self.with_stop(end, replace(stop, links=tuple(way if k == old else k for k in stop.links)))
        return self.with_stop(end, replace(stop, link=way.layout, join_seed=way.seed))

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

    def join_seed(self, link: int) -> int:
        way = self.way(link)
        return self._derived_seed(2 * self.stop_id(way.start) + 1) if way.seed is None else way.seed

    def _derived_seed(self, slot: int) -> int:
        return (self.seed * 2 * MAX_SPHERES + slot) % MAX_SEED

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Any) -> "WorldSpec":
        settings = settings_from(data, cls, "The spec", ABLATIONS)
        require("stops" in settings, 'The spec has no "stops".', "List one for each sphere.")
        models = settings_from(settings.get("models", {}), ModelChoice, '"models"')
        stops = list_from(settings["stops"], '"stops"')
        require_range("number of spheres", len(stops), 1, MAX_SPHERES)
        # A stop may ask for it too, and so asks for the whole world.
        asked = (one.get("remove_people") for one in (settings, *stops) if isinstance(one, dict))
        settings["remove_people"] = next(filter(None, asked), False)
        models["loras"] = list_from(models.get("loras", ()), '"loras"')
        nested = {
            "stops": stops_from_json(stops),
            **{name: points_from(settings.get(name, ()), name) for name in ("path", "area")},
            "models": ModelChoice(**models),
        }
        return cls(**settings | nested)


def stops_from_json(data: Iterable[Any]) -> tuple[Stop, ...]:
    return tuple(_stop_from(stop, index) for index, stop in enumerate(data))


def _way_from(data: Any) -> Way:
    settings = settings_from(data, Way, "A link")
    require(
        "start" in settings, 'A link has no "start".', "Give the number of the sphere that it comes from."
    )
    settings["via"] = points_from(settings.get("via", ()), "via")
    return Way(**settings)


def label_from(data: Any) -> Label:
    settings = settings_from(data, Label, "A label")
    require(
        len(settings) == 2, 'A label lacks "text" or "at".', 'Give both: {"text": "Door", "at": [3, 0, 0]}.'
    )
    at = list_from(settings["at"], 'A label\'s "at"')
    return Label(settings["text"], tuple(as_declared(metres, float) for metres in at))


def _stop_from(data: Any, index: int) -> Stop:
    settings = settings_from(data, Stop, f"Stop {index}", ("remove_people",))
    try:
        for name, what in (("offset", "The offset"), ("at", '"at"')):
            if name in settings:
                settings[name] = list_from(settings[name], what)
        settings["links"] = tuple(map(_way_from, list_from(settings.get("links", ()), '"links"')))
        settings["labels"] = tuple(map(label_from, list_from(settings.get("labels", ()), '"labels"')))
        for name in settings.keys() & {"keep", "view"}:
            angles = list_from(settings[name], f'"{name}"')
            settings[name] = tuple(as_declared(angle, float) for angle in angles)
        return Stop(**settings)
    except UserError as error:
        raise UserError(f"Stop {index}: {error.cause}", error.cure) from error
