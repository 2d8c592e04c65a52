"""`clicks.json`: the things that the user has made objects of, oldest first. Blender reads it too."""

from collections.abc import Sequence
from dataclasses import asdict

from .outlines import Identity
from .records import Folder, identity_from, read_records, write_records

CLICKS = "clicks.json"


def read_clicks(world: Folder) -> list[Identity]:
    """The `inside` of each outline is where it was clicked."""
    cure = "Mend it, or delete it to take every click back."
    return read_records(world.users_file(CLICKS), "clicks", identity_from, cure)


def write_clicks(world: Folder, clicks: Sequence[Identity]) -> None:
    write_records(world.users_file(CLICKS), "clicks", list(map(asdict, clicks)))
