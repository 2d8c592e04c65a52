"""The settings of open land."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DistanceOptions:
    """How land is put at its true distance."""

    probe: int = 256  # Pixels round the panorama on which enclosure is judged.
    near: float = 14.0  # m
    high: float = np.radians(12)
    enclosed: float = 1 / 3  # Of all bearings. With so much that is near and high, a stop keeps a bound.
    passed: float = 8.0  # m: half of the shortest open link. What is nearer is seen from its side too.
    overhead: float = np.radians(3)
    crowded: float = 1 / 5  # Of all bearings. So it does with so much that is passed and overhead.
    doubled_at: tuple[float, float] = (13.0, 40.0)  # m, on sloping land and on level land.
    sloping: tuple[float, float] = (0.03, 0.1)  # Rise or fall for each metre from the station.
    smoothing: float = 15.0  # Degrees of bearing
    skyline: tuple[float, float] = (np.radians(-3), np.radians(0.7))  # Elevations over which it begins.
    narrow: float = 45.0  # Degrees
    crown: float = 4.0  # Degrees from its outline within which a thing's depth is not believed.
    thick: float = 3.0  # Times the distance of its front. What is farther is no part of a narrow thing.
    times_as_far: float = 8.0  # As the nearest of the skyline is estimated to be.
    horizon: tuple[float, float] = (110.0, 200.0)  # m between which that holds.
    going_high: tuple[float, float] = (0.5, 0.8)  # Of the skyline's distance: land above eye level goes too.
    going_low: tuple[float, float] = (0.65, 1.0)  # The same for lower land.
    ground: float = 20.0  # m. For that, the skyline counts as at least so far.
    drawn_out: float = 1.2  # Times that one part of a near piece may slide farther than another.
    shore: float = 8.0  # Degrees within which the colours of water and of land are compared.
    farthest: float = 600.0  # m. Unity and Blender stop drawing at 1 km.
    glimpse: float = 0.2  # Of the weight of the best seen body of water. A lesser one takes its level.
    freeboard: float = 0.12  # m by which water lies under the path, at least.


DISTANCE_OPTIONS = DistanceOptions()


@dataclass(frozen=True)
class SkylineOptions:
    """What stays on the horizon. Angles are in degrees."""

    far: float = 50.0  # m
    wisp: float = 1.2  # What is thinner than this from top to bottom carries nothing.
    twigs: float = 0.7  # So near to a thick part, a thin one belongs to it.
    glimpse: float = 2.0  # A narrower sight of far land says nothing of what is hidden beside it.
    bridged: float = 24.0  # Behind a narrower thing, the skyline runs on level.
    flank: float = 1.2  # Behind a wider one, it sinks by so much for each degree.
    foot: float = 2.0  # It goes on so far under the horizon, and so into the terrain.


SKYLINE_OPTIONS = SkylineOptions()


@dataclass(frozen=True)
class ReliefOptions:
    """How the ground's height is read off a panorama, and brought down to the path and to the borders."""

    width: int = 512  # Bearings of the polar grid, which has half as many radii.
    radii: tuple[float, float] = (0.25, 1000.0)  # m
    steepest: float = 0.6  # Rise for each metre. What is steeper stands on the ground.
    narrow: float = 12.0  # Degrees. So does a narrower rise.
    smoothing: tuple[float, float] = (1.5, 4.0)  # Cells outward and round.
    bank: float = 0.4  # Rise for each metre from the path or from a border.
    far: tuple[float, float] = (18.0, 120.0)  # m between which the photograph's own land takes over.
    clear: tuple[float, float] = (8.0, 14.0)  # The same from a wider walk.
    overlooked: tuple[float, float] = (
        3.0,
        5.0,
    )  # m of the station above that land's slope, at which it does.
    under: float = 0.015  # Of its distance: how far the terrain lies under that land.
    shore_width: tuple[float, float] = (4.0, 8.0)  # Cells outward and round.
    behind_shore: float = 1.5  # Times as far under the eye as the water.
    bed: float = 0.4  # m under the water.


RELIEF_OPTIONS = ReliefOptions()


