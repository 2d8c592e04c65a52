"""Every number of the projection is here. `render`, the page and Blender's material all read these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ViewingOptions:
    """Which photographs show a point, and how much of each. Angles are in radians."""

    slots: int = 4  # Photographs at once.
    reach: float = 8.0  # m from its station, at which a photograph has faded out.
    fading: float = 0.4  # The last share of its range, over which it does.
    on_station: float = 0.005  # m. Nearer than this, a photograph gains no more.
    ahead: float = 1.0  # What any step from a station costs, beside one across the ray.
    falloff: float = 1.5  # The power of that cost's square by which a photograph's weight falls.

    # A point's misfit is the log depth by which it lies off a photograph's surface, times the parallax that
    # this makes between the station and the eye. So nothing is hidden from a station's own photograph.
    misfit: tuple[float, float] = 0.05, 0.3  # Up to which it shows the point wholly, and at all.
    doubt: float = 0.015  # The misfit that halves its weight among others.

    # Guides
    width: int = 512
    depths: tuple[float, float] = 0.2, 400.0  # m at the first and last level. The last is the sky's.
    behind: float = 1.2  # Times as far as a photograph's surface, up to which it may show a point.
    margin: int = 2  # Pixels round what a photograph must not show, over which it comes back.
    threshold: float = 1.0  # m past its last station, at which a site gives way to a join.

    samples: int = 20_000  # Points that stand for a part.
    middle_tones: tuple[float, float] = 0.02, 0.8  # In linear light. They measure a site's tone among places.


OPTIONS = ViewingOptions()
