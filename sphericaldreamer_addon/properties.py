"""What the panel edits: the request for a new world on the scene, and how each world is shown."""

# pyright: reportInvalidTypeForm=false

import math
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.models.presets import PRESETS
from ..core.spec import (
    EYE_HEIGHT_RANGE,
    MAX_NADIR_PATCH,
    MAX_SEED,
    MAX_SPHERES,
    PANORAMA_WIDTHS,
    RADIUS_RANGE,
    SPACING_RANGE,
    USUAL_SPACING,
    WorldSpec,
)
from .scene import display
from .scene.world_links import is_world

QUALITIES = [
    (name, name.title(), f"Panoramas {width} pixels wide") for name, width in PANORAMA_WIDTHS.items()
]
LAYOUT_ITEMS = [
    ("auto", "Automatic", "Merge photographs of one place, and join others by how much sky they show"),
    ("open", "Open", "Each stop's own land under its sky: for landscapes"),
    ("tunnel", "Tunnel", "Closed spheres, joined into a tube: for caves and rooms"),
    ("captured", "One Place", "The photographs must show one place. Any that cannot be placed is named"),
]
# The worker has an option of the same name for each.
MODEL_FIELDS = {
    "panorama_model": ("Panorama", "paints panoramas"),
    "panorama_lora": ("360° LoRA", "teaches it panoramas"),
    "coarse_model": ("Coarse Fill", "fills gaps first: LaMa as an ONNX file"),
    "fill_model": ("Fill", "fills gaps; also lama, or none"),
    "depth_model": ("Depth", "estimates depth"),
    "masks_model": ("Masks", "finds foreground objects"),
    "caption_model": ("Caption", "describes a picture for the fill"),
}


def path_field(name: str, description: str, subtype: str = "FILE_PATH") -> Any:
    return StringProperty(
        name=name, description=description, subtype=subtype, options={"PATH_SUPPORTS_BLEND_RELATIVE"}
    )


def _update_display(_: Any, context: Any) -> None:
    display.update(context.scene)


def _redraw(_: Any, context: Any) -> None:
    context.scene.update_tag()


def _has_auto_spacing(settings: Any) -> bool:
    """It is automatic until a spacing is typed, or set by a script."""
    return not settings.is_property_set("spacing")


def _set_auto_spacing(settings: Any, automatic: bool) -> None:
    if automatic:
        settings.property_unset("spacing")
    else:
        settings.spacing = settings.spacing


def length_field(name: str, description: str, default: float, limits: tuple[float, float]) -> Any:
    low, high = limits
    return FloatProperty(
        name=name, description=description, unit="LENGTH", default=default, min=low, max=high, precision=3
    )


def _curve_field(name: str, description: str) -> Any:
    return PointerProperty(
        type=bpy.types.Object,
        name=name,
        description=description,
        poll=lambda _, candidate: candidate.type in ("CURVE", "CURVES"),
    )


class PanoramaItem(bpy.types.PropertyGroup):
    path: path_field("Panorama", "An equirectangular JPEG, PNG, HDR or EXR file")


class StopItem(bpy.types.PropertyGroup):
    prompt: StringProperty(name="Prompt", description="What this sphere shows. Empty uses the source above")
    panorama: path_field("Panorama", "This sphere's own 360° photograph. Empty uses the source above")


class LoraItem(bpy.types.PropertyGroup):
    model: StringProperty(name="LoRA", description="A Hugging Face id, or the path of a .safetensors file")
    weight: FloatProperty(
        name="Weight", description="1 is the LoRA's full effect", default=1, soft_min=0, soft_max=2
    )


