"""Give a world's points, meshes and sky its photographs. They are packed, as the skies are."""

import hashlib
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ....core.storage.sky_plan import skies_of
from ....core.storage.world import World
from ....core.viewing.guides import level_of, shrunk
from ....core.viewing.options import OPTIONS
from ....core.viewing.photographs import FILES, Photographs
from ..display import point_members
from ..light.following import OWN_SKY
from ..members import root_of
from ..objects.bodies import pictures_of
from ..point_objects import COLOUR, material_like_points, point_material
from ..sky import packed, source_of
from ..world_links import REVISION
from . import images, projection
from .images import SMALL

# On a collection: its two node groups, which give a colour for a colour, and its points' material.
FOR_SURFACES, FOR_SKY = "sphericaldreamer_photographs", "sphericaldreamer_sky_photographs"
_MATERIAL = "sphericaldreamer_site_material"
OWNED = "sphericaldreamer_photograph_data"  # On a collection: the blocks that the groups read, by name.


def _revision(photographs: Photographs) -> str:
    world, every = photographs.world, range(len(photographs))
    paths = [
        *(photographs.file(k, name) for k in every for name in FILES),
        *(s.path for s in skies_of(world)),
    ]
    stamps = [(status.st_size, status.st_mtime_ns) for status in (p.stat() for p in paths if p.is_file())]
    return hashlib.sha256(repr([world.revisions(), photographs.yaws, stamps, OPTIONS]).encode()).hexdigest()


def _images(photographs: Photographs) -> projection.Images:
    count, guides, spared = len(photographs), [], []
    for index in range(count):
        guides.append(photographs.guide(index))
        farthest = shrunk(photographs.bounds(index)[1], np.maximum, SMALL)
        spared.append(np.dstack([np.full_like(farthest, 255), np.ceil(level_of(farthest)).clip(max=255)]))
    tones = [images.tone_bytes(photographs.tone(index)) for index in range(count)]
    pictures = packed([photographs.file(index) for index in range(count)], "Photographs")
    widths = np.array([max(tile.size[0], 1) for tile in pictures.tiles])
    pictures.buffers_free()
    return projection.Images(
        pictures=pictures,
        places=images.places_table(photographs, widths),
        guides=images.atlas("Photographs' Guides", guides, count, OPTIONS.width),
        tones=images.atlas("Photographs' Tones", tones, count, SMALL),
        spared=images.atlas("Spared from Photographs", spared, count, SMALL),
    )


def _refill(collection: Any, photographs: Photographs) -> None:
    """The groups stay, so whatever uses them does too. Without photographs they pass their colour on."""
    made = _images(photographs) if len(photographs) else None
    groups = surfaces, sky = collection[FOR_SURFACES], collection[FOR_SKY]
    old = list(filter(None, collection.get(OWNED, {}).values()))
    for group in groups:
        group.animation_data_clear()
        group.nodes.clear()
    collection[OWNED] = {}
    bpy.data.batch_remove(old)
    if not made:
        for tree in map(projection.Shader, groups):
            tree.add("NodeGroupOutput", {0: tree.add("NodeGroupInput").outputs[0]})
        return
    slot, nearest = projection.slot_group(made), images.nearest_map(photographs)
    projection.fill_for_surfaces(surfaces, slot, made, nearest)
    projection.fill_for_sky(sky, slot, made, nearest, root_of(collection))
    collection[OWNED] = made._asdict() | {"slot": slot, "map": nearest.image}


def _put_after(colour: Any, group: Any) -> None:
    """Lead a node's colour through a group, on its way to wherever it goes."""
    tree, targets = colour.id_data, [link.to_socket for link in colour.links]
    node = tree.nodes.new("ShaderNodeGroup")
    node.node_tree, node.location = group, (colour.node.location.x, colour.node.location.y + 160)
    for target in targets:
        tree.links.new(node.outputs[0], target)
    tree.links.new(colour, node.inputs[0])


def _start(collection: Any) -> None:
    for key, name in ((FOR_SURFACES, "Photographs"), (FOR_SKY, "Photographs in the Sky")):
        collection[key] = projection.new_group(f"{collection.name} {name}", *[{"Color": "Color"}] * 2)
    material = collection[_MATERIAL] = material_like_points(f"{collection.name} Points")
    for node in list(material.node_tree.nodes):
        if node.type == "ATTRIBUTE" and node.attribute_name == COLOUR:
            _put_after(node.outputs["Color"], collection[FOR_SURFACES])
    if source := source_of(collection.get(OWN_SKY)):
        _put_after(source.outputs[0], collection[FOR_SKY])


def dress_points(collection: Any) -> None:
    """Swap the material that all points share for the world's own. One of the user's stays."""
    if not (own := collection.get(_MATERIAL)):
        return
    shared = point_material()
    for member in point_members(collection):
        groups = (modifier.node_group for modifier in member.modifiers if modifier.type == "NODES")
        setters = (node for group in groups if group for node in group.nodes if node.type == "SET_MATERIAL")
        for socket in (node.inputs["Material"] for node in setters):
            if socket.default_value == shared:
                socket.default_value = own
        for slot in member.material_slots:
            if slot.material == shared:
                slot.material = own


def dress_lands(collection: Any, lands: Iterable[Any]) -> None:
    """Call it once, for meshes as they were imported."""
    if group := collection.get(FOR_SURFACES):
        for material in {slot.material for land in lands for slot in land.material_slots}:
            for node in pictures_of(material)[:1]:
                _put_after(node.outputs["Color"], group)


def load_photographs(collection: Any, world: World) -> None:
    """Call it once the sky is loaded. While a world is unfinished, its photographs wait."""
    photographs = Photographs(world, images.read_file)
    if world.complete and (len(photographs) or collection.get(FOR_SURFACES)):
        if not (collection.get(FOR_SURFACES) and collection.get(FOR_SKY)):
            _start(collection)
        if collection[FOR_SURFACES].get(REVISION) != (revision := _revision(photographs)):
            _refill(collection, photographs)
            collection[FOR_SURFACES][REVISION] = revision
    dress_points(collection)
