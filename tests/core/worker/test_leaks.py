"""A world is meant to be sent on, and so are its exports."""

import struct
from dataclasses import replace

from fakes import FakeModels, meadow
from PIL import ExifTags, Image
from sketches import done, files, spec_file
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker import building

SECONDS_NORTH = 1234567  # Hundred-thousandths, as EXIF stores them.


def private_photograph(path):
    """Returns what must not be found again."""
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Owner of the camera"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.BodySerialNumber] = "SN-7741-0042"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 51.0, SECONDS_NORTH / 100_000)
    path.parent.mkdir(parents=True)
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">Home address</x:xmpmeta>'
    Image.fromarray(meadow()[0]).save(path, quality=95, exif=exif, xmp=xmp, comment="A private remark")
    secrets = [b"Owner of the camera", b"SN-7741-0042", b"Home address", b"A private remark"]
    secrets.append(struct.pack(">II", SECONDS_NORTH, 100_000))
    assert all(secret in path.read_bytes() for secret in secrets)
    return [*secrets, struct.pack("<II", SECONDS_NORTH, 100_000)]


def test_no_byte_of_a_world_or_an_export_tells_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "open_models", lambda *_: FakeModels())
    photo, sent = tmp_path / "home of the user/holidays 2031/meadow.jpg", tmp_path / "secret client"
    secrets = private_photograph(photo)
    done("generate", "--panorama", photo, "--quality", "draft", "--out", sent / "my world")
    for kind, name in (("mesh", "a.glb"), ("splats", "b.ply"), ("points", "c.ply"), ("points", "d.glb")):
        done("export", sent / "my world", "--as", kind, "--budget", 5000, "--out", sent / "my exports" / name)
    folders = (tmp_path.name, "home of the user", "holidays 2031", "secret client", "my world", "my exports")
    secrets += [name.encode(encoding) for name in folders for encoding in ("utf-8", "utf-16-le")]
    found = files(sent)
    assert len(files(sent, "my exports")) >= 4 and len(files(sent, "my world/sources")) == 1
    assert not [(name, secret) for name in found for secret in secrets if secret in found[name]]


def test_nothing_is_left_of_a_photograph_whose_stop_is_gone(folder, photos, tmp_path):
    done("extend", folder, "--panorama", photos[2])
    showing_it = set()
    for _ in range(2):
        made = files(folder, "spheres/001", "joins")
        showing_it |= {content for name, content in made.items() if name.endswith((".png", ".ply"))}
        done("redo", folder, "--sphere", 1)
    spec = open_world(folder).spec
    showing_it.add((folder / spec.stops[1].panorama).read_bytes())
    assert showing_it & set(files(folder, "history").values())
    shorter = spec_file(tmp_path / "spec.json", replace(spec, stops=spec.stops[::2]))
    done("generate", "--spec", shorter, "--out", folder, "--replace")
    for name, content in files(folder).items():
        assert content not in showing_it and photos[1].name.encode() not in content, name