@dataclass(frozen=True)
class WedgeOptions:
    """How the plane is shared out among the stops."""

    tilt: float = np.radians(42)  # Of a border, away from a stop with two links.
    straight: float = 3.0  # m to each side of the path before a border tilts.
    bends: tuple[float, ...] = (7.0, 17.0)  # Radians for each unit of log distance, at which it winds.
    winding: float = 0.8  # The slope that each of those adds.
    winding_within: float = 40.0  # m from the path, beyond which its bends grow no deeper.
    mixing: float = 0.3  # Of the way from a border to the station: where one ground turns into the other.
    mixing_far: float = 0.16  # m more of that for each metre aside.
    patches: tuple[float, ...] = (0.35, 1.3, 5.0, 20.0)  # m: the sizes of the patches in which it does.
    rivals: float = 100.0  # m: half the way to the farthest station, round a turn, that takes a share.
    close: float = np.radians(110)  # Between two links, under which a stop has no hills there.
    flank: float = 0.55  # Rise for each metre, with which a hill comes down to a border.
    overlap: float = 0.45  # m for each metre aside by which that flank goes past it.
    around: tuple[int, int] = (31, 15)  # Polar cells outward and round, whose highest scenery comes down.
    smoothing: tuple[float, float] = (5.0, 5.0)  # The same over which that is evened out.
    tower: float = 45.0  # Degrees. A narrower rise of the skyline may be a tree or a building.
    rough: float = 0.02  # Rise for each metre away, by which the skyline of a hill wavers.
    steep: float = 0.35  # Height over width, from which it is one.
    free: float = 1.5  # Times the height of the skyline beside it. A lower rise is a crag on a hill.
    tower_room: float = 0.1  # Of its distance: the room that it needs to stay.


WEDGE_OPTIONS = WedgeOptions()


@dataclass(frozen=True)
class BuildingOptions:
    """How buildings are told from hills and trees, and how they end."""

    sharpness: float = 1.2  # Pixels
    lean: float = 0.2  # Of an edge that counts as upright. Of those under 45°, a quarter do so by chance.
    upright: float = 0.33  # The share of those in a building.
    plain: float = 0.002  # Contrast in log levels for each pixel, which is no edge.
    smoothing: float = 8.0  # Degrees
    near: float = 20.0  # m. What is nearer is kept or left out as a piece.
    foot: float = 0.03  # Of its distance: how far under the eye a side begins.
    side: float = 0.25  # Of its distance: its length.


BUILDING_OPTIONS = BuildingOptions()


@dataclass(frozen=True)
class GroundOptions:
    """How ground is composed from the sharp ground round a station."""

    texel: float = 3.6  # m for each radian of a panorama's pixel.
    finest: int = 4096  # Pixels round the finest panorama that composed ground follows.
    sharp: float = 3.0  # m from a station within which its ground is seen steeply enough to be copied.
    piece: float = 0.9  # m
    broad: float = 0.3  # m. Colour that changes more slowly comes from the photograph of that very spot.
    candidates: int = 6  # Pieces that are compared for each place.
    askew: float = 15.0  # sRGB levels that count as a metre's difference in where a piece is seen from.
    patterns: tuple[float, ...] = (
        0.025,
        0.07,
    )  # m: texels at which paving and tracks are told.
    table: int = 128  # Pieces after which the candidates repeat.
    magnified_from: float = 0.05  # m. Coarser texels would average the pieces to one colour.
    paling: float = 0.35  # The power of that magnification by which their contrast falls.
    seam: float = 0.06  # Of a piece: the width over which it turns into the next.
    prominence: float = 0.12  # Of a piece: how far a seam goes round a stone or a tuft.
    stray: float = 0.1  # Share by which that may differ from the colour of any piece, near the station.
    stray_beyond: tuple[float, float] = (15.0, 45.0)  # m between which that limit is lifted.
    unlike: tuple[float, float] = (
        0.2,
        0.7,
    )  # In log levels from the nearest piece: all its detail, and none.
    flat: float = 0.12  # m. On flat land it comes from there down to this size, so kerbs and tracks run on.
    streak: float = 0.1  # Radians of bearing over which the colour of rough land is evened out.
    own: tuple[float, float] = (2.6, 3.4)  # m. Nearer to its station, ground is always the photograph's.
    grazing: tuple[float, float] = (0.19, 0.25)  # Sine of the flattest view from which it is beyond that.
    enlarged: tuple[float, float] = (2.0, 3.0)  # Times by which it may then be enlarged from the path.
    trodden_from: float = 2.0  # m from which it counts as seen, where one may walk on it.
    toned: float = 0.8  # Of the way from its own colour to the mean of two grounds, where they mix.
    tint: float = 0.4  # In log levels: the change from which a ground resists that.
    kinds: tuple[float, float] = (1.0, 1.6)  # The same, between which two grounds are of different kinds.
    trodden: float = 0.6  # Of the way from its own colour to that underfoot.
    footpath: tuple[float, float] = (0.5, 1.3)  # m from the path that take the colour underfoot.


