"""A page draws and decodes only what is near, however large its world is."""

import json
from pathlib import Path

import export_scene as scene
import numpy as np
import pytest
from export_readers import export, psnr
from graphs import boxes
from page_files import files_in
from sphericaldreamer.core.export.gltf import writing_glb
from sphericaldreamer.core.export.triangles import Mesh
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.world import SKY, World
from sphericaldreamer.core.types import Layer, Sheet

SPACING = 17.0
SIDE = 96
LARGE = Path(__file__).with_name("large.js").read_text(encoding="utf-8").rstrip().removesuffix(";")
NEVER_ENDS = "addEventListener('DOMContentLoaded', (event) => event.stopImmediatePropagation(), true)"


def ground(middle, length, width, step=0.4):
    x, y = np.meshgrid(
        middle + np.arange(-length, length + step, step), np.arange(-width, width + step, step)
    )
    positions = np.dstack([x, y, scene.ground_height(x, y)]).astype(np.float32)
    return Sheet("ground", Layer.GROUND, positions, scene.paint(positions / 4, 100), np.ones(x.shape, bool))


def hill(middle):
    """It stands 200 m to the left, and has stripes that show any blur."""
    x, z = np.meshgrid(middle + np.linspace(-8, 8, 9), np.linspace(80, -5, 40))
    positions = np.dstack([x, np.full_like(x, 200), z]).astype(np.float32)
    colour = np.dstack([128 + 100 * np.sin(z / 3)] * 3).astype(np.uint8)
    return Sheet("land", Layer.BACKGROUND, positions, colour, np.ones(x.shape, bool))


def page_of(folder, stops, sheets_at, bounds, quality="draft", options=()):
    spec = WorldSpec((Stop(prompt="a field"),) * stops, quality=quality, spacing=SPACING)
    world = World(folder / "world", spec, layout="open", complete=True, safe_region=boxes(bounds))
    for part in world.planned_parts():
        sheets = sheets_at(world.eye_of(part)[0])
        store_part(world, part, sheets, list(map(scene.points_of, sheets)), [])
        world.parts[part] = "0"
    write_image(world.file(SKY), scene.sky()[::8, ::8])
    world.save()
    return export(world, folder / "page.html", "--as", "web", "--budget", 2000 * len(world.parts), *options)


def row_page(folder, stops):
    def sheets_at(middle):
        return [ground(middle, SPACING / 4 + 0.3, 6), hill(middle)]

    return page_of(folder, stops, sheets_at, (-1, -1, SPACING * (stops - 1) + 1, 1))


def found_at(visit, places, shot=None):
    return visit.run(f"({LARGE})({json.dumps(places)}, {json.dumps(shot)})")


def at_stops(*stops):
    return [(SPACING * stop, 1.7, 0) for stop in stops]


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    return row_page(tmp_path_factory.mktemp("thirty"), 30)


@pytest.fixture(scope="module")
def long_visit(browser, long_page):
    with browser.open(long_page, SIDE, SIDE, touch=True) as visit:
        yield visit


def test_the_whole_collider_holds_though_only_the_start_is_decoded(long_visit):
    probe = """async (places) => {
      const { Vector3 } = await import("three");
      const { solid, ground, held } = walk.scenery;
      const far = (of, ...way) => places.map((at) => of.distance(new Vector3(...at), new Vector3(...way), 9));
      return [held.parts, far(solid, 0, -1, 0), far(solid, 0, 0, 1), far(ground, 0, 0, 1).some(isFinite)];
    }"""
    places = np.array(at_stops(*range(30)))
    held, to_floor, to_fence, is_ground_fenced = long_visit.run(f"({probe})({places.tolist()})")
    assert len(held) <= 4
    assert to_floor == pytest.approx(1.7 - scene.ground_height(places[:, 0], 0), abs=0.1)
    assert to_fence == pytest.approx([1] * 30, abs=0.05) and not is_ground_fenced


def test_thirty_stops_draw_at_most_twice_the_triangles_of_three(browser, long_visit, tmp_path):
    with browser.open(row_page(tmp_path, 3), SIDE, SIDE, touch=True) as visit:
        few = found_at(visit, at_stops(0, 1, 2))
    many = found_at(long_visit, at_stops(0, 1, 15, 29))
    assert max(each["triangles"] for each in many) <= 2 * max(each["triangles"] for each in few)
    for stop, each in zip((0, 1, 15, 29), many, strict=True):
        assert f"spheres/{stop:03d}" in each["parts"] and len(each["parts"]) <= 5


def test_nothing_is_left_on_the_card_from_a_walk(long_visit):
    first, *_, again = found_at(long_visit, at_stops(*[*range(2, 30, 6), 29, 0] * 2))[6:]
    for kept in ("parts", "texels", "textures", "geometries"):
        assert again[kept] == first[kept]


