"""Every number that tunes the search for what travels with the camera is here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CarriedOptions:
    """These are the settings of `witnesses_of`, `evidence_from` and `find_carried`."""

    width: int = 360  # Pixels round the panoramas that are compared, so that each is a degree.
    highest: int = 30  # Degrees above the horizon. A bearer's head may be over the camera.
    witnesses: int = 4
    best_step: float = 1.5  # Camera heights to a witness. Much nearer, the ground hardly moves.

    # The two explanations of a pixel
    window: int = 3  # Pixels along the side of a patch.
    lightness: float = 0.6  # Its weight beside hue. Sun and shade pass over a bearer.
    same_exposure: float = 1.15  # A ratio of light that makes no difference.
    sway: tuple[int, int] = (5, 12)  # Degrees up or down, and to either side.
    sway_cost: float = 0.2  # In Lab for each degree. Among many places, one is alike by chance.
    depths: int = 48
    deepest: float = 1.6  # Camera heights below it. Stairs lead down, and a polished floor mirrors lamps.
    nearest: float = 0.3  # Camera heights to the nearest wall.
    alike: float = 7.0  # The difference in Lab at which a patch is 37% likely to be the same.
    lead: tuple[float, float] = (0.3, 0.7)  # In likelihood, over the world: no evidence yet, and full.
    moved: tuple[float, float] = (0.5, 0.9)  # The same for the world's lead. Gloss moves on a roof too.

    # The outline
    edge: float = 2.0  # The step in Lab at which neighbours are 37% alike.
    # Against a pixel's evidence: the cost of an outline along an edge, and through one colour;
    outline_cost: tuple[float, float] = (0.15, 1.0)
    area_cost: float = 0.015  # and that of the pixel. What nothing speaks for stays.
    beside: tuple[float, float] = (2.0, 8.0)  # Degrees into an outline, and from there out of it.
    outlined: float = 0.6  # The share of a patch's outline across which the colour must change,
    least_outline: float = 12.0  # and the degrees by which it may fall short of that.
    least_evidence: float = 120.0  # Square degrees of it for one thing. A cupboard in a row of them has less.
    held_within: float = 45.0  # Degrees from the nadir, where a bearer's feet are.
    gap: float = 4.0  # Degrees that are bridged between the parts of one thing.
    shoulders: float = -25.0  # Degrees of elevation that they are above.
    waist: float = -40.0
    shoulder_width: tuple[float, float] = (10.0, 90.0)  # Degrees. A pole is narrower, and a roof wider.
    neck: float = 0.7  # Of their width. What is narrower is no longer the trunk.
    head: tuple[float, float] = (0.6, 0.8)  # Of their width: across a head, and up to its top.
    head_moved: float = 0.3  # Evidence for the world, from which a pixel there is no head.
    margin: float = 3.0  # Degrees, for blur, hair and thin parts.


OPTIONS = CarriedOptions()
