"""Whether a panorama plainly shows that it is not level, and which way is up if so.

Ground may slope, so two things alone are proof: upright things that agree on another zenith, and sky below
the horizon. Neither tells a ceiling from a floor, so there the network says which way up a place looks right.
It takes seconds to load, and is asked only where colours hint that the light comes from below.
"""

from collections.abc import Callable
from typing import Final

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths, panorama_rays
from ..geometry.straight_edges import CUBE, levelling, longest, straight_edges
from ..types import Array
from .gravity import OPTIONS, Beliefs, Fit, Scenery, sky_seen, sphere_grid, sunk

UP: Final = np.array([0.0, 0.0, 1.0])


def _tilts(ups: Array) -> Array:
    return np.arccos(np.clip(ups[..., 2], -1, 1))


def _as_cameras_are_held(ups: Array) -> Array:
    """Return each up's prior log odds."""
    off_axis = _tilts(np.abs(ups))
    odds = -OPTIONS.held_upright[0] * np.log(np.hypot(1, off_axis / OPTIONS.held_upright[1]))
    return odds - OPTIONS.on_its_side * (off_axis > OPTIONS.sideways)


def _within(tilt: float) -> Callable[[Array], Array]:
    return lambda ups: np.where(_tilts(ups) > tilt, -np.inf, _as_cameras_are_held(ups))


def _is_across(fit: Fit, other: Fit) -> bool:
    return bool(abs(fit.up @ other.up) < np.cos(OPTIONS.sideways))


def _stands(fit: Fit) -> bool:
    return fit.standing > OPTIONS.standing


def _is_tilted(fit: Fit, least: float) -> bool:
    return bool(_tilts(fit.up) > max(least, OPTIONS.least_leans * fit.scenery.lean * _stands(fit)))


def _light_is_askance(rays: Array, colours: Array, up: Array) -> bool:
    """Sky is bright in blue, whether it is clear or white. Snow can be brighter, but is less blue."""
    red, _, blue = colours.T
    light, clear = (blue - blue.mean()) @ rays, blue > OPTIONS.clear_blue[0] * red + 16
    from_below = clear.mean() > OPTIONS.clear_blue[1] and (rays[clear] @ up).mean() < 0
    return bool(from_below or light @ up < np.cos(OPTIONS.askance) * np.linalg.norm(light))


def _sky_seems_sunk(rays: Array, colours: Array, up: Array) -> bool:
    """Say whether what lies below the camera's horizon, but above that of `up`, is coloured as sky."""
    heights, own = rays @ up, rays[:, 2]
    between = colours[(heights > 0) & (own < -OPTIONS.dip)]
    sides = [colours[(side * heights > 0) & (side * heights < 0.5) & (side * own > 0)] for side in (1, -1)]
    if not all(map(len, sides)):
        return False
    to_sky, to_land = (lengths(between - np.median(side, axis=0)) for side in sides)
    return bool((to_sky < to_land).sum() > OPTIONS.least_sunk * OPTIONS.grid / 2)


def _by_edges(beliefs: Beliefs, least: float) -> Fit:
    """The rafters of a steep roof may outnumber the walls, so what stands as it is prevails."""
    fit = beliefs.best(_within(OPTIONS.sideways))
    if _tilts(fit.up) > 2 * OPTIONS.steep and _stands(as_it_is := beliefs.best(_within(least))):
        return as_it_is
    return fit


def _by_sky(beliefs: Beliefs, fit: Fit, seen: Callable[[Array], Array], looks: list[Array]) -> Fit | None:
    """Find a better fit, if the sky rules out the panorama as it is, or as its upright things have it.

    `looks` are the zeniths with which the sky is first sought.
    """

    def under(sky: Array) -> Fit:
        return beliefs.best(lambda ups: _as_cameras_are_held(ups) - OPTIONS.sunk_sky * sunk(ups, sky, 0))

    views = [seen(up) for up in looks]
    known, held = np.concatenate(views), fit.up if _stands(fit) else UP
    is_open = len(views[0]) > OPTIONS.open_sky * OPTIONS.grid and not _stands(fit)
    dip, least = (OPTIONS.dip, OPTIONS.least_sunk) if is_open else OPTIONS.window
    if sunk(held[None], known, dip)[0] < least:
        return None
    up = under(known).up
    alike = [view for look, view in zip(looks, views, strict=True) if look @ up > np.cos(OPTIONS.steep)]
    sky = alike[0] if alike else seen(up)
    found = under(sky)
    if _stands(fit) and _is_across(found, fit) and len(sky) < OPTIONS.open_sky * OPTIONS.grid:
        return None
    before = sunk(held[None], sky[_tilts(-sky) > OPTIONS.rig], dip)[0]
    after = max(sunk(found.up[None], rays, OPTIONS.dip)[0] for rays in (views[0], sky))
    return found if before > max(least, after / OPTIONS.mended) else None


def _looks(fit: Fit, rival: Fit, colour: Array, missing: Array, least: float) -> list[Array]:
    """List the zeniths with which to seek the sky, likeliest first. None if edges and colours agree."""
    rays = sphere_grid(OPTIONS.grid)
    rays = rays[~wrapped.sample(missing, rays)]
    colours = wrapped.sample(wrapped.resize(colour, OPTIONS.widths[0] // 2), rays).astype(np.float32)
    if _light_is_askance(rays, colours, fit.up) or _tilts(fit.up) > 2 * OPTIONS.steep:
        return [fit.up, -fit.up, *[rival.up, -rival.up] * _is_across(rival, fit)]
    if _stands(fit) or not _is_tilted(fit, least):
        return []
    return [fit.up] * bool(_tilts(fit.up) > OPTIONS.steep or _sky_seems_sunk(rays, colours, fit.up))


def found_up(
    colour: Array,
    missing: Array,
    sky: Callable[[Array], Array],
    uprightness: Callable[[Array], float],
    least: float = OPTIONS.least_tilt,
) -> Array | None:
    """Return a unit vector, if the uint8 panorama is plainly tilted by more than `least` radians."""
    edges = straight_edges(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), missing, CUBE)
    beliefs = Beliefs(longest(edges, OPTIONS.most_edges))
    fit, rival = _by_edges(beliefs, least), beliefs.best(_as_cameras_are_held)
    if looks := _looks(fit, rival, colour, missing, least):
        sure = OPTIONS.sure_in_woods if rival.scenery == Scenery(*OPTIONS.wooded) else OPTIONS.sure
        if better := _by_sky(beliefs, fit, lambda up: sky_seen(up, colour, missing, sky, sure), looks):
            return better.up if _tilts(better.up) > least else None
    up = fit.up if _stands(fit) and _is_tilted(fit, least) else None
    if not looks:
        return up
    held = UP if up is None else up
    levelled = wrapped.sample(colour, panorama_rays(OPTIONS.widths[1]) @ levelling(held))
    return -held if uprightness(levelled) < OPTIONS.overturned else up
