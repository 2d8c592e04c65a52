"""Write a world to a file."""

# pyright: reportInvalidTypeForm=false

from pathlib import Path
from typing import Any

from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..sphericaldreamer_addon.preferences import chosen_path
from ..sphericaldreamer_addon.running import exports, jobs
from ..sphericaldreamer_addon.scene.world_links import active_world, folder_of
from .base import WORKER, Action, has_points, has_world, hidden

_SUFFIXES = (".glb", ".ply", ".spz", ".html", ".mp4")
_SWITCHES = {
    "mesh": ("lit", "compress", "lods", "sky", "all_skies", "collider", "camera"),
    "web": ("sky", "camera"),
    "splats": ("sky",),
    "points": (),
}
_USUALLY_ON = ("sky", "collider", "camera")


class Save(Action):
    """The browser warns of an existing file under its final name, as `check` gives it the right suffix."""

    filepath: hidden(StringProperty, "File", "The file to write", subtype="FILE_PATH")
    check_existing: hidden(BoolProperty, "Check Existing", "Warn before replacing a file", default=True)
    filter_glob: hidden(
        StringProperty, "Filter", "Files to list", default=";".join(f"*{s}" for s in _SUFFIXES)
    )

    def suffix(self) -> str:
        raise NotImplementedError

    def path(self) -> Path:
        path = chosen_path(self.filepath)
        if not self.filepath or path.is_dir():
            raise UserError("The file has no name.", "Type one in the file browser.")
        stem = path.stem if path.suffix.lower() in _SUFFIXES else path.name
        return path.with_name(stem + self.suffix())

    def check(self, _: Any) -> bool:
        typed = self.filepath
        if typed and not chosen_path(typed).is_dir():
            self.filepath = str(self.path())
        return self.filepath != typed

    def invoke(self, context: Any, event: Any) -> set[str]:
        folder = folder_of(active_world(context.scene))
        self.filepath = str(folder.with_name(folder.name + self.suffix()))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class Export(Save):
    """Write the world as it is in the scene: as a mesh for game engines, a web page, splats or points"""

    bl_idname, bl_label = "sphericaldreamer.export", "Export"
    needs = (*WORKER, has_world, has_points)

    kind: EnumProperty(
        name="As",
        description="What the file holds",
        items=[
            ("mesh.glb", "Mesh (.glb)", "Textured meshes, with a sky, a collider and a camera"),
            ("points.glb", "Points (.glb)", "Coloured points"),
            ("points.ply", "Points (.ply)", "Coloured points"),
            ("splats.ply", "Splats (.ply)", "Gaussian splats"),
            ("splats.spz", "Splats (.spz)", "Gaussian splats, compressed"),
            (
                "web.html",
                "Web Page (.html)",
                "One file to send: it opens in a browser, with no server or network",
            ),
        ],
    )
    selected: BoolProperty(
        name="Selected Parts", description="Only the selected spheres and joins", options={"SKIP_SAVE"}
    )
    budget: IntProperty(
        name="Budget",
        description="The most triangles, points or splats in the file. 0 chooses by length",
        min=0,
    )
    lit: BoolProperty(
        name="Lit", description="Materials that take light and shadows, in place of the exact colours"
    )
    compress: BoolProperty(name="Compress", description="Draco geometry and WebP textures")
    lods: BoolProperty(name="Levels of Detail", description="Three for each part")
    sky: BoolProperty(
        name="Sky",
        description="Include the first stop's sky, also as a picture beside the file",
        default=True,
    )
    all_skies: BoolProperty(
        name="All Skies", description="Write every stop's sky as a picture beside the file"
    )
    collider: BoolProperty(
        name="Collider", description="Include unseen colliders, a fence and spawn points", default=True
    )
    camera: BoolProperty(
        name="Camera",
        description="Include the scene's camera if you have animated it, and else the fly-through",
        default=True,
    )

    def suffix(self) -> str:
        return Path(self.kind).suffix

    def draw(self, _: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("kind", "selected", "budget", *self._switches()):
            self.layout.prop(self, name)

    def _switches(self) -> tuple[str, ...]:
        return _SWITCHES[Path(self.kind).stem]

    def run(self, context: Any) -> None:
        options = ["--budget", str(self.budget)] if self.budget else []
        for name in self._switches():
            is_on = getattr(self, name) and (name != "all_skies" or self.sky)
            if is_on != (name in _USUALLY_ON):
                options.append(f"--{'no-' * (not is_on)}{name.replace('_', '-')}")
        collection, kind = active_world(context.scene), Path(self.kind).stem
        jobs.start(exports.ExportJob(context.scene, collection, self.path(), kind, options, self.selected))


def draw_menu_entry(menu: Any, _: Any) -> None:
    menu.layout.operator(Export.bl_idname, text="SphericalDreamer World (.glb, .html, .ply, .spz)")
