"""How large a picture each network gets, as a share of its own input size."""

from typing import Final, NamedTuple


class Detail(NamedTuple):
    level_views: float  # Of the depth network, round the horizon, where the objects are.
    tilted_views: float  # Up and down it sees ground and canopy, which are smoothed anyway.
    masks: float


FULL: Final = Detail(1, 1, 1)
RELIEF: Final = Detail(1 / 2, 1 / 3, 0)  # Where only smooth relief is wanted.
DETAILS: Final = {
    "draft": Detail(2 / 3, 1 / 2, 7 / 16),
    "standard": Detail(5 / 6, 2 / 3, 21 / 32),
    "high": Detail(1, 1, 21 / 32),
    "full": Detail(1, 1, 21 / 32),
}
# In a captured site the network gives only a first guess, which matching then corrects.
SITE_DETAILS: Final = DETAILS | {"standard": DETAILS["draft"]}
