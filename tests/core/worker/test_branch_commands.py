"""The commands make branches and loops, and take them back."""

import numpy as np
import pytest
from sketches import done, edit, files, outcome, places_of, refused, spec_file
from sphericaldreamer.core.storage.changes.versions import last_change
from sphericaldreamer.core.storage.manifest import open_world

LOOP = [word for x, y in [(0, 0), (16, 0), (16, 16), (0, 16), (0, 0)] for word in ("--via", x, y, 0)]


def pairs(folder):
    return [link.stops for link in open_world(folder).graph.links]


@pytest.fixture
def square(folder, photos):
    """Its last link leads from sphere 2 to sphere 3."""
    done("branch", folder, "--sphere", 0, "--direction", 90, "--panorama", photos[2])
    done("branch", folder, "--sphere", 1, "--direction", 90, "--panorama", photos[3])
    done("link", folder, "--spheres", 3, 2)
    return folder


def test_every_change_to_a_loop_is_named_and_taken_back_in_turn(square, photos):
    assert np.allclose(open_world(square).stations[:, :2], [(0, 0), (8, 0), (0, 8), (8, 8)])
    changes = {
        "link spheres 0 and 3": ("link", "--spheres", 0, 3, "--layout", "open"),
        "redo join 3": ("redo", "--join", 3),
        "layout of link 2": ("link", "--spheres", 3, 1, "--layout", "tunnel"),
        "unlink spheres 0 and 1": ("unlink", "--join", 0),
        "move sphere 1": ("move", "--sphere", 1, "--by", 2, 0, 0),
        "replace sphere 3": ("replace", "--sphere", 3, "--prompt", "moor"),
        "reorder spheres": ("reorder", "--sphere", 2, "--to", 0),
        "add sphere 4": ("extend", "--panorama", photos[3]),
        "remove sphere 2": ("remove", "--sphere", 2),
    }
    before = []
    for name, (command, *options) in changes.items():
        before.append(open_world(square))
        done(command, square, *options)
        assert last_change(open_world(square)) == name
    for was in reversed(before):
        done("undo", square)
        now = open_world(square)
        assert (now.spec, now.parts) == (was.spec, was.parts)


def test_each_join_at_a_stop_has_its_own_versions_and_edits(square):
    mine = edit(square / "joins/003/panorama.png")
    done("generate", "--out", square)
    before = open_world(square)
    for command, link in (("redo", 2), ("redo", 3), ("revert", 2)):
        done(command, square, "--join", link)
    assert [open_world(square).spec.way(link).seed is None for link in (2, 3)] == [True, False]
    done("revert", square, "--join", 3)
    assert open_world(square).parts == before.parts
    done("unlink", square, "--spheres", 0, 1)
    assert places_of(mine, square) == ["joins/002/panorama.png"] and pairs(square)[2] == (2, 3)


def test_a_branch_or_a_link_that_cannot_be_made_changes_nothing(square, photos, capsys):
    done("link", square, "--spheres", 0, 3)
    done("branch", square, "--sphere", 0, "--direction", 180, "--panorama", photos[3])
    before, beside = files(square), ("--panorama", photos[0], "--sphere", 0, "--direction")
    for cause, command, *options in (
        ("1 and 2 would cross the link between spheres 0 and 3", "link", "--spheres", 1, 2),
        ("linked already", "link", "--spheres", 0, 1),
        ("no link to itself", "link", "--spheres", 1, 1),
        ("no sphere 5", "link", "--spheres", 1, 5),
        ("cannot become one", "link", "--join", 0, "--layout", "captured"),
        ("not linked", "unlink", "--spheres", 1, 2),
        ("No way would lead from sphere 0 to sphere 4", "unlink", "--spheres", 0, 4),
        ("only 20°", "branch", *beside, -20),
        ("direction is NaN", "branch", *beside, "nan"),
        ("distance is 0.0", "branch", *beside, -90, "--distance", 0),
        ("only 25°", "branch", *beside, -25, "--panorama", photos[1]),
        ("cannot be inserted", "insert", "--at", 1, "--panorama", photos[0], "--layout", "captured"),
        ("No join leads from sphere 1 to sphere 2", "insert", "--at", 2, "--panorama", photos[0]),
        ("would cross", "move", "--sphere", 4, "--by", -12, -10, 0),
    ):
        refused(capsys, cause, command, square, *options)
    refused(capsys, "--replace", "generate", "--out", square, *LOOP)
    assert files(square) == before


def test_a_path_that_returns_to_its_start_is_a_loop_that_later_changes_outlive(
    sketching, photos, tmp_path, capsys
):
    request = ("generate", "--panorama", *photos, *LOOP, "--out", folder := tmp_path / "loop")
    refused(capsys, "needs 3 stops", "generate", "--panorama", *photos[:2], *LOOP, "--out", folder)
    done(*request)
    assert np.allclose(open_world(folder).stations[:, :2], [(0, 0), (16, 0), (16, 16), (0, 16)])
    assert pairs(folder) == [(0, 1), (1, 2), (2, 3), (0, 3)]
    done("link", folder, "--spheres", 0, 2)
    before = outcome(folder)
    done(*request)
    assert outcome(folder) == before
    for files_given in (photos[:0:-1], [*photos[:0:-1], photos[0]]):
        done("generate", "--panorama", *files_given, "--out", folder, *["--replace"] * (len(files_given) < 4))
        assert len(pairs(folder)) == len(open_world(folder).stations) == len(files_given)
    done("generate", "--out", folder, *LOOP[:-4])
    assert pairs(folder) == [(0, 1), (1, 2), (2, 3)] and not open_world(folder).spec.has_own_places


def test_a_spec_keeps_the_shape_of_a_world_unless_it_gives_another(square, photos, tmp_path, capsys):
    def spec(*stops):
        return "generate", "--out", square, "--spec", spec_file(tmp_path / "spec.json", {"stops": stops})

    stops, before = [{"panorama": str(photo)} for photo in photos], open_world(square)
    done(*spec(*stops))
    assert open_world(square).spec.stops == before.spec.stops
    refused(capsys, "does not place its stops", *spec(*stops, {"prompt": "moor"}))
    refused(capsys, 'no "start"', *spec(*stops[:3], stops[3] | {"links": [{}]}))
    done(*spec(*stops[:3], stops[3] | {"at": [8, -9, 0], "links": [{"start": 1, "via": [[9, -4, 0]]}]}))
    assert pairs(square) == [(0, 1), (1, 2), (1, 3)]
    assert np.allclose(open_world(square).graph.links[2].middle, (9, -4, 1.7))