GROUND_OPTIONS = GroundOptions()


@dataclass(frozen=True)
class PlantOptions:
    """How bushes, tufts and stones are found, and set out."""

    width: int = 1024  # Of the panorama in which they are found.
    found_within: tuple[float, float] = (2.6, 16.0)  # m from the station
    sigmas: tuple[float, ...] = (1.6, 2.4, 3.6, 5.4, 8.0, 12.0, 18.0, 27.0)  # Pixels
    least_contrast: float = 3.0  # In Lab, for a scale-normalised Hessian.
    rough: tuple[float, float] = (0.5, 0.7)  # Contrast across over that upward. Flat ground has less.
    whole: float = 0.2  # Of its rim. One that goes on past more of that is a piece of something larger.
    least_detail: float = 0.06  # Of its brightness.
    tallest: float = 1.3  # m
    in_line: float = 0.4  # Share of its edges that run one way, from which it is no plant.
    least: int = 100  # Fewer are stray things, and copies of them would be known.
    most: int = 600
    radius: float = 2.4  # Sigmas from the middle of a card to its edge.
    side: int = 96  # Texels
    reach: float = 40.0  # m from the path
    cover: float = 6.8  # m: the eye height, and the times that cards cover rough land as seen from there.
    cards: int = 2  # In a plant. Its station sees the edge of the second.
    least_angle: float = 0.04  # Radians, seen from the path, of the smallest plant that is set out.
    least_sizes: tuple[float, float] = (0.25, 0.8)  # m between which that holds.
    enlarged: float = 1.6  # Times as near as its station saw it that the path may come to a plant.
    tiles: tuple[int, ...] = (16, 24, 48, 96)  # Texels along a card's side.
    finest: int = 2048  # Pixels round the finest panorama that cards follow.
    coarser: float = 1.5  # Times as many pixels as texels that a card may cover.
    sunk: float = 0.25  # Of its size. A plant's outline narrows to its foot, and it would seem to hover.
    twiggy: float = 1.15  # As for a thicket.
    green: tuple[float, float] = (2.0, 6.0)  # In Lab: toward green, and toward yellow.
    slender: float = 0.7  # Width over height. A narrower thing is a trunk or a post.
    bush_depth: float = 0.3  # Of its width, from its front to its stem.
    bush_cards: int = 3
    candidates: int = 8
    fellows: int = 4  # Other plants of about its colour that one needs, to be copied.
    odd: float = 7.0  # In Lab, from which another's is not.
    lying: float = 9.0  # m from the walk. Farther off, a piece's stones are seen at a graze, and lie flat.
    stricter: float = 2.5  # Times as close to its colour, on a thicket.
    unlike: float = 20.0  # In Lab: a plant is set out only on land of about its colour.


PLANT_OPTIONS = PlantOptions()


@dataclass(frozen=True)
class TerrainOptions:
    """The rings of terrain round a link."""

    # m from the path to each ring's outer edge, and its texel in those of the first.
    rings: tuple[tuple[float, int], ...] = ((4, 1), (8, 2), (16, 4), (44, 10), (150, 48), (700, 240))
    roamed: float = 1.3  # The first's, where it covers an area: 15 million texels at the widest radius.
    fineness: int = 8  # Texels to a step of the grid.
    overlap: float = 2.5  # Steps by which a ring goes on under its neighbours.
    tuck: float = 0.12  # Steps by which it then lies lower.
    skirt: float = 0.1  # Of its distance from the path: how far it hangs down past the link's own land.
    under: float = 0.03  # m by which terrain lies under a sphere's or a join's own ground.
    dip: int = 4  # Steps over which it gets there. A sharper crease would take its points apart.
    wall: float = 1.5  # m by which it goes on under the bound of a stop that is closed in.
    floor: tuple[float, float] = (0.55, 1.45)  # Half links from such a stop, between which its ground ends.
    covered: tuple[float, float] = (0.3, 0.5)  # Half links past the middle, where the join's own floor ends.
    highest_floor: float = 1.0  # m above the path up to which plants stand in such a stop.
    foothold: float = 0.3  # m from a plant's foot within which there must be land.
    standing: tuple[float, float] = (0.15, 0.02)  # m, and more for each metre away: what rises more stands.
    smeared: tuple[float, float] = (3.0, 6.0)  # Times enlarged from the path: low land goes under terrain.
    hill: float = 0.005  # Of its distance: the height above the eye from which scenery goes past a border.
    foot: float = 8.0  # Degrees under that for which it goes on down.
    hanging: float = 0.04  # Of its distance. A piece that ends higher above the ground hangs in the air.
    behind: float = 8.0  # Degrees for which far land goes on behind a thing.
    fringe: float = 0.6  # Degrees round a thing, which may lie anywhere between it and the land.
    whole: float = 60.0  # Degrees. A narrower thing is kept or left out whole.


