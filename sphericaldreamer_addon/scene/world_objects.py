"""A world folder as a collection: an empty to move it by, a point cloud for each part, and its sky."""

import hashlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.geometry.projection import lengths
from ...core.storage.atomic import replacing
from ...core.storage.world import SKY, World, open_world, part_names
from ...core.types import Array, PointCloud
from . import display
from .cameras import fly_through, look_from
from .members import add_member, remove_members, root_of
from .point_objects import point_data, set_attribute
from .sky import sky_world
from .world_links import FOLDER, PART, REVISION, link_folder, objects_of, part_label, worlds_in

OWN_SKY = "sphericaldreamer_sky"  # On a collection: its Blender world.
LANE_WIDTH = 60.0  # m between worlds that are put side by side; each one's ground is about 32 m wide.


def new_collection(scene: Any, world: World, location: Any = None) -> Any:
    """Without a `location`, the world goes to the origin, or beside the worlds that are there."""
    if location is None:
        taken = [root.location.y for other in worlds_in(scene) for root in objects_of(other, "root")]
        location = (0, max(taken, default=-LANE_WIDTH) + LANE_WIDTH, 0)
    collection = bpy.data.collections.new(world.folder.name)
    scene.collection.children.link(collection)
    link_folder(collection, world.folder, bpy.data.filepath)
    root_of(collection).location = location
    return collection


def displayed_points(name: str, cloud: PointCloud, depth: Array) -> Any:
    data = point_data(name, cloud)
    set_attribute(data, display.DEPTH, "FLOAT", "value", depth.astype(np.float32))
    return data


def _part_data(world: World, part: str) -> Any:
    cloud = world.points(part)
    index, is_join = divmod(part_names(len(world.spec.stops)).index(part), 2)
    eye = world.route.midpoint(index) if is_join else world.stations[index]
    return displayed_points(part_label(part), cloud, lengths(cloud.positions - eye))


def is_current(collection: Any, world: World) -> bool:
    """False after an undo, after a part was deleted, or when the command line has changed the folder."""
    return {(part[PART], part[REVISION]) for part in objects_of(collection, "part")} == set(
        world.revisions().items()
    )


def load_parts(scene: Any, collection: Any, world: World) -> None:
    """Bring the collection up to date. Objects whose part has not changed keep any edits."""
    members = objects_of(collection, "part")
    # While a world is being remade, the old version of a part stays until the new one is there.
    planned = part_names(len(world.spec.stops))
    gone = [member for member in members if member[PART] not in planned]
    changed, revisions = bool(gone), world.revisions()
    remove_members(gone)
    for part in world.finished_parts():
        holders = [member for member in objects_of(collection, "part") if member[PART] == part]
        stale = [member for member in holders if member[REVISION] != revisions[part]]
        if holders and not stale:
            continue
        data = _part_data(world, part)
        for member in stale or [add_member(collection, "part", part_label(part), data)]:
            old, member.data = member.data, data
            member[PART], member[REVISION] = part, revisions[part]
            if not old.users:
                bpy.data.pointclouds.remove(old)
        data.name = part_label(part)
        changed = True
    if changed:
        remove_members(objects_of(collection, "floor", "region"))
        display.show_form(collection, "part")
    _load_sky(scene, collection, world)
    display.update(scene)


def _load_sky(scene: Any, collection: Any, world: World) -> None:
    path = world.file(SKY)
    if not path.is_file():
        return
    revision = hashlib.sha256(path.read_bytes()).hexdigest()
    sky = collection.get(OWN_SKY)
    if sky is None:
        sky = collection[OWN_SKY] = sky_world(f"{collection.name} Sky", path)
        _turn_with(sky.node_tree, root_of(collection))
        if _is_plain(scene.world):
            use_sky(scene, collection)
    elif sky.get(REVISION) != revision and (texture := sky_texture(sky)):
        old, texture.image = texture.image, bpy.data.images.load(str(path))
        texture.image.pack()
        if old and not old.users:
            bpy.data.images.remove(old)
    sky[REVISION] = revision


def sky_texture(sky: Any) -> Any:
    nodes = sky.node_tree.nodes if sky and sky.node_tree else ()
    return next((node for node in nodes if node.type == "TEX_ENVIRONMENT"), None)


def _is_plain(sky: Any) -> bool:
    """One flat colour, as in a new file, or the sky of a deleted world: nothing a user would miss."""
    if sky is None or sky.node_tree is None or len(sky.node_tree.nodes) <= 2:
        return True
    return REVISION in sky and not any(other.get(OWN_SKY) == sky for other in bpy.data.collections)


def _turn_with(tree: Any, root: Any) -> None:
    direction, mapping = tree.nodes.new("ShaderNodeTexCoord"), tree.nodes.new("ShaderNodeMapping")
    direction.location.x, mapping.location.x = -760, -540
    mapping.vector_type = "TEXTURE"
    texture = next(node for node in tree.nodes if node.type == "TEX_ENVIRONMENT")
    tree.links.new(direction.outputs["Generated"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], texture.inputs["Vector"])
    for axis, curve in zip("XYZ", mapping.inputs["Rotation"].driver_add("default_value"), strict=True):
        curve.driver.type = "AVERAGE"  # Needs no Python, so it works where scripts are not trusted.
        variable = curve.driver.variables.new()
        variable.type = "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.transform_type, target.rotation_mode = root, f"ROT_{axis}", "XYZ"


def use_sky(scene: Any, collection: Any) -> None:
    if scene.world and REVISION not in scene.world:
        scene.world.use_fake_user = True  # Or the user's own would be dropped at the next save.
    scene.world = collection[OWN_SKY]


def has_photo_colours(scene: Any) -> bool:
    view = scene.view_settings
    return (view.view_transform, view.look, view.exposure, view.gamma) == ("Standard", "None", 0, 1)


def use_photo_colours(scene: Any) -> None:
    """The points hold finished colours; AgX or Filmic would develop them a second time."""
    view = scene.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1


def save_blend(folder: str, path: str) -> None:
    """Replace the open file by one that shows this world, and save it. The add-on need not be registered."""
    world, target = open_world(Path(folder).resolve()), Path(path).resolve()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    collection = new_collection(scene, world)
    load_parts(scene, collection, world)
    fly_through(scene, collection, world)
    use_photo_colours(scene)
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.preview_samples, scene.cycles.use_denoising = 16, 16, False
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        look_from(area.spaces[0], collection, world, 0)
    for area in bpy.data.screens["Layout"].areas:
        if area.type == "VIEW_3D":
            area.spaces[0].shading.type = "MATERIAL"  # Without the add-on, Solid draws points grey.
    link_folder(collection, world.folder, str(target))
    collection[FOLDER] = ""  # A world folder holds no absolute paths.
    for space in (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces):
        if space.type == "FILE_BROWSER" and space.params:
            space.params.directory = b"//"
    for image in bpy.data.images:
        image.filepath_raw = image.packed_files[0].filepath = f"//{SKY}"
    with replacing(target) as scratch:
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, compress=True, relative_remap=False)