class Settings(bpy.types.PropertyGroup):
    source: EnumProperty(
        name="Source",
        description="What the world is made from",
        items=[
            (
                "PROMPT",
                "Prompt",
                "Paint each panorama from a description. Needs a graphics card or a cluster",
            ),
            ("PICTURE", "Picture", "Extend one ordinary photograph. Needs a graphics card or a cluster"),
            ("PANORAMAS", "Panoramas", "Use your own 360° photographs. Runs on any computer"),
            ("WALK", "Walk", "Rebuild one place from 360° photographs a few steps apart, or a 360° video"),
        ],
        default="PANORAMAS",
    )
    prompt: StringProperty(
        name="Prompt", description="The place to make. Open ground near the viewer works best"
    )
    picture: path_field(
        "Picture", "An ordinary photograph, which becomes the view ahead from the first sphere"
    )
    picture_fov: FloatProperty(
        name="Field of View",
        description="Horizontal angle of the picture. 0 reads it from the file",
        subtype="ANGLE",
        min=0,
        max=math.radians(170),
    )
    panoramas: CollectionProperty(
        type=PanoramaItem, name="Panoramas", description="Used in turn along the path"
    )
    panoramas_index: IntProperty(name="Panorama", description="The chosen row")
    walk: CollectionProperty(
        type=PanoramaItem, name="Walk", description="Photographs, folders and videos, in any order"
    )
    walk_index: IntProperty(name="Source", description="The chosen row")
    stops: CollectionProperty(type=StopItem, name="Stops", description="Each sphere's own prompt or panorama")
    stops_index: IntProperty(name="Stop", description="The chosen row")
    spheres: IntProperty(
        name="Spheres",
        description="The world's length, in panoramas along the path",
        default=3,
        min=1,
        max=MAX_SPHERES,
        soft_max=20,
    )
    quality: EnumProperty(
        name="Quality", description="A draft can be promoted later", items=QUALITIES, default="standard"
    )
    seed: IntProperty(name="Seed", description="The same number gives the same world", min=0, max=MAX_SEED)
    folder: path_field(
        "Save In",
        "Each world gets a folder in here. Empty uses SphericalDreamer, beside the .blend or in your home",
        "DIR_PATH",
    )
    curve: _curve_field(
        "Curve",
        "A curve on the ground for the world to follow. A cyclic one makes a loop, and a spline that ends on "
        "another makes a branch. Empty goes straight along +X",
    )
    area: _curve_field("Area", "A closed outline on the ground, round more land to be made for walking")
    whole_curve: BoolProperty(
        name="Fill the Curve", description="Make as many spheres as fit on the curve", default=True
    )
    auto_spacing: BoolProperty(
        name="Automatic Spacing",
        description=f"Space the spheres by how far each panorama sees. Along a curve, {USUAL_SPACING:g} m",
        get=_has_auto_spacing,
        set=_set_auto_spacing,
    )
    spacing: length_field("Spacing", "Distance from one sphere to the next", USUAL_SPACING, SPACING_RANGE)
    radius: length_field(
        "Radius",
        "How far from the path and the stations the land is made for walking",
        WorldSpec.radius,
        RADIUS_RANGE,
    )
    eye_height: length_field(
        "Eye Height",
        "How high above the ground the panoramas were taken. It sets the world's scale",
        WorldSpec.eye_height,
        EYE_HEIGHT_RANGE,
    )
    layout: EnumProperty(
        name="Layout",
        description="How spheres are opened and joined",
        items=LAYOUT_ITEMS,
    )
    use_heading: BoolProperty(
        name="Set Heading", description="Turn the panoramas yourself, instead of toward open ground"
    )
    heading: FloatProperty(
        name="Heading",
        description="How far each panorama's centre turns left of the path",
        subtype="ANGLE",
        min=-6.283,
        max=6.283,
    )
    projection: EnumProperty(
        name="Projection",
        description="How the panorama files are laid out",
        items=[
            ("auto", "Automatic", "Recognise it from each file"),
            ("equirect", "Full Sphere", "One equirectangular picture"),
            ("stereo", "Stereo", "Two eyes, above or beside each other. The first is used"),
            ("strip", "Strip", "A 360° band round the horizon"),
        ],
    )
    use_horizon: BoolProperty(
        name="Set Horizon", description="For a strip whose horizon is not across its middle"
    )
    horizon: FloatProperty(
        name="Horizon",
        description="Where it lies in a strip: 0 is the top edge, 1 the bottom edge",
        subtype="FACTOR",
        default=0.5,
        min=0,
        max=1,
    )
    keep_rig: BoolProperty(
        name="Keep Rig", description="Leave the tripod, pole or hand that held the camera in the picture"
    )
    remove_people: BoolProperty(
        name="Remove People",
        description="Paint people out of every photograph of the world, which then keeps no copy with them. "
        "Downloads one more small model",
    )
    nadir_patch: FloatProperty(
        name="Nadir Patch",
        description="Radius of a patch straight down that is painted over, such as a logo",
        subtype="ANGLE",
        min=0,
        max=math.radians(MAX_NADIR_PATCH),
    )
    match_colour: BoolProperty(
        name="Match Colours", description="Even out exposure between neighbouring spheres", default=True
    )
    true_size: BoolProperty(
        name="True Size",
        description="Let open land run out to its horizon, instead of drawing it in to a bound",
        default=True,
    )
    one_sky: BoolProperty(
        name="One Sky for All", description="Use one sphere's sky everywhere, instead of each stop's own"
    )
    sky_sphere: IntProperty(
        name="Sky of Sphere", description="Whose sky it is, counted from 0", min=0, max=MAX_SPHERES - 1
    )
    preset: EnumProperty(
        name="Preset",
        description="Which models to use",
        items=[
            (
                "auto",
                "Automatic",
                "Photo for panoramas; otherwise the best openly licensed preset that fits the card",
            ),
            *((name, name.title(), preset.summary) for name, preset in PRESETS.items()),
        ],
    )
    loras: CollectionProperty(type=LoraItem, name="LoRAs", description="Styles added to the panorama model")
    loras_index: IntProperty(name="LoRA", description="The chosen row")
    world: PointerProperty(
        type=bpy.types.Collection,
        name="World",
        description="The world to work on",
        poll=lambda _, candidate: is_world(candidate),
    )
    point_budget: FloatProperty(
        name="Million Points",
        description="About how many the viewport draws, most of them near and in sight. Renders use all",
        default=display.DEFAULT_BUDGET,
        min=0.01,
        soft_max=20,
        step=50,
        precision=2,
        update=_update_display,
    )
    solid_sky: BoolProperty(
        name="Sky in Solid Shading",
        description="Draw the world's sky behind the points",
        default=True,
        update=_redraw,
    )


