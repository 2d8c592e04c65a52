from dataclasses import replace

import numpy as np
from sphericaldreamer.core.fusion.context import seen_from_origin
from sphericaldreamer.core.types import Camera


def test_thinned_points_give_the_view_that_all_of_them_do(small_world, renderer):
    cloud, camera = small_world.points("spheres/000"), Camera((0, 0, 0), 512, 256)
    cloud = replace(cloud, positions=cloud.positions - np.float32([4, 0, 1.7]))
    thinned, views = seen_from_origin(cloud, camera.width), []
    for each in (cloud, thinned):
        renderer.load([each])
        views.append(renderer.render(camera))
    every, few = views
    assert len(thinned) < 0.25 * len(cloud) and few.mask[every.mask].mean() > 0.995
    assert few.mask.sum() < 1.05 * every.mask.sum()
    assert np.median(np.abs(few.depth[every.mask] / every.depth[every.mask] - 1)) < 0.02
