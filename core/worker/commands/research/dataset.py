"""Make pairs of degraded and clean clips, on which `train` trains a restorer. Run again, it resumes."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ....errors import UserError
from ....inputs.photographs import check_panorama
from ....protocols import Reporter
from ....research.training.clips import stored_pairs
from ....research.training.dataset import make_scene_pairs, make_warped_pairs, planned_scenes
from ....research.truth import SCENES
from ....spec import ModelChoice
from ....viewing.rendering import PointRenderer
from ...blender import BlenderChild
from ...model_options import add_model_arguments, model_choice, open_models

MAX_SCENES = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--scenes", type=int, default=7, metavar="N", help="procedural scenes (default 7)")
    parser.add_argument(
        "--panorama", type=Path, nargs="+", action="extend", default=[], metavar="FILE", help="to warp"
    )
    add_model_arguments(parser)


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not 0 <= arguments.scenes <= MAX_SCENES:
        raise UserError(f"The number of scenes is {arguments.scenes}.", f"Give 0 to {MAX_SCENES}.")
    for path in arguments.panorama:
        check_panorama(path, "auto", 0)
    folder = arguments.out.resolve()
    models = open_models(model_choice(arguments, ModelChoice()), reporter, False, arguments)
    models.fetch(["depth", "sky"])
    renderer = PointRenderer()
    with BlenderChild(arguments.blender) as blender:
        tasks = [(path.name, partial(make_warped_pairs, folder, path, models)) for path in arguments.panorama]
        tasks += [
            (scene.title, partial(make_scene_pairs, folder, scene, blender, renderer, models))
            for scene in planned_scenes(SCENES, arguments.scenes)
        ]
        for done, (title, task) in enumerate(tasks):
            reporter.progress(title, done / len(tasks))
            task()
    models.release()
    reporter.progress("Made", 1)
    train, held_out = (len(stored_pairs(folder / split)) for split in ("train", "validation"))
    reporter.emit("note", message=f"{folder} holds {train} pairs for training and {held_out} for validation.")
