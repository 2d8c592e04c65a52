from fakes import FakeModels
from sphericaldreamer.core.panorama.depth import SKY_DEPTH
from sphericaldreamer.core.panorama.detail import DETAILS
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.pipeline.depth_survey import measure
from sphericaldreamer.core.pipeline.job import Job
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_floats, read_mask, write_image
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.worker.events import Silent


def test_an_edited_sky_mask_is_kept_and_feeds_the_depth(tmp_path, meadow_files):
    spec, models = WorldSpec((Stop(str(meadow_files[0])),), quality="draft"), FakeModels()
    world = build_world(spec, tmp_path, models, None, Silent(), until_panoramas=True)

    def depth_and_sky():
        job = Job(world, {}, models, None, Silent(), 0.0)
        measure(job, part := Part(world, "spheres/000"), DETAILS["draft"])
        return read_floats(part.file("depth.exr"))[..., 0], part.file("sky.png")

    depth, path = depth_and_sky()
    sky, patch = read_mask(path), (slice(300, 320), slice(100, 140))
    assert depth[patch].max() < 10
    sky[patch] = True
    write_image(path, sky)
    depth, _ = depth_and_sky()
    assert (depth[patch] == SKY_DEPTH).all()
    assert (read_mask(path) == sky).all()
