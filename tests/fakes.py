"""An analytic meadow with posts, and networks that read their answers off its colours."""

from functools import cache

import cv2
import numpy as np
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import camera_rays, panorama_pixels, panorama_rays, rotation
from sphericaldreamer.core.panorama.tangent import CAMERAS
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.types import Camera

EYE_HEIGHT = 1.7
BLUE_PER_INVERSE_METRE = 150
SKY = (120, 170, 250)
POSTS = ((0.5, 3.0), (-4.0, 0.0), (1.0, -4.5))  # The second stands on the seam.
POST_RADIUS, POST_HEIGHT = 0.3, 3.0


def meadow(width=1024, seed=0, posts=POSTS):
    """Colour, depth (infinite for sky) and the posts' mask. Blue holds inverse depth; posts are red."""
    rays = panorama_rays(width)
    depth = np.where(rays[..., 2] < 0, EYE_HEIGHT / np.maximum(-rays[..., 2], 1e-6), np.inf)
    on_post = np.zeros(depth.shape, bool)
    level = (rays[..., :2] ** 2).sum(axis=2)
    for centre in np.array(posts).reshape(-1, 2):
        toward = rays[..., :2] @ centre
        reach = toward**2 - level * (centre @ centre - POST_RADIUS**2)
        hit = (toward - np.sqrt(np.maximum(reach, 0))) / level
        hits = (reach > 0) & (hit > 0) & (hit < depth) & (hit * rays[..., 2] < POST_HEIGHT - EYE_HEIGHT)
        depth, on_post = np.where(hits, hit, depth), on_post | hits
    grain = np.random.default_rng(seed).normal(0, 14, (width // 8, width // 4, 2)).astype(np.float32)
    patches = 25 * np.sin(5 * rays[..., 0] + seed) * np.sin(3 * rays[..., 1] + 1)
    red_green = (
        np.where(on_post[..., None], (210, 60), (70, 130)) + wrapped.resize(grain, width) + patches[..., None]
    )
    colour = np.dstack([red_green, BLUE_PER_INVERSE_METRE / depth])
    colour[np.isinf(depth)] = SKY
    return np.clip(np.rint(colour), 0, 255).astype(np.uint8), depth.astype(np.float32), on_post


def save_meadow(path, **settings):
    write_image(path, meadow(**settings)[0])
    return path


class FakeDepth:
    """Each view gets its own scale and shift, as from a real network."""

    def __init__(self):
        self.views = 0

    def disparity(self, views, detail=1.0, spare=None):
        results = []
        for view in views:
            nadir = np.median(view[-1, :, 2])  # Tells the ring: level, downward or upward.
            camera = CAMERAS[0 if nadir < 70 else 8 if nadir < 120 else -1]
            index, self.views = int(view[::64, ::64, 0].sum()) % len(CAMERAS), self.views + 1
            ahead = camera_rays(camera) @ rotation(camera.yaw, camera.pitch)[:, 0]
            blue = view[..., 2].astype(np.float32)
            inverse = np.where(blue > 120, 0, blue / BLUE_PER_INVERSE_METRE)
            results.append((5 + 3 * index) * (inverse / ahead + 0.002 * (index % 3)))
        return np.array(results, np.float32)


class FakeMasks:
    def segment(self, picture, prompts, detail=1.0):
        _, regions = cv2.connectedComponents(
            (picture[..., 0] > picture[..., 1].astype(int) + 50).astype(np.uint8)
        )
        picked = regions[prompts[:, 1].astype(int), prompts[:, 0].astype(int)]
        return np.where(regions == picked[:, None, None], 8, -8).astype(np.float32), np.ones(len(picked))


class FakeSky:
    def likelihood(self, panorama):
        return (panorama[..., 2] > (SKY[2] + BLUE_PER_INVERSE_METRE / EYE_HEIGHT) / 2).astype(np.float32)

    def water_likelihood(self, panorama):
        return np.zeros((36, 72), np.float32)

    def view_features(self, panorama):
        return wrapped.resize(panorama, 72).astype(np.float32)

    def uprightness(self, panorama):
        return 0.0

    def rig_likelihood(self, view):
        return (view.max(axis=2) < 30).astype(np.float32)


class FakePeople:
    """Takes the posts for people."""

    def boxes(self, picture, kinds=()):
        red = (picture[..., 0] > picture[..., 1].astype(int) + 50).astype(np.uint8)
        corner, size, area = np.split(cv2.connectedComponentsWithStats(red)[2][1:], [2, 4], axis=1)
        return np.hstack([corner, corner + size])[area[:, 0] > 100].astype(np.float32)


class FakePerceiver:
    def distances(self, picture, true):
        error = float(np.abs(picture / 255 - true / 255).mean())
        return error, 2 * error


class FakePainter:
    def __init__(self):
        self.painted = []

    def prepare(self, prompts):
        pass

    def paint(self, prompt, seed, canvas=None, known=None):
        self.painted.append((prompt, seed))
        return meadow(seed=seed)[0]


class FakeModels:
    inpainter = None
    in_any_thread = False
    workers = 0

    def __init__(self):
        self.depth, self.masks, self.painter = FakeDepth(), FakeMasks(), FakePainter()
        self.sky, self.people, self.perceiver = FakeSky(), FakePeople(), FakePerceiver()

    def identity(self, role):
        return f"fake {role}"

    def settings(self, role):
        return {}

    def precision(self, role):
        return "fp32"

    def installed(self, role):
        return True

    def fetch(self, roles):
        pass

    def cancel(self):
        pass

    def release(self):
        pass


class MeadowBlender:
    """Answers for the procedural scenes with the meadow that the fake networks understand.

    The meadow's colours move with the camera. With `fixed_colours`, all views paint a place alike.
    """

    POSTS = np.array([(0.5, 3.0), (8.5, -3.0), (9.0, 2.7)])

    def __init__(self, scratch, fixed_colours=False):
        self.scratch, self.fixed_colours = scratch, fixed_colours
        self.meadow_at = cache(lambda x, y: meadow(posts=self.POSTS - (x, y)))

    def call(self, function, path="", samples=0, **arguments):
        if function == "procedural_scenes.render":
            camera = Camera(**arguments)
            colour, depth, _ = self.meadow_at(*camera.position[:2])
            depth = np.nan_to_num(depth, posinf=0)
            if self.fixed_colours:
                points = camera.position + panorama_rays(1024) * depth[..., None]
                colour = np.where(depth[..., None] > 0, 128 + 60 * np.sin(2 * points), SKY).astype(np.uint8)
            column, row = np.rint(panorama_pixels(camera_rays(camera), 1024)).astype(int)
            picture = depth if path.endswith(".exr") else colour
            write_image(self.scratch / path, picture[row.clip(0, 511), column % 1024])
