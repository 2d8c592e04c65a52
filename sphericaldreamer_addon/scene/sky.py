"""A world's skies as a Blender world. The pictures are packed, so the `.blend` does not need the folder."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.route.sky_mix import SkyMix
from ...core.storage.daylight import daylights
from ...core.storage.sky_plan import Sky, skies_of
from ...core.storage.world import LAST_FINISHED, World
from ...core.types import Array
from .clean_data import pack
from .light import following, shadows, sun
from .light.following import OWN_SKY
from .light.shading import Shader
from .light.sky_nodes import NO_CEILING, Entry, changing_sky, one_sky
from .light.sun import LINKS, stored_mix
from .members import root_of
from .point_objects import point_material
from .world_links import REVISION

_SKIES = "sphericaldreamer_skies"  # On a node group: the image, yaw and station of each sky.
_FIRST_TILE = 1001


def packed(paths: Sequence[Path], tiled: str = "") -> Any:
    """Pack one picture, or any number as the UDIM tiles of an image with the name `tiled`."""
    numbers = [f".{_FIRST_TILE + index}" for index in range(len(paths))] if tiled else [""]
    names = [f"{tiled.lower() or 'sky'}{number}{paths[0].suffix}" for number in numbers]
    with tempfile.TemporaryDirectory(prefix="sphericaldreamer-") as folder:
        for path, name in zip(paths, names, strict=True):
            shutil.copyfile(path, Path(folder, name))
        image = bpy.data.images.load(str(Path(folder, names[0])))
        if tiled:
            image.source, image.name = "TILED", tiled
            for index in range(1, len(paths)):
                image.tiles.new(_FIRST_TILE + index)
        pack(image)
    return image


def _leave_sun_to_lamp(sky: Any) -> None:
    """There is no spot to aim at, and a sample spent on the sky is one that the shadows' lamp lacks."""
    sky.cycles.sampling_method, sky.sun_threshold = "NONE", 0


def sky_world(name: str, path: Path | None = None) -> Any:
    """Make a Blender world whose background is one picture."""
    world: Any = bpy.data.worlds.new(name)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    world.node_tree.nodes.clear()
    _leave_sun_to_lamp(world)
    tree = Shader(world.node_tree)
    texture = tree.add("ShaderNodeTexEnvironment", image=packed([path]) if path else None)
    background = tree.add("ShaderNodeBackground", {"Color": texture.outputs["Color"]})
    output = tree.add("ShaderNodeOutputWorld", {"Surface": background.outputs[0]})
    texture.location, background.location, output.location = (-320, 0), (0, 0), (220, 0)
    return world


def _sky_group(name: str, root: Any, skies: list[Sky], mix: SkyMix, ceilings: list[float]) -> Any:
    group = bpy.data.node_groups.new(name, "ShaderNodeTree")
    group.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    # Python cannot hand a tile to the card, so Solid shading needs each sky as an image of its own too.
    tree, images = Shader(group), {path: packed([path]) for path in dict.fromkeys(s.path for s in skies)}
    group[_SKIES] = [
        {"image": images[sky.path], "yaw": sky.yaw, "station": station.tolist()}
        for sky, station in zip(skies, mix.stations, strict=True)
    ]
    group[LINKS] = json.dumps(mix.links)
    paths, ranges = list(images), list(dict.fromkeys(filter(None, (sky.radiance for sky in skies))))
    radiances = packed(ranges, "Skies" * (len(skies) > 1)) if ranges else None
    if radiances:
        radiances.use_half_precision = False  # A sun is brighter than a half float goes.
    if len(skies) == 1:
        colour = one_sky(tree, root, images[paths[0]], skies[0].yaw, radiances, ceilings[0])
    else:
        entries = [
            Entry(
                sky.yaw, paths.index(sky.path), ranges.index(sky.radiance) if sky.radiance else None, ceiling
            )
            for sky, ceiling in zip(skies, ceilings, strict=True)
        ]
        colour = changing_sky(tree, root, packed(paths, "Skies"), radiances, entries, mix)
    tree.add("NodeGroupOutput", {0: colour})
    return group


def source_of(sky: Any) -> Any:
    """Find the node that gives the sky's colour: the group, or the bare texture that `sky_world` made."""
    nodes = list(sky.node_tree.nodes) if sky and sky.node_tree else []
    groups = [node for node in nodes if node.type == "GROUP" and node.node_tree and _SKIES in node.node_tree]
    return next(iter(groups or [node for node in nodes if node.type == "TEX_ENVIRONMENT"]), None)


