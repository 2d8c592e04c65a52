"""Format 2 kept a stack of whole lists of stops for `undo`, and one of settings for each part's `revert`."""

from itertools import pairwise
from typing import Any

from ...spec import WorldSpec
from ..changes.past import Command, Past, Stops, StopsChange, Version


def _versions(before: Stops, after: Stops) -> dict[str, Version]:
    """Return those that a change replaced, without the spacing, which format 2 did not bring back."""
    versions = StopsChange.between(before, after).versions.items()
    return {name: {key: one[key] for key in one if key != "spacing"} for name, one in versions if one}


def past_from_format_2(manifest: dict[str, Any]) -> Past:
    """Take each change back as format 2 would have, to learn which parts it redid and which it reverted."""
    data, now = manifest["past"], manifest["spec"]["stops"]
    stacks = {name: list(map(dict, earlier)) for name, earlier in data["versions"].items()}
    before_unfinished = data["settled"]
    listed = (*data.get("earlier", ()), before_unfinished or now, now)
    *states, stops = (WorldSpec.from_json({"stops": one}).stops for one in listed)
    changes, command = [], None
    if before_unfinished:
        made = _versions(stops, states[-1])
        reverts = all(stacks.get(name, [])[-1:] == [version] for name, version in made.items())
        changes.append(StopsChange.between(states[-1], stops, reverts))
        command = Command("undo" if data.get("undoing") else "unknown")
    for after, before in pairwise(reversed(states)):
        changes.append(change := StopsChange.between(before, after))
        for name, version in _versions(before, after).items():
            if stacks.setdefault(name, [])[-1:] == [version]:
                change.versions[name] = stacks[name].pop()
            else:
                change.versions[name] = None
                stacks[name].append(_versions(after, before)[name])
    older = [StopsChange(versions={name: version}) for name, stack in stacks.items() for version in stack]
    past = Past((*older, *reversed(changes)), command, data["former"], data["extended"], data["changes"])
    return past.seen_through(stops) if manifest["complete"] else past