Settings.__annotations__ |= {
    field: StringProperty(
        name=name,
        description=f"A Hugging Face id or a path for the model that {job}. Empty uses the preset's",
    )
    for field, (name, job) in MODEL_FIELDS.items()
}


class WorldDisplay(bpy.types.PropertyGroup):
    stop: IntProperty(name="Number", description="Of the sphere or link to work on", min=0, max=MAX_SPHERES)
    on_link: BoolProperty(name="Link", description="The number is that of a link")
    length: length_field("Length", "How long a thing truly is that you can click on", 2.0, (0.01, 1000))
    look: EnumProperty(
        name="Show",
        description="How the viewport colours the points. Renders keep their own colours",
        items=[
            ("COLOUR", "Colour", "The panoramas' colours"),
            (
                "DEPTH",
                "Depth",
                f"Distance from the part's station: yellow at 1 m, dark at {display.FARTHEST:.0f} m",
            ),
            ("MASK", "Mask", "Foreground objects white, everything else black"),
        ],
        update=_update_display,
    )
    layers: BoolVectorProperty(
        name="Layer",
        description="Show this layer in the viewport",
        size=3,
        default=(True,) * 3,
        update=_update_display,
    )


CLASSES = (PanoramaItem, StopItem, LoraItem, Settings, WorldDisplay)
