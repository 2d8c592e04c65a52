import runpy
import shutil
import time
from pathlib import Path

Story = runpy.run_path(str(Path(__file__).parents[2] / "tools/story.py"))["Story"]


def test_every_change_is_found_in_the_export_and_in_the_moved_project(
    addon, generated, in_background, tmp_path
):
    (folder,) = (generated / "worlds").iterdir()
    world = shutil.copytree(folder, tmp_path / "project/world")
    package = addon.jobs.__name__.partition(".sphericaldreamer_addon")[0]
    story = Story(package, world, Path(addon.meadows[2]), (2, 0), lambda _: iter(()))
    for chapter in story.chapters():
        for load in chapter():
            load() if load else time.sleep(0.02)
    assert story.project != world.parent