TERRAIN_OPTIONS = TerrainOptions()


@dataclass(frozen=True)
class PaintingOptions:
    """How a painted picture of an open join is taken into its land."""

    reach: tuple[float, float] = (1.0, 5.0)  # m from the middle within which a model paints the ground.
    aside: float = 2.0  # Times as far to the sides, the land is made of that.
    smoothing: float = 0.25  # Degrees
    least_change: float = 5.0  # sRGB levels
    near: float = 30.0  # m. What is painted over farther land stands before it.
    in_front: float = 0.9  # Of the land's depth.


PAINTING_OPTIONS = PaintingOptions()


@dataclass(frozen=True)
class PatchworkOptions:
    """How the land near the walk is composed of large pieces. Costs are in sRGB levels."""

    side: float = 2.8  # m
    begin: tuple[float, float] = (5.3, 6.3)  # m from the station. Nearer, its view keeps its own colours.
    reach: tuple[float, float] = (11.0, 16.0)  # m from the walk between which they end.
    grazing: tuple[float, float] = (0.22, 0.28)  # Sine of the flattest view of ground that is copied.
    cut_within: tuple[float, float] = (5.0, 6.0)  # m from the real station.
    farthest: float = 2.3  # m from a piece to its station. Farther off, what stands would lie in streaks.
    jitter: float = 1.1  # m by which a station is moved.
    shrunk: float = 1.25  # Times, at most, so that a stone which comes again has another size.
    candidates: int = 10
    probes: int = 5  # Along a piece's side, at which it is compared.
    walked: float = 1.0  # m from the path.
    blocking: float = 100.0  # For a thicket there.
    unfit: float = 100.0
    around: tuple[float, float] = (8.0, 24.0)  # Polar cells outward and round, from which a thing stands out.
    contrast: float = 25.0  # sRGB levels by which it does.
    prominence: float = 0.15  # Of a piece: how far a seam goes round it.
    sampled: int = 200  # Colours of the ground.
    fellows: int = 14  # Of those, which a spot needs. Any other would be known wherever it came again.
    rare: float = 26.0  # sRGB levels from which one is no fellow.
    evened: float = 0.3  # In log levels, at most, by which the ground's brightness is levelled.
    rags: tuple[float, ...] = (0.12, 0.5)  # m: the sizes of a seam's bends.
    ragged: float = 0.04  # Of a piece: their depth, for the root of each metre of that size.
    seam: float = 0.03  # Of a piece.
    patterned: float = 0.165  # Share of edges in line, from which ground is not turned.


PATCHWORK_OPTIONS = PatchworkOptions()


@dataclass(frozen=True)
class ThicketOptions:
    """How low bushes are told from the ground, and raised."""

    width: int = 512  # Of the panorama in which they are found.
    near: float = np.radians(-12)  # The elevation under which ground is compared.
    bare: float = 80.0  # The percentile of its lightness that is surely no bush.
    dark: float = 0.76  # Of that.
    core: float = 0.62  # The same, in its middle.
    leafy: float = 1.1  # Times as yellow-green, for its lightness, as the other ground.
    least_leafy: float = 0.12
    twig_sigmas: tuple[float, float] = (1.2, 5.0)  # Pixels
    twiggy: float = 0.85  # Contrast under the first of those, over that between both.
    least_twiggy: float = 0.05  # In log levels.
    smoothing: float = 1.2  # Degrees
    cell: float = 0.1  # m
    highest: float = 0.45  # m
    steepest: float = 0.9  # Rise for each metre from its outline.


THICKET_OPTIONS = ThicketOptions()
