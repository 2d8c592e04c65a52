"""A procedural two-sphere world with known geometry: rolling ground, a trunk before a hedge, a lacy crown."""

import numpy as np
from scipy import ndimage
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.objects.catalogue import WorldObject
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.objects.outlines import Identity, Outline
from sphericaldreamer.core.storage.objects.placements import Stand
from sphericaldreamer.core.storage.world import SKY, World
from sphericaldreamer.core.types import Layer, PointCloud, Sheet

WIDTH = 1024
HALF_WIDTH = 12.0
SPANS = {"spheres/000": (-12.0, 2.0), "joins/000": (1.7, 6.3), "spheres/001": (6.0, 20.0)}
TUCK = 0.01  # The join lies this far under the spheres.
TRUNK, HEDGE, CROWN = 4.0, 8.0, 6.0  # Metres from the station, in plan.
TRUNK_BEARING = 50.0


def ground_height(x, y):
    return 0.15 * np.sin(x * 0.9) * np.cos(y * 0.7) + 0.02 * y


def paint(positions, base):
    """Stripes that show any slide of the texture, and a tint that shows a mirror."""
    x, y, z = np.moveaxis(positions, -1, 0)
    stripes = 35 * np.sin(9 * x + 5 * z) * np.sin(8 * y + 7 * z)
    return np.clip(np.dstack([stripes + 4 * y, stripes, stripes - 4 * y]) + base, 0, 255).astype(np.uint8)


def ground(part):
    start, end = SPANS[part]
    along = np.linspace(start, end, round((end - start) / 0.04))
    across = HALF_WIDTH * np.sinh(np.linspace(-2, 2, 401)) / np.sinh(2)
    x, y = np.meshgrid(along, across)
    positions = np.dstack([x, y, ground_height(x, y) - TUCK * part.startswith("joins")]).astype(np.float32)
    mask = np.hypot(x - np.clip(x, 0, 8), y) <= HALF_WIDTH
    return Sheet("ground", Layer.GROUND, positions, paint(positions, (110, 130, 70)), mask)


def objects(station):
    """All to the left of the path, but for the crown, which hangs over it."""
    rays = panorama_rays(WIDTH)[100:340]
    bearing = np.degrees(np.arctan2(rays[..., 1], rays[..., 0]))
    level = lengths(rays[..., :2])
    slope = rays[..., 2] / level
    trunk = (np.abs(bearing - TRUNK_BEARING + 4 * slope) < 4) & (slope < 0.5)
    gap = (np.abs(bearing - TRUNK_BEARING + 4 * slope) < 4.4) & ~trunk
    hedge = (bearing > 30) & (bearing < 130) & (slope < 0.15) & ~gap & ~trunk
    crown = (np.abs(bearing) < 40) & (slope > 0.55) & (np.sin(bearing * 1.3) * np.sin(slope * 45) < 0.35)
    reach = np.select([trunk, hedge], [TRUNK, HEDGE + 0.3 * np.sin(bearing / 4)], CROWN)
    positions = (station + rays * (reach / level)[..., None]).astype(np.float32)
    above = positions[..., 2] > ground_height(positions[..., 0], positions[..., 1]) - 0.1
    base = np.where(trunk[..., None], (170, 70, 50), (50, 110, 70))
    return Sheet(
        "front", Layer.FOREGROUND, positions, paint(positions, base), (trunk | hedge | crown) & above
    )


def sky():
    rays = panorama_rays(WIDTH)
    colour = np.array([120, 150, 190]) + rays @ np.array([[10, 40, 0], [80, 0, -50], [-30, 0, 30]])
    clouds = 20 * np.sin(25 * rays[..., :1]) * np.sin(20 * rays[..., 2:])
    return np.clip(colour + clouds, 0, 255).astype(np.uint8)


