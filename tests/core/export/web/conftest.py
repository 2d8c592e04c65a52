"""The pages that tests open, and the one browser that opens them."""

import shutil
from dataclasses import replace

import export_scene as scene
import pytest
import toured
from export_readers import export
from graphs import boxes
from sphericaldreamer.core.spec import Stop
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.sky_plan import BACKDROP
from web_readers import LEFT, PROMPT, RIGHT, TITLE, Browser


@pytest.fixture(scope="session")
def browser():
    yield (browser := Browser())
    browser.close()


@pytest.fixture(scope="session")
def world(hedge_world, tmp_path_factory):
    folder = shutil.copytree(hedge_world.folder, tmp_path_factory.mktemp("private") / "secret-client")
    stops = (Stop(prompt=PROMPT), Stop(panorama="sources/0123456789abcdef01234567/low_tide.jpg"))
    world = replace(hedge_world, folder=folder, spec=replace(hedge_world.spec, stops=stops), headings=[0, 90])
    world.safe_region = boxes((-RIGHT, -RIGHT, 8 + RIGHT, LEFT))
    for sphere, sky in enumerate([scene.sky(), 255 - scene.sky()]):
        write_image(world.file(f"spheres/{sphere:03d}", BACKDROP), sky)
    world.save()
    return world


@pytest.fixture(scope="session")
def page(world, tmp_path_factory):
    """The viewer undoes a matrix, so every test also shows that."""
    matrix = [0, -2, 0, 50, 2, 0, 0, 0, 0, 0, 2, 3, 0, 0, 0, 1]
    path = tmp_path_factory.mktemp("page") / f"{TITLE}.html"
    return export(world, path, "--as", "web", "--budget", 20_000, "--matrix", *matrix)


@pytest.fixture(scope="session")
def site_page(site, tmp_path_factory):
    return export(site, tmp_path_factory.mktemp("site page") / "site.html", "--as", "web", "--budget", 9000)


@pytest.fixture(scope="session")
def loop(tmp_path_factory):
    return toured.make_loop(tmp_path_factory.mktemp("loop"))


@pytest.fixture(scope="session")
def loop_page(loop, tmp_path_factory):
    return export(loop, tmp_path_factory.mktemp("loop page") / "loop.html", "--as", "web", "--budget", 9000)


@pytest.fixture(scope="session")
def area_page(tmp_path_factory):
    area, path = toured.make_area(tmp_path_factory.mktemp("area")), tmp_path_factory.mktemp("area page")
    return export(area, path / "area.html", "--as", "web", "--budget", 4000)
