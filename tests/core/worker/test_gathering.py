import shutil
from pathlib import Path

import numpy as np
import pytest
from films import film, stroll
from sketches import done, files, outcome, refused, spec_file
from sphericaldreamer.core.inputs import video
from sphericaldreamer.core.storage.manifest import open_world

PLACE = "+48.8577+002.2950/"


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return film(tmp_path_factory.mktemp("private") / "wälk.MP4", stroll(1), metadata={"location": PLACE})


@pytest.fixture
def card(photos, tmp_path):
    (tmp_path / "card").mkdir()
    for name, photo in zip(("9.png", "10.png"), photos[2:], strict=True):
        shutil.copy(photo, tmp_path / "card" / name)
    return tmp_path / "card"


def names(folder):
    return [Path(stop.panorama).name.split(" ")[0] for stop in open_world(folder).spec.stops]


def test_a_world_keeps_the_frames_alone_and_resumes_without_picking_again(
    sketching, walk, tmp_path, monkeypatch
):
    command = ("generate", "--video", walk, "--quality", "draft", "--out", out := tmp_path / "world")
    done(*command)
    before = outcome(out)
    assert [Path(name).suffix for name in files(out, "sources")] == [".jpg", ".jpg"]
    assert b"loci" in walk.read_bytes()
    for content in files(out).values():
        assert not any(secret in content for secret in (b"48.857", b"loci", walk.parent.name.encode()))

    with monkeypatch.context() as patch:
        patch.setattr(video, "save_keyframes", None)
        done(*command)
    assert outcome(out) == before
    next((out / "sources").rglob("*.jpg")).unlink()
    done(*command)
    assert outcome(out) == before


def test_extend_takes_folders_and_videos_in_their_order(folder, card, walk):
    done("extend", folder, "--video", walk, "--panorama", card, "--layout", "open")
    assert names(folder)[2:] == ["wälk", "wälk", "9.png", "10.png"]
    assert [stop.link for stop in open_world(folder).spec.stops] == [None] * 2 + ["open"] * 4


def test_a_specs_stop_may_be_a_folder_or_a_video(sketching, photos, card, walk, tmp_path):
    stops = [{"panorama": str(card), "seed": 5, "keep_rig": True}, {"panorama": str(walk)}]
    spec = spec_file(tmp_path / "spec.json", {"stops": [*stops, {"panorama": str(photos[0])}], "sky": 2})
    done("generate", "--spec", spec, "--quality", "draft", "--out", out := tmp_path / "world")
    world, before = open_world(out), outcome(out)
    assert names(out) == ["9.png", "10.png", "wälk", "wälk", "photo"] and world.spec.sky == 4
    assert [(stop.seed, stop.keep_rig) for stop in world.spec.stops[:3]] == [
        (5, True),
        (None, True),
        (None, False),
    ]
    done("generate", "--spec", spec, "--quality", "draft", "--out", out)
    assert outcome(out) == before


def test_a_refused_video_or_folder_leaves_nothing(sketching, photos, walk, tmp_path, capsys):
    (own := tmp_path / "VID.insv").touch()
    for cause, *words in (
        ("does not exist", "--video", tmp_path / "lost.mp4"),
        ("is a folder", "--video", tmp_path),
        ("holds no pictures", "--panorama", tmp_path),
        ("Stitch it", "--panorama", own),
        ("more than one source", "--video", walk, "--image", photos[0]),
    ):
        refused(capsys, cause, "generate", *words, "--out", tmp_path / "world")
    assert not (tmp_path / "world").exists()


def test_people_come_back_into_frames_from_their_video(sketching, walk, tmp_path, monkeypatch):
    command = ("generate", "--video", walk, "--quality", "draft", "--out", out := tmp_path / "world")
    done(*command)
    as_filmed = files(out, "sources")
    middle = np.float32([[0.49, 0.48, 0.51, 0.52]])
    monkeypatch.setattr(sketching.people, "boxes", lambda view: middle * (view.shape[1::-1] * 2))
    with monkeypatch.context() as patch:
        patch.setattr(video, "save_keyframes", None)
        for _ in range(2):
            done(*command, "--remove-people")
    assert not set(as_filmed.values()) & set(files(out, "sources").values())
    done(*command, "--no-remove-people")
    assert files(out, "sources") == as_filmed
