"""What each stored step depends on beside its inputs: its version, its options and its networks.

Raise a step's version when its code gives another result for the same inputs. A change to an option needs
nothing more.
"""

from dataclasses import astuple
from typing import Any, NamedTuple

from ..capture.carried import options as carried
from ..capture.matching import options as matching
from ..capture.merging import options as fusing
from ..capture.poses import options as poses
from ..capture.stereo import options as stereo
from ..capture.surface import options as surface
from ..fusion import exposure
from ..fusion.landscape import options as landscape
from ..fusion.options import BLEND_OPTIONS, COMPOSING_OPTIONS, FILL_OPTIONS, OPENING_OPTIONS
from ..geometry import healing, laplace, lifting, noise, patch_fill, resampling, straight_edges
from ..inputs import blanks, closure, gravity, photo_sphere
from ..panorama import backdrop, clicks, depth_options, foreground, layering, objects, sky, terrain, water
from ..panorama.cleaning import people, quilting, rig
from ..panorama.light import options as light
from ..panorama.priors import options as priors
from ..protocols import Models
from ..route import bounds, half_links
from ..storage.pictures import options as pictures
from ..storage.steps import key_of
from ..storage.world import Method
from . import edited_detail, skies
from .walks import merging


class Step(NamedTuple):
    version: int
    options: tuple[Any, ...] = ()
    networks: tuple[str, ...] = ()  # By their roles.
    after: tuple[str, ...] = ()  # Steps whose results it reads, though its inputs do not hash them.


def _of(*algorithms: Any) -> tuple[Any, ...]:
    return tuple(algorithm.OPTIONS for algorithm in algorithms)


EVERY_STEP = _of(pictures, patch_fill)  # Any picture may be an edit, with transparent parts to fill.
_READING = _of(photo_sphere, blanks, closure, gravity, straight_edges)
_LAYERS = _of(edited_detail, layering, objects, terrain, lifting, laplace)
_BLOCK = (*_LAYERS, OPENING_OPTIONS, *_of(bounds, half_links, exposure))
_LANDSCAPE = (
    landscape.DISTANCE_OPTIONS,
    landscape.SKYLINE_OPTIONS,
    landscape.RELIEF_OPTIONS,
    landscape.WEDGE_OPTIONS,
    landscape.BUILDING_OPTIONS,
    landscape.GROUND_OPTIONS,
    landscape.PATCHWORK_OPTIONS,
    landscape.THICKET_OPTIONS,
    landscape.PLANT_OPTIONS,
    landscape.TERRAIN_OPTIONS,
    landscape.PAINTING_OPTIONS,
)
_GAP = (*_BLOCK, *_LANDSCAPE, FILL_OPTIONS, COMPOSING_OPTIONS, *_of(noise, fusing, merging))
_DEPTH = _of(depth_options, priors, straight_edges, laplace)

STEPS = {
    "painting": Step(2, _of(photo_sphere), ("panorama",)),
    "panorama": Step(3, (*_READING, *_of(rig, quilting)), ("sky",)),
    "sky": Step(2, _of(sky), ("sky",)),
    "water": Step(2, _of(water), ("sky",)),
    "depth": Step(4, _DEPTH, ("depth",)),
    "foreground": Step(3, _of(foreground, objects, terrain), ("masks",)),
    "clicks": Step(2, _of(clicks, foreground, objects), ("masks",)),
    "background": Step(2, _LAYERS, ("fill",)),
    "light": Step(2, (*_READING, *_of(skies, light, exposure))),
    "backdrop": Step(2, _of(edited_detail, skies, backdrop, laplace)),
    "radiance": Step(2, (*_READING, *_of(skies, light, exposure)), after=("light",)),
    "render": Step(2, (*_GAP, *_of(resampling)), after=("lift", "backdrop")),
    "fill": Step(2, _GAP, ("fill",), ("render",)),
    "lift": Step(6, (*_GAP, BLEND_OPTIONS, *_of(resampling, healing))),
    # These are for the photographs of one place.
    "glance": Step(6, (*_READING, *_of(matching))),
    "features": Step(5, (*_READING, *_of(matching, poses))),
    "unwarped": Step(2, (*_READING, *_of(matching))),
    "votes": Step(1, _of(matching), after=("features",)),
    "pair": Step(2, _of(matching), after=("features", "unwarped")),
    "ground": Step(1, _of(matching), after=("pair",)),
    "pose": Step(5, _of(matching, poses), after=("votes", "pair", "ground")),
    "points": Step(4, _of(matching, poses), after=("pair",)),
    "carried": Step(2, (*_READING, *_of(carried))),
    "sky or ceiling": Step(1, (*_of(sky, surface), surface.LAYOUT_OPTIONS), ("sky",)),
    "estimate": Step(4, _DEPTH, ("depth",)),
    "people": Step(2, (*_of(people), fusing.MOVABLE_OPTIONS), ("people",)),
    "sweep": Step(1, (*_of(stereo, fusing, surface), surface.LAYOUT_OPTIONS)),
    "matching": Step(3, (*_of(stereo, fusing, surface, lifting), surface.LAYOUT_OPTIONS)),
    "fusion": Step(2, (*_of(stereo, fusing, surface, lifting), surface.STANDING_OPTIONS)),
    "agreement": Step(3, _of(stereo, fusing)),
    "claims": Step(2, (*_LAYERS, *_of(merging, fusing))),
}


def method_of(models: Models, name: str) -> Method:
    """A step's name may go on after a hyphen, as `pair-07c4` does."""
    step = STEPS[name.partition("-")[0]]
    networks = [models.settings(role) for role in step.networks]
    # A painting is its stop's source, as a photograph is, so another computer must not paint it anew.
    networks += [models.precision(role) for role in step.networks if role != "panorama"]
    earlier = [method_of(models, other) for other in step.after]
    options = step.options if name == "painting" else (*EVERY_STEP, *step.options)
    return Method(step.version, key_of(list(map(astuple, options)), networks, earlier)[:12])
