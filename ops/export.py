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

_SUFFIXES = (".glb", ".ply", ".mp4")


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
    """Write the world, where it stands, as a mesh for game engines, as points or as Gaussian splats"""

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
    sky: BoolProperty(
        name="Sky",
        description="Include the first stop's sky, also as a picture beside the file",
        default=True,
    )
    all_skies: BoolProperty(
        name="All Skies", description="Write every stop's sky as a picture beside the file"
    )
    collider: BoolProperty(name="Collider", description="Include an unseen ground to walk on", default=True)
    camera: BoolProperty(
        name="Camera", description="Include a camera that travels along the path", default=True
    )

    def suffix(self) -> str:
        return Path(self.kind).suffix

    def draw(self, _: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in (
            "kind",
            "selected",
            "budget",
            *(("lit", "sky", "all_skies", "collider", "camera") if self.kind == "mesh.glb" else ()),
        ):
            self.layout.prop(self, name)

    def run(self, context: Any) -> None:
        options = ["--as", Path(self.kind).stem, *(["--budget", str(self.budget)] if self.budget else [])]
        options += (
            ["--lit"] * self.lit
            + ["--all-skies"] * (self.all_skies and self.sky)
            + [f"--no-{name}" for name in ("sky", "collider", "camera") if not getattr(self, name)]
        )
        jobs.start(
            exports.export_job(context, active_world(context.scene), self.path(), options, self.selected)
        )


def draw_menu_entry(menu: Any, _: Any) -> None:
    menu.layout.operator(Export.bl_idname, text="SphericalDreamer World (.glb, .ply)")


CLASSES = (Export,)
