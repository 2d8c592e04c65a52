import numpy as np
import pytest
from pictures import exif, save
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.inputs.folders import pictures_in
from sphericaldreamer.core.spec import MAX_SPHERES


def photograph(path, taken=None, fraction="", zone="", width=1000):
    tags = {"DateTimeOriginal": taken, "SubsecTimeOriginal": fraction, "OffsetTimeOriginal": zone}
    return save(path, np.zeros((16, width, 3), np.uint8), exif=exif(**tags if taken else {}).tobytes())


def names(folder):
    return [path.name for path in pictures_in(folder)[0]]


def test_the_time_of_capture_decides_down_to_fractions_of_a_second(tmp_path):
    photograph(tmp_path / "R9999.JPG", "2026:12:31 23:59:59")
    photograph(tmp_path / "b.heic", "2027:01:01 00:00:00", "25")
    photograph(tmp_path / "a.webp", "2027:01:01 00:00:00", "3")
    photograph(tmp_path / "R10.jpg", "2027:01:01 00:00:01")
    photograph(tmp_path / "R9.jpg", "2027:01:01 00:00:01")
    assert names(tmp_path) == ["R9999.JPG", "b.heic", "a.webp", "R9.jpg", "R10.jpg"]


def test_a_change_of_the_clocks_does_not_change_the_order(tmp_path):
    photograph(tmp_path / "b.jpg", "2026:10:25 02:59:58", zone="+02:00")
    photograph(tmp_path / "a.jpg", "2026:10:25 02:00:03", zone="+01:00")
    assert names(tmp_path) == ["b.jpg", "a.jpg"]


@pytest.mark.parametrize("unset", [None, "0000:00:00 00:00:00", "    :  :     :  :  "])
def test_names_decide_unless_every_picture_has_a_time(tmp_path, unset):
    photograph(tmp_path / "Walk 10.jpg", "2020:01:01 00:00:00")
    photograph(tmp_path / "walk 2.jpg", "2021:01:01 00:00:00")
    photograph(tmp_path / "walk 9.png", unset)
    assert names(tmp_path) == ["walk 2.jpg", "walk 9.png", "Walk 10.jpg"]


def test_what_cameras_and_systems_leave_beside_photographs_is_passed_over(tmp_path):
    for name in (
        "1.JPG",
        "1.tif",
        "2.jpg",
        "2_preview.jpg",
        "2.jpg.thumb.jpg",
        ".hidden.jpg",
        "door_preview.jpg",
    ):
        photograph(tmp_path / name)
    photograph(tmp_path / "t001.jpg", width=320)
    for name in ("1.DNG", "1.xmp", "2.insp", "2.jpg.json", "._1.JPG", "Thumbs.db", "3.THM", "3.LRV", "3.mp4"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    (tmp_path / "edits.jpg").mkdir()
    assert names(tmp_path) == ["1.JPG", "2.jpg", "door_preview.jpg"]
    assert {"1.DNG", "1.tif", "t001.jpg"} < {path.name for path in pictures_in(tmp_path)[1]}


def test_no_photograph_is_dropped_for_being_damaged_raw_or_smaller(tmp_path):
    photograph(tmp_path / "1.jpg", width=8000)
    photograph(tmp_path / "2.jpg", width=1024)
    for name in ("3.jpg", "4.dng"):
        (tmp_path / name).write_bytes(b"")
    assert names(tmp_path) == ["1.jpg", "2.jpg", "3.jpg", "4.dng"]


def test_a_folder_with_no_pictures_or_too_many_is_refused(tmp_path):
    (tmp_path / "100RICOH").mkdir()
    with pytest.raises(UserError, match=r"no pictures\. The folders inside"):
        pictures_in(tmp_path)
    for number in range(MAX_SPHERES + 1):
        (tmp_path / f"{number}.jpg").touch()
    with pytest.raises(UserError, match=f"holds {MAX_SPHERES + 1} pictures"):
        pictures_in(tmp_path)
