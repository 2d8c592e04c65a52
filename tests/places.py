"""Small ray-cast places with true depth, for the laws of lifting and fusion. The station is the origin."""

import numpy as np
from sphericaldreamer.core.fusion.blocks import Site, open_sphere
from sphericaldreamer.core.fusion.layouts import LAYOUTS
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.panorama import layering
from sphericaldreamer.core.panorama.depth import SKY_DEPTH
from sphericaldreamer.core.route.half_links import HalfLink
from sphericaldreamer.core.types import PointCloud

WIDTH, EYE = 512, 1.7
GRASS, BLUE, RED, STONE = (70, 130, 60), (120, 170, 250), (200, 50, 40), (150, 140, 130)


def box(x, y, top, colour=STONE, bottom=0.0, is_object=False):
    """Between two x and two y, with heights from the ground."""
    return np.array([x[0], y[0], bottom - EYE]), np.array([x[1], y[1], top - EYE]), colour, is_object


def photograph(boxes=(), ground=GRASS):
    """Colour, depth, sky and foreground."""
    rays = panorama_rays(WIDTH).astype(float)
    depth = np.where(rays[..., 2] < 0, EYE / np.abs(rays[..., 2]), np.inf)
    colour, objects = np.full(rays.shape, ground, float), np.zeros(depth.shape, bool)
    for low, high, paint, is_object in boxes:
        enter, leave = np.sort([low / rays, high / rays], axis=0)
        hit = (enter.max(-1) < np.minimum(leave.min(-1), depth)) & (enter.max(-1) > 0)
        depth[hit], colour[hit], objects[hit] = enter.max(-1)[hit], paint, is_object
    sky, depth = np.isinf(depth), np.minimum(depth, SKY_DEPTH)
    colour += 12 * np.sin(40 * rays[..., :1]) * np.sin(37 * rays[..., 1:2] + 31 * rays[..., 2:])
    colour[sky] = BLUE
    return colour.astype(np.uint8), depth.astype(np.float32), sky, objects


def layered(colour, depth, sky, objects, picture=None):
    picture = colour if picture is None else picture
    depths = layering.split_depth(colour, depth, sky, objects, EYE)
    return depths.painted(picture, layering.fill_background(picture, depths, seed=0))


def block(panorama, toward=(), layout="open", spacing=10.0, index=0, eye=EYE, **options):
    """Opened toward the next station along +X for 1, and the one before for -1."""
    links = {index + min(way, 0): HalfLink(np.float32([way, 0, 0]), spacing / 2, 0.0, 0.0) for way in toward}
    return open_sphere(panorama, Site(links, np.zeros((0, 3), np.float32), LAYOUTS[layout], eye), **options)


def points(sheets):
    return PointCloud.join([resample(s, np.zeros((1, 3), np.float32), WIDTH * s.fineness) for s in sheets])


def vertices(sheets):
    return np.concatenate([sheet.positions[sheet.mask] for sheet in sheets])