def test_from_afar_a_coarse_part_looks_like_its_fine_one(long_visit):
    shot = {"eye": at_stops(0)[0], "target": (100, 1.7, -100), "side": SIDE}
    fine, coarse = found_at(long_visit, at_stops(3, 0), shot)
    assert "spheres/003" in fine["parts"] and "spheres/003" not in coarse["parts"]
    fine, coarse = (np.reshape(each["pixels"], (SIDE, SIDE, 4)) for each in (fine, coarse))
    beyond_the_first_stop = np.s_[SIDE // 2 - 3 :]
    assert fine[beyond_the_first_stop].std() > 20
    assert psnr(fine[beyond_the_first_stop], coarse[beyond_the_first_stop]) > 35


def test_the_first_frame_needs_only_the_start_of_the_file_but_a_cut_is_still_told(
    browser, long_page, tmp_path
):
    text, cut = long_page.read_bytes(), tmp_path / "cut.html"
    cut.write_bytes(text[: text.index(b'receive("sphere_004.bin"')])
    with browser.open(cut, SIDE, SIDE, init=NEVER_ENDS) as visit:
        assert visit.report()["message"] is None and "spheres/000" in visit.run("walk.scenery.held.parts")
    with browser.open(cut, SIDE, SIDE) as visit:
        assert "incomplete" in visit.report()["message"]


def test_an_area_is_decoded_in_full_only_round_the_eye_and_within_the_cards_share(browser, tmp_path):
    page = page_of(tmp_path, 1, lambda _: [ground(0, 56, 4, 0.8)], (-55, -1, 55, 1), "high")
    (part,) = json.loads(files_in(page)[1]["tour.json"])["land"]["parts"]
    whole = sum(np.prod(surface["size"]) for surface in part["fine"] + part["coarse"])
    crowded = """async () => {
      const [{ Box3, Vector3 }, { Pictures }] = [await import("three"), await import("pictures.js")];
      const canvas = new OffscreenCanvas(64, 64);
      canvas.getContext("2d");
      const [file, initTexture] = [await canvas.convertToBlob(), (map) => (map.userData = map.image.width)];
      const pictures = new Pictures({ initTexture, capabilities: { getMaxAnisotropy: () => 1 } }, 80 * 80);
      const maps = [0, 10, 20].map((x) => new Box3().setFromPoints([new Vector3(x, 0, 0)]))
        .map((box) => pictures.add({ file, size: [64, 64], box, sharpWithin: 100 }));
      const widths = [];
      for (const x of [0, 20]) {
        while (pictures.follow(new Vector3(x, 0, 0)) < 1) await new Promise((done) => setTimeout(done, 1));
        widths.push([...maps.map((map) => map.userData), pictures.texels]);
      }
      return widths;
    }"""
    with browser.open(page, SIDE, SIDE) as visit:
        west, east = found_at(visit, [(-50, 1.7, 0), (50, 1.7, 0)])
        from_first, from_last = visit.run(f"({crowded})()")
    assert 0.2 * whole < west["texels"] < 0.6 * whole and 0.2 * whole < east["texels"] < 0.6 * whole
    assert from_first[0] == from_last[2] == 64 and max(from_first[3], from_last[3]) <= 80 * 80


def test_the_artists_own_objects_are_drawn_and_solid_where_the_matrix_puts_them(browser, tmp_path):
    with writing_glb(tmp_path / "own.glb") as glb:
        for name, x in (("wall", 4), ("bar-colonly", -6)):
            wall = Mesh(np.array([(x, 0, -9), (x, 0, 9), (x, 20, 0)], np.float32), np.array([(0, 1, 2)]))
            glb.mesh_node(name, [glb.surface(glb.material(name, {}, doubleSided=True), wall)])
    options = ["--include", tmp_path / "own.glb", "--matrix", *np.diag([2, 2, 2, 1]).flat]
    page = page_of(tmp_path, 1, lambda _: [ground(0, 5, 2)], (-4, -1, 4, 1), options=options)
    probe = """async () => {
      const { Raycaster, Vector3 } = await import("three");
      return [1, -1].map((x) => {
        const [eye, way] = [new Vector3(0, 1.7, 0), new Vector3(x, 0, 0)];
        const [{ distance, object }] = new Raycaster(eye, way).intersectObject(walk.scenery.land);
        return [walk.scenery.solid.distance(eye, way, 9), distance, Number(object.visible)];
      });
    }"""
    with browser.open(page, SIDE, SIDE) as visit:
        assert np.allclose(visit.run(f"({probe})()"), [(2, 2, 1), (3, 3, 0)])


def test_a_captured_site_is_coarse_from_afar_and_holds_no_fine_part(browser, site_page):
    with browser.open(site_page, SIDE, SIDE) as visit:
        inside, afar = found_at(visit, [(-1, 1.5, 0), (-30, 1.5, 0)])
    assert len(inside["parts"]) == 3 and afar["parts"] == []
    assert 0 < afar["triangles"] < inside["triangles"] / 2 and afar["texels"] < inside["texels"] / 4