def _swap_in(tree: Any, old: Any, group: Any) -> None:
    """Whatever the user has built after the colour stays."""
    node = tree.nodes.new("ShaderNodeGroup")
    node.node_tree, node.location = group, old.location
    for socket in [link.to_socket for link in old.outputs[0].links]:
        tree.links.new(node.outputs[0], socket)
    old_group = getattr(old, "node_tree", None)
    images = {getattr(inner, "image", None) for inner in (old_group.nodes if old_group else [old])}
    images |= {entry.get("image") for entry in old_group[_SKIES]} if old_group else set()
    tree.nodes.remove(old)
    if old_group and not old_group.users:
        bpy.data.node_groups.remove(old_group)
    bpy.data.batch_remove([image for image in images if image and not image.users])


def _revision(skies: list[Sky], mix: SkyMix) -> str:
    digest = hashlib.sha256()
    for path in dict.fromkeys(path for sky in skies for path in (sky.path, sky.radiance) if path):
        digest.update(path.read_bytes())
    if len(skies) > 1 or skies[0].yaw:
        digest.update(repr([[sky.yaw for sky in skies], mix.stations.tolist(), mix.links]).encode())
    return digest.hexdigest()


def load_sky(scene: Any, collection: Any, world: World) -> None:
    """Load the skies, the sun and the shadows."""
    _load_pictures(scene, collection, world)
    load_light(scene, collection, world)


def load_light(scene: Any, collection: Any, world: World, anew: int | None = None) -> None:
    if sky := collection.get(OWN_SKY):
        if sun.LIGHTS not in collection:
            _leave_sun_to_lamp(sky)
        if world.complete or sun.LIGHTS not in collection:
            sun.load_sun(scene, collection, world, sky, anew)
        shadows.rewire(point_material())
        shadows.link_takers()
        following.switch_shadows(scene)


def _load_pictures(scene: Any, collection: Any, world: World) -> None:
    if collection.get(OWN_SKY) and not world.complete and world.file(LAST_FINISHED).is_dir():
        return  # While a world is being changed, it lists only the skies that the job has reached.
    skies = skies_of(world)
    if not skies[0].path.is_file():
        return
    mix = SkyMix.of(world.graph).among([sky.stop for sky in skies])
    revision, sky = _revision(skies, mix), collection.get(OWN_SKY)
    if sky is None:
        sky = collection[OWN_SKY] = sky_world(f"{collection.name} Sky")
        if _is_plain(scene.world):
            use_sky(scene, collection)
    if sky.get(REVISION) != revision and (source := source_of(sky)):
        lights = daylights(world)
        ceilings = [(each.radiance and lights[each.owner].ceiling) or NO_CEILING for each in skies]
        group = _sky_group(sky.name, root_of(collection), skies, mix, ceilings)
        _swap_in(sky.node_tree, source, group)
        group.name = sky.name
    sky[REVISION] = revision


def seen_from(sky: Any, position: Array) -> list[tuple[Any, float, float]]:
    """Return the image, yaw and share of the two skies that show most at a position in the world's axes."""
    source = source_of(sky)
    if source is None or source.type != "GROUP":
        return [(source.image, 0.0, 1.0)] if source and source.image else []
    entries = source.node_tree[_SKIES]
    shares = stored_mix(source.node_tree, entries).shares(position)
    most = [k for k in np.sort(np.argsort(-shares)[:2]).tolist() if shares[k] and entries[k].get("image")]
    return [(entries[k]["image"], entries[k]["yaw"], float(shares[k] / shares[most].sum())) for k in most]


def _is_plain(sky: Any) -> bool:
    """Tell whether nobody would miss it: it is one flat colour, or the sky of a deleted world."""
    if sky is None or sky.node_tree is None or len(sky.node_tree.nodes) <= 2:
        return True
    return REVISION in sky and not any(other.get(OWN_SKY) == sky for other in bpy.data.collections)


def use_sky(scene: Any, collection: Any) -> None:
    if scene.world and REVISION not in scene.world:
        scene.world.use_fake_user = True  # Or the user's own would be dropped at the next save.
    scene.world = collection[OWN_SKY]
    following.show_sun(scene)
