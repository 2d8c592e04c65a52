import numpy as np
import pytest
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.healing import Healer
from sphericaldreamer.core.geometry.projection import panorama_pixels, panorama_rays
from sphericaldreamer.core.types import Layer, Sheet

WIDTH, SAND = 1024, np.array([200, 180, 140])


@pytest.mark.parametrize("middle", [(1.0, 3.0), (-3.0, 0.0)], ids=["beside", "on the seam"])
def test_grainy_ground_replaces_the_blot_and_the_shadow_of_a_boulder_and_nothing_else(middle):
    rays = panorama_rays(WIDTH)[WIDTH // 4 + 8 :]
    places = rays * (-1.7 / rays[..., 2:])
    centre = np.array([*middle, -1.25], np.float32)
    along = rays @ centre
    inside = along**2 - centre @ centre + 0.45**2
    hidden, apart = inside > 0, np.linalg.norm(places[..., :2] - middle, axis=2)
    body = rays * (along - np.sqrt(np.maximum(inside, 0)))[..., None]
    grain = np.random.default_rng(0).normal(0, 10, (*hidden.shape, 1))
    puddle = np.linalg.norm(places[..., :2] - np.multiply(middle, 0.3), axis=2) < 0.3
    marked = hidden | (apart < 0.7)
    colour = np.where((marked | puddle)[..., None], 0.3 * SAND, SAND + grain).astype(np.uint8)
    ground = Sheet("surface", Layer.GROUND, places, colour, np.ones(hidden.shape, bool))

    healer = Healer([ground], [], np.zeros(3, np.float32), WIDTH)
    (patch,) = healer.patches([Sheet("object-001", Layer.FOREGROUND, body, colour, hidden)], [None])
    at, pixels = patch.at(*panorama_pixels(places.reshape(-1, 3), WIDTH))
    healed = colour.astype(np.float32)
    healed.reshape(-1, 3)[at] += pixels[:, 3:] / 255 * (pixels[:, :3] - healed.reshape(-1, 3)[at])

    tone = wrapped.blur(healed[..., 1], 2)
    assert np.abs(tone - SAND[1])[wrapped.dilate(marked, 4)].max() < 25
    assert healed[marked, 1].std() > 4
    far = ~wrapped.dilate(marked, 20)
    assert (puddle & far).any() and np.array_equal(healed[far], colour[far])
