"""A revision names a part's points and, after an @, the frame in which they stand. NumPy only."""

from ...route.frames import Frame


def placed_revision(points_hash: str, world_from_part: Frame) -> str:
    numbers = [*world_from_part.origin, *[world_from_part.yaw] * bool(world_from_part.yaw)]
    return f"{points_hash}@{','.join(map(str, numbers))}" if any(numbers) else points_hash


def _frame_of(revision: str) -> Frame:
    x, y, z, *yaw = map(float, (revision.partition("@")[2] or "0,0,0").split(","))
    return Frame((x, y, z), *yaw)


def move_between(old: str, new: str) -> Frame | None:
    """Return `new_from_old`, or None if they are not the same points."""
    is_same = old.partition("@")[0] == new.partition("@")[0]
    return _frame_of(new) @ _frame_of(old).inverse() if is_same else None
