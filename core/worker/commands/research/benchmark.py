"""Measure the pipeline against procedural scenes whose depth and views are known."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ....errors import UserError
from ....evaluation.figures import Figures, table
from ....evaluation.image_quality import brisque_model
from ....protocols import Reporter
from ....research.benchmarks.bench import Bench
from ....research.benchmarks.suite import BENCHMARKS, run_benchmark, run_capture
from ....research.training.dataset import FIRST_SEED
from ....research.truth import SCENES
from ....spec import LAYOUTS, PANORAMA_WIDTHS, ModelChoice
from ....viewing.rendering import PointRenderer
from ...blender import BlenderChild
from ...model_options import add_model_arguments, model_choice, open_models

ON_ONE_SCENE = ("size", "scale")
ON_THIS_COMPUTER = ("networks", "scale")
SKIPPABLE = ("scenes", "length")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=tuple(BENCHMARKS))
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    parser.add_argument(
        "--scene",
        choices=SCENES,
        action="append",
        help="may be repeated (default: all; size, scale: terrain)",
    )
    parser.add_argument("--quality", choices=tuple(PANORAMA_WIDTHS), default="standard")
    parser.add_argument("--layout", choices=LAYOUTS, default="auto")
    parser.add_argument("--seed", type=int, default=0, help="of the scenes")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep scenes and worlds here, to reuse them")
    capture = parser.add_argument_group("for capture; each may be repeated")
    folders = {"type": Path, "action": "append", "default": [], "metavar": "FOLDER"}
    capture.add_argument("--walk", **folders, help="photographs of one place, to leave out in turn")
    capture.add_argument("--set", **folders, help="photographs of different places, which must not be linked")
    capture.add_argument("--refine", action="store_true", help="also refine each world of a --walk")
    capture.add_argument("--skip", choices=SKIPPABLE, action="append", default=[], help="leave that part out")
    add_model_arguments(parser)


def _table(rows: list[Figures]) -> str:
    return table(list(rows[0]), [list(row.values()) for row in rows])


def _describe(result: Figures) -> str:
    groups = result["scenes"] | ({"mean": result["mean"]} if len(result["scenes"]) > 1 else {})
    real = [*result.get("walks", {}).items(), *result.get("sets", {}).items()]
    rows = [
        {"scene": scene, "setting": setting, **figures}
        for scene, settings in [*groups.items(), *real, ("long walk", result.get("length", {}))]
        for setting, figures in settings.items()
    ]
    kinds = dict.fromkeys(map(tuple, rows))
    text = "\n\n".join(_table([row for row in rows if tuple(row) == kind]) for kind in kinds)
    if "speedup" in result:
        speeds = _table([{"setting": setting, **figures} for setting, figures in result["speed"].items()])
        text += f"\n\n{speeds}\n\nSpeed-up: {result['speedup']:.1f}×"
    return text


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not 0 <= arguments.seed < FIRST_SEED:
        raise UserError(
            f"The seed is {arguments.seed}.",
            f"Give a value from 0 to {FIRST_SEED - 1}; higher ones train the restorer.",
        )
    name, skipped = arguments.name, arguments.skip
    if name != "capture" and (arguments.walk or arguments.set or skipped or arguments.refine):
        raise UserError(
            "--walk, --set, --skip and --refine belong to `benchmark capture`.", "Leave them out."
        )
    if arguments.cluster and name in ON_THIS_COMPUTER:
        raise UserError(f"`benchmark {name}` measures this computer's own networks.", "Leave --cluster out.")
    if name in ("ablation", "size", "views"):
        brisque_model()  # If it is missing, and scikit-image with it, say so before the long work.
    asked = arguments.scene or (SCENES[:1] if name in ON_ONE_SCENE else SCENES)
    scenes = [] if "scenes" in skipped else list(dict.fromkeys(asked))
    choice = model_choice(arguments, ModelChoice())
    models = open_models(choice, reporter, False, arguments)
    settings = {key: getattr(arguments, key) for key in ("quality", "layout", "seed", "model_cache")}
    renderer = PointRenderer()
    with BlenderChild(arguments.blender) as blender:
        folder = (arguments.work or blender.scratch / "work").resolve()
        bench = Bench(folder, models, renderer, blender, reporter, scenes, choice, **settings)
        if name == "capture":
            result = run_capture(
                bench, arguments.walk, arguments.set, "length" not in skipped, arguments.refine
            )
        else:
            result = run_benchmark(name, bench)
    print(json.dumps(result) if arguments.json else _describe(result))
