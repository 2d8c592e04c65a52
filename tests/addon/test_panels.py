"""bpy cannot draw, so panels draw into a layout that checks every name against Blender's own lists."""

import shutil
from dataclasses import replace
from types import MethodType, SimpleNamespace

import bpy
import numpy as np
import pytest
from addon.lit_world import core

ICONS = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()


class Operator:
    def __init__(self, name):
        module, _, name = name.partition(".")
        vars(self)["known"] = getattr(getattr(bpy.ops, module), name).get_rna_type().properties

    def __setattr__(self, name, value):
        assert name in self.known


class Layout:
    def __init__(self):
        self.shown, self.calls = [], []

    def __getattr__(self, method):
        parameters = bpy.types.UILayout.bl_rna.functions[method].parameters

        def call(*arguments, **options):
            assert set(options) <= set(parameters.keys()) and options.get("icon", "NONE") in ICONS
            self.shown.append(options.get("text", ""))
            self.calls.append(method)
            if method in ("prop", "prop_enum"):
                assert arguments[1] in arguments[0].bl_rna.properties
            if method in ("template_list", "menu", "popover"):
                assert hasattr(bpy.types, arguments[0])
            if method.startswith("operator"):
                self.shown.append(arguments[0].partition(".")[2])
                return Operator(arguments[0])
            return (self, self) if method == "panel" else self

        return call


class Drawing:
    """Takes the place of a panel's instance, which only a window can make."""

    def __init__(self, panel, layout):
        self.panel, self.layout = panel, layout

    def __getattr__(self, name):
        return MethodType(getattr(self.panel, name), self)


def sidebar(addon):
    layout = Layout()
    for panel in addon.registration._CLASSES:
        if issubclass(panel, bpy.types.Panel | bpy.types.Menu) and (
            not hasattr(panel, "poll") or panel.poll(bpy.context)
        ):
            Drawing(panel, layout).draw(bpy.context)
    return " ".join(filter(None, layout.shown))


def test_everything_has_a_tooltip(addon):
    for item in addon.registration._CLASSES:
        if issubclass(item, bpy.types.Operator):
            rna = getattr(bpy.ops.sphericaldreamer, item.bl_idname.partition(".")[2]).get_rna_type()
            assert item.__doc__ and rna.description == item.__doc__, item
        elif issubclass(item, bpy.types.PropertyGroup | bpy.types.AddonPreferences):
            rna = item.bl_rna
        else:
            continue
        for field in rna.properties:
            if field.is_runtime:
                assert field.description, (item, field)
                assert all(choice.description for choice in getattr(field, "enum_items", ())), (item, field)


def test_before_set_up_the_panel_offers_it_with_its_size(addon):
    addon.use_worker("")
    shown = sidebar(addon)
    assert "set_up" in shown and "GB" in shown and "Allow Online Access" in shown and "generate" not in shown
    layout = Layout()
    preferences = addon.preferences.preferences()
    type(preferences).draw(SimpleNamespace(bl_rna=preferences.bl_rna, layout=layout, cluster=""), bpy.context)
    assert "set_up" in layout.shown


