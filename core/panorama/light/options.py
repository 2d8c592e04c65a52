"""What tunes the light that is found in a panorama."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LightOptions:
    """The settings of `find_daylight` and `sky_radiance`."""

    # The sun
    width: int = 1024
    # Round the sun, what may be its own light, spread by the lens or a veil of cloud.
    disc: float = np.radians(8)
    among_leaves: float = 10.0  # Degrees from the open sky. A gap with the sun in it is often taken for land.
    # A day's sky has more blue than these shares of the land's blue and of its own red.
    night: tuple[float, float] = (0.4, 0.7)
    faintest: float = 0.1  # Of the ambient light. A weaker sun casts no shadow that one sees.
    clear_sun: float = 3.5  # The strength of a high sun in a picture that is exposed for the land.
    # Of red, green and blue, by the air straight overhead.
    extinction: tuple[float, float, float] = (0.05, 0.09, 0.17)
    behind_land: float = 0.25  # Of its strength, what a sun keeps when it is hidden from the station.
    veiled_angle: float = 10.0  # Degrees

    # Its glare
    glare_width: int = 512
    trials: int = 1500  # Directions, about 4° apart.
    sharp_aim: float = np.radians(5)
    sectors: int = 12
    blue: float = 1.8  # Times as much blue light as red, which no cloud has.
    clipped: float = 0.95  # Linear light. A spot with no edge is the sun only if it is this bright.
    some_blue: float = 0.03  # Of the sky. With less it is overcast.
    # Of the light 3° from a disc, the most that is left at 14°, in four directions of five.
    compact: float = 0.85
    # Of the light 18° from a sun, the most that is left at 45°. A cloud has no glow so wide.
    wide_glow: float = 0.95
    # The square degrees of sky that must point at a sun, and their share of all that slopes round it.
    of_a_spot: tuple[int, float] = (40, 0.3)
    of_a_hidden_sun: tuple[int, float] = (150, 0.6)
    of_a_sharp_glow: tuple[int, float] = (60, 0.2)  # Within `sharp_aim`.
    blaze: float = 10.0  # Times the sky's usual light. An overcast sky varies by about three.
    blaze_spread: float = np.radians(10)
    lowest_blaze: float = np.radians(10)  # Lower, it may be the afterglow.
    clearest: tuple[float, float] = (0.25, 0.7)  # That share among clouds, and in clear air.

    # The slopes of the sky's brightness
    burnt: float = 0.9  # Linear light at which a picture holds little more.
    glow: float = np.radians(32)  # From the sun, as far as its glow outweighs all other slopes.
    aim: float = np.radians(18)  # By which a slope may miss the sun and still count.
    faint: float = 0.08  # Linear light per radian. A gentler slope is mostly the file's rounding.
    samples: int = 5000

    # Radiance
    midtones: tuple[float, float] = (0.02, 0.5)  # Linear light that developing only scales.
    # A picture that is darker than this where its source is bright has been painted over.
    rolled_off: float = 0.55


OPTIONS = LightOptions()
