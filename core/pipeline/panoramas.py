"""Give each sphere its `panorama.png`: read from a file, painted, or outpainted from a picture."""

from ..geometry import wrapped
from ..geometry.patch_fill import fill_with_patches
from ..inputs.photographs import place_photograph, read_panorama
from ..spec import Stop, WorldSpec
from ..storage.images import read_colour
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, sphere_name
from ..types import Array
from .job import Job

PAINTED = "painted.png"  # At the model's own size, so that a draft is promoted without painting again.
CANVAS_WIDTH = 2048


def origin_of(spec: WorldSpec, index: int) -> str:
    """Names the picture that a sphere is made from, at any quality."""
    stop = spec.stops[index]
    if stop.panorama:
        cleaning = (stop.nadir_patch, stop.keep_rig, stop.remove_people)
        return key_of(stop.panorama.split("/")[:2], stop.projection, stop.horizon, cleaning)
    return key_of((stop.image or "").split("/")[:2], stop.image_fov, stop.prompt, spec.sphere_seed(index))


def _paint(job: Job, stop: Stop, seed: int) -> Array:
    given = place_photograph(job.world.file(stop.image), CANVAS_WIDTH, stop.image_fov) if stop.image else ()
    return job.network(lambda: job.models.painter.paint(stop.prompt, seed, *given))


def _picture(job: Job, stop: Stop, part: Part) -> Array:
    if not stop.panorama:
        return wrapped.resize(read_colour(part.file(PAINTED)), job.spec.width)
    colour, missing = read_panorama(
        job.world.file(stop.panorama), job.spec.width, stop.projection, stop.nadir_patch
    )
    return fill_with_patches(colour, missing, seed=0)


def make_panoramas(job: Job) -> None:
    spheres = [(stop, job.parts[sphere_name(index)]) for index, stop in enumerate(job.spec.stops)]
    to_paint = {}
    for stop, part in spheres:
        if not stop.panorama:
            key = key_of("painting", part.origin, job.models.identity("panorama"))
            if part.needs_costly("painting", key, [PAINTED]):
                to_paint[part.name] = key
            else:
                job.skip("painting")
    if to_paint:
        job.network(
            lambda: job.models.painter.prepare(
                [stop.prompt for stop, part in spheres if part.name in to_paint]
            )
        )

    for index, (stop, part) in enumerate(spheres):
        if part.name in to_paint:
            with job.stage("painting", part.name):
                part.finish_with(
                    "painting", to_paint[part.name], PAINTED, _paint(job, stop, job.spec.sphere_seed(index))
                )
        key = key_of("panorama", part.origin, job.spec.width, [] if stop.panorama else part.hash(PAINTED))
        if part.needs("panorama", key):
            with job.stage("panorama", part.name):
                part.finish_with("panorama", key, PANORAMA, _picture(job, stop, part))
        else:
            job.skip("panorama")
        job.reporter.emit("panorama", name=part.name)