def points_of(sheet):
    steps = np.hypot(*(lengths(np.gradient(sheet.positions, axis=axis)) for axis in (0, 1)))[sheet.mask]
    radii = np.minimum(0.5 * steps, 0.08 if sheet.layer == Layer.GROUND else 0.035).astype(np.float32)
    layers = np.full(len(radii), sheet.layer, np.uint8)
    return PointCloud(sheet.positions[sheet.mask], sheet.colour[sheet.mask], radii, layers)


def make_world(folder):
    world = World(
        folder, WorldSpec((Stop(prompt="a hedge"),) * 2, quality="draft"), layout="open", complete=True
    )
    for part in SPANS:
        sheets = [ground(part)]
        if part.startswith("spheres"):
            sheets.append(objects(world.stations[int(part[-1])]))
        store_part(world, part, sheets, list(map(points_of, sheets)), [])
        world.parts[part] = "0"
    write_image(world.file(SKY), sky())
    world.save()
    return world


# Sheets that are lifted along a panorama's rays.
EYE = np.array([0, 0, 1.7])
RAYS = np.pad(panorama_rays(512), ((0, 0), (0, 1), (0, 0)), mode="wrap")
UP = RAYS[..., 2]
TO_FLOOR = 1.7 / np.maximum(-UP, 1e-6)


def lifted(name, layer, depth, mask):
    positions = (EYE + RAYS * depth[..., None]).astype(np.float32)
    return Sheet(name, layer, positions * mask[..., None], paint(positions, 128), mask)


def plain():
    """Ground to 20 m, and land from there to hills at 400 m."""
    depth, skyline = np.minimum(TO_FLOOR, 400), 0.1 + 0.05 * np.sin(9 * RAYS[..., 0])
    return [
        lifted("surface", Layer.GROUND, depth, depth < 20),
        lifted("land", Layer.BACKGROUND, depth, (depth > 14) & (skyline > UP)),
    ]


def room():
    """6 m by 4 m, and 2.3 m high."""
    to_wall = 1 / (np.abs(RAYS[..., :2]) / (3, 2)).max(axis=-1)
    depth = np.minimum(np.minimum(TO_FLOOR, to_wall), 0.6 / np.maximum(UP, 1e-6))
    return [
        lifted("surface", Layer.GROUND, depth, to_wall > 1.1 * TO_FLOOR),
        lifted("land", Layer.BACKGROUND, depth, to_wall < 1.2 * TO_FLOOR),
    ]


def body(foot, name="object-001", radius=0.6):
    """A ball that stands on `foot`, laid out as an object is: its front beside its back."""
    row, column = np.mgrid[-24:25, -24:25] / 20
    half = np.sqrt(np.maximum(1 - row**2 - column**2, 0))
    front, back = (foot + radius * np.dstack([column, side * half, 1 - row]) for side in (-1, 1))
    mask = ndimage.binary_dilation(half > 0, iterations=2)
    grids = (
        np.hstack([one, np.zeros_like(one[:, :1]), other[:, ::-1]])
        for one, other in (
            (front.astype(np.float32), back.astype(np.float32)),
            (paint(front, 128),) * 2,
            (mask, mask),
        )
    )
    return Sheet(name, Layer.FOREGROUND, *grids)


def stored_world(folder, sheets, objects=(), **fields):
    """One sphere. `objects` are each a sheet and its foot."""
    world = World(
        folder, WorldSpec((Stop(prompt="a place"),)), complete=True, parts={"spheres/000": "0"}, **fields
    )
    listed = [
        WorldObject(
            f"object_0_{k:03d}",
            Identity("stop-0", "0", Outline(40.0 * k, 0, 10, 10, (40.0 * k, 0))),
            Stand(tuple(EYE), 30.0, foot),
            sheet.name,
        )
        for k, (sheet, foot) in enumerate(objects)
    ]
    sheets = [*sheets, *(sheet for sheet, _ in objects)]
    store_part(world, "spheres/000", sheets, list(map(points_of, sheets)), listed)
    write_image(world.file(SKY), sky())
    world.save()
    return world
