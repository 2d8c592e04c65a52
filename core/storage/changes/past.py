"""What a world remembers of its changes. Blender reads this too."""

from dataclasses import dataclass, field
from typing import Any

from ...spec import Stop, WorldSpec


@dataclass(frozen=True)
class Past:
    """What a world remembers of its changes."""

    # By `version_name`, the settings that each redo replaced, oldest first.
    versions: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    former: dict[int, str] = field(default_factory=dict)  # Stops that have left, and a key of their source.
    extended: tuple[int, ...] = ()  # Stops that `extend` added.
    changes: int = 0  # How many changes to its stops were seen through.
    settled: tuple[Stop, ...] | None = None  # The stops before such a change, until it is seen through.
    earlier: tuple[tuple[Stop, ...], ...] = ()  # The stops before each change that can be taken back.
    undoing: bool = False  # Whether the change that is not seen through takes the last of those back.

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Past":
        return cls(
            {name: list(map(dict, earlier)) for name, earlier in data["versions"].items()},
            {int(stop_id): str(source) for stop_id, source in data["former"].items()},
            tuple(map(int, data["extended"])),
            int(data["changes"]),
            None if data["settled"] is None else WorldSpec.from_json({"stops": data["settled"]}).stops,
            tuple(WorldSpec.from_json({"stops": stops}).stops for stops in data.get("earlier", ())),
            bool(data.get("undoing")),
        )


def version_name(kind: str, stop_id: int | None) -> str:
    """`kind` is "spheres", or "joins" for the join that leads to the stop."""
    return f"{kind}/stop-{stop_id}"