def test_each_source_says_what_it_lacks_and_what_it_downloads(addon, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    assert "Add a panorama first" in sidebar(addon) and "1.9 GB" in sidebar(addon)
    for model in addon.request.PRESETS["photo"].checkpoints.values():
        folder = tmp_path / f"models--{model.repo.replace('/', '--')}" / "snapshots" / model.revision
        folder.mkdir(parents=True)
        for name in ("config.json", "model.safetensors"):
            (folder / name).touch()
    assert "to download" not in sidebar(addon) and "Models: downloaded" in sidebar(addon)
    addon.settings.source = "PICTURE"
    assert "Choose a picture first" in sidebar(addon)
    addon.settings.source, addon.settings.preset = "PROMPT", "paper"
    addon.settings.stops.add()
    shown = sidebar(addon)
    assert all(
        text in shown for text in ("Type a prompt first", "Non-commercial", "Not yet run with real weights")
    )


def test_progress_and_errors_are_shown(addon, tmp_path, scripted_worker, in_background):
    scripted_worker(
        """echo '{"event": "progress", "stage": "Sphere 1: depth", "fraction": 0.25, "seconds_left": 600}'
        echo '{"event": "step", "step": 1, "steps": 20}'; echo '{"event": "step", "step": 2, "steps": 20}'
        read _; echo '{"event": "error", "cause": "It broke.", "cure": "Mend it."}'; exit 2"""
    )
    addon.ask_for(tmp_path)
    bpy.ops.sphericaldreamer.generate()
    addon.pump(until=lambda: "step 2" in addon.jobs.status.job.stage)
    assert "Sphere 1: depth, step 2 of 20 25%, about 10 min left cancel" in sidebar(addon)
    addon.jobs.status.process._child.stdin.write(b"\n")
    addon.jobs.status.process._child.stdin.flush()
    addon.pump()
    assert "It broke. Mend it. Open Log" in sidebar(addon)


def test_a_branch_and_a_loop_are_listed_with_every_link(addon, project):
    world, way = addon.world, core(addon, "spec").Way
    places = [(0, 0, 0), (8, 0, 0), (8, 9, 0), (16, 0, 0)]
    links = [(way(2),), (way(0),), (way(1),), (way(1, "tunnel"),)]
    stops = tuple(replace(world.spec.stops[0], id=k, at=places[k], links=links[k]) for k in range(4))
    replace(world, spec=replace(world.spec, stops=stops), fixed_graph=None, headings=[0] * 4, poses=[]).save()
    rows = ("Join 1, 8.0 m", "Join 2 (1 to 2), 9.0 m", "Join 0 (2 to 0), 12.0 m", "Join 3 (1 to 3), 8.0 m")
    assert all(row in sidebar(addon) for row in rows)
    assert " m link" not in sidebar(addon)  # The way from 0 to 3 leads through 1.
    bpy.ops.sphericaldreamer.choose(index=2)
    assert sidebar(addon).count(" m link") == 1 and ", 12.0 m link" in sidebar(addon)
    bpy.ops.sphericaldreamer.choose(index=2, link=True)
    assert "unlink" in sidebar(addon).split()
    bpy.ops.sphericaldreamer.choose(index=3, link=True)
    assert "Layout: Tunnel" in sidebar(addon) and "unlink" not in sidebar(addon).split()


def test_a_world_shows_its_tools_and_its_troubles(addon, project):
    shown = sidebar(addon)
    assert all(
        name in shown
        for name in ("walk", "export", "refine", "Join 0", "redo", "take_handle", "photo_colours")
    )
    assert "reload" not in shown and "Nothing has been changed" in shown
    addon.part("spheres/001")[addon.world_links.REVISION] = "as after an undo"
    assert "reload" in sidebar(addon)
    bpy.ops.sphericaldreamer.reload()
    bpy.data.objects.remove(addon.part("joins/000"))
    assert "reload" in sidebar(addon)
    bpy.ops.sphericaldreamer.reload()
    assert "reload" not in sidebar(addon)
    bpy.ops.wm.save_mainfile()
    shutil.rmtree(addon.world.folder)
    assert "find_folder" in sidebar(addon)


def test_a_long_walk_lists_a_few_stops_and_says_which_were_placed(addon, project):
    world, pose = addon.world, core(addon, "route.poses").Pose
    spec = replace(world.spec, stops=tuple(replace(world.spec.stops[0], id=index) for index in range(150)))
    poses = [*(pose(0, (0.3 * k, 0, 0), 0, (0, 0, 0), 1.7) for k in range(149)), None]
    stood = {"headings": [0] * 150, "spacings": [8] * 150, "apart": [""] * 148 + ["It shows a blank wall."]}
    replace(world, spec=spec, poses=poses, fixed_graph=None, **stood).save()
    addon.collection.sphericaldreamer.stop = 70
    shown = sidebar(addon)
    assert "149 of 150 photographs are placed: 0 to 148" in shown and "blank wall" in shown
    assert shown.count("One place, 0.3 m") == 4 and "70  meadow" in shown
    assert "cannot be moved or turned alone" in shown and "take_handle" not in shown.replace(
        "Its Handle take_handle", ""
    )
    with pytest.raises(RuntimeError, match="as it was photographed"):
        bpy.ops.sphericaldreamer.take_handle(index=70)
    bpy.ops.sphericaldreamer.choose(index=70, link=True)
    assert "Layout: Open" in sidebar(addon) and "no join is needed" in sidebar(addon)
    shutil.copytree(world.file("spheres/001"), world.file("spheres/149"))
    bpy.ops.sphericaldreamer.take_handle(index=149)
    assert "apply_handle" in sidebar(addon)


def test_the_status_is_as_high_whatever_it_says(addon):
    def rows():
        layout = Layout()
        Drawing(bpy.types.SPHERICALDREAMER_PT_status, layout).draw(bpy.context)
        return layout.calls.count("label"), layout.calls.count("box")

    status, at_rest = addon.jobs.status, rows()
    status.notes = ["A long note. " * 30] * 20
    assert rows() == at_rest
    status.error = addon.jobs.UserError("It broke.", "Mend it.")
    assert rows() == at_rest
    status.job, status.error = addon.jobs.Job(), None
    assert rows() == at_rest


@pytest.mark.parametrize("touch", [None, "moved", "painted"])
def test_only_an_untouched_default_cube_gives_way_to_a_world(addon, touch):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    cube = bpy.data.objects["Cube"]
    cube.location.x = 0.1 * (touch == "moved")
    if touch == "painted":
        cube.active_material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = (1, 0, 0, 1)
    addon.world_objects.hide_startup_cube(bpy.context.scene)
    assert cube.hide_get() == cube.hide_render == (touch is None)


def test_take_back_lists_an_earlier_redo_and_a_placing_beside_the_last_change(
    addon, project, scripted_worker
):
    world, past, by_hand = (
        addon.world,
        core(addon, "storage.changes.past"),
        core(addon, "storage.changes.by_hand"),
    )
    pose, stops, record = core(addon, "route.poses").Pose, world.spec.stops, past.Past()
    for index in range(2):
        redone = tuple(replace(stop, seed=5) if k == index else stop for k, stop in enumerate(stops))
        record, stops = record.with_change(stops, redone, None), redone
    by_hand.write_by_hand(world, [by_hand.Placing(1, 0, (1, 0, 0), 0, by_hand.Ruler(1.7))])
    poses = [pose(0, (k, 0, 0), 0, (0, 0, 0), 1.7) for k in range(2)]
    replace(world, spec=world.spec.with_stops(stops), past=record, poses=poses, fixed_graph=None).save()
    assert "Redo sphere 1 take_back Last redo or turn of sphere 0 take_back Placing of sphere 1" in sidebar(
        addon
    )
    scripted_worker(f"""echo "$@" > "{project}/words"; echo '{{"event": "done"}}'""")
    for change, command, option in (("spheres/000", "revert", "=0"), ("place 1", "place", "=1 --take-back")):
        bpy.ops.sphericaldreamer.take_back(change=change)
        assert f"{command} {world.folder} --sphere{option}" in (project / "words").read_text()
    with pytest.raises(RuntimeError, match="no change 'scale 1'"):
        bpy.ops.sphericaldreamer.take_back(change="scale 1")


def test_the_viewport_draws_all_that_is_near_and_in_sight_within_its_budget(addon, project):
    def near_and_all(members):
        rays = np.concatenate([addon.values(member) for member in members]) - addon.world.stations[0]
        metres = np.linalg.norm(rays, axis=1)
        return ((rays[:, 0] < -0.85 * metres) & (metres < 6)).sum(), len(rays)

    def drawn():
        depsgraph = bpy.context.evaluated_depsgraph_get()
        return near_and_all([member.evaluated_get(depsgraph) for member in addon.objects()])

    addon.root.location, addon.root.rotation_euler.z = (30, -10, 2), np.pi / 2
    near, count = near_and_all(addon.objects())
    addon.settings.point_budget = 0.2 * count / 1e6
    assert drawn()[0] < 0.3 * near
    behind = addon.display.Viewer((30, -10, 3.7), (0, -1, 0), 0.8)
    steps = sum(addon.display.refocus(bpy.context.scene, behind) for _ in range(5))
    assert steps <= 3 and drawn()[0] == near and drawn()[1] == pytest.approx(0.2 * count, rel=0.15)
