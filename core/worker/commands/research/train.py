"""Train a restorer on the pairs that `dataset` made, or the sky's or the rig's head on panoramas."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import cast

from ....errors import UserError
from ....models.catalog import open_models
from ....models.references import remember
from ....protocols import Reporter
from ....refine.restorers import Classical, ConsistView
from ....research.benchmarks.restore import frame_scores
from ....research.training.clips import read_pair, stored_pairs
from ....research.training.panoramas import labelled, read_photographs, rendered_scenes
from ....research.training.rigs import rig_examples
from ....research.training.skies import sky_examples
from ....research.truth import SCENES
from ....spec import MAX_SEED, ModelChoice
from ...blender import BlenderChild

STEPS = {"restorer": 2000, "sky": 1400, "rig": 600}
PICTURES = {"sky": 78, "rig": 240}
MOST_PICTURES = 2000  # Each holds 4 MB of memory.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    defaults = ", ".join(f"{count} for the {name}" for name, count in STEPS.items())
    parser.add_argument("--steps", type=int, metavar="N", help=f"default {defaults}")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--head", choices=("sky", "rig"), help="train this head on a folder of panoramas")
    kind.add_argument(
        "--video-diffusion", type=Path, metavar="DIR", help="fine-tune this folder of Stable Video Diffusion"
    )
    parser.add_argument("--pictures", type=int, metavar="N", help="how many to compose for a head")
    parser.add_argument(
        "--scenes", type=int, default=len(SCENES), metavar="N", help="how many to render for a head"
    )
    parser.add_argument("--sky-model", metavar="MODEL", help="whose other head is kept")


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not (arguments.head or arguments.video_diffusion):
        raise UserError(
            "There is nothing to train: the small restorer is gone, and `refine` needs no weights.",
            "Give --video-diffusion DIR for a restorer, or --head for the sky finder.",
        )
    if arguments.steps is None:
        arguments.steps = STEPS[arguments.head or "restorer"]
    if arguments.steps < 1 or not 0 <= arguments.seed <= MAX_SEED:
        raise UserError(
            f"The steps are {arguments.steps} and the seed is {arguments.seed}.",
            f"Give at least one step, and a seed from 0 to {MAX_SEED}.",
        )
    (_train_head if arguments.head else _train_restorer)(arguments, reporter)


def _train_head(arguments: Namespace, reporter: Reporter) -> None:
    name, out = arguments.head, arguments.out
    count = PICTURES[name] if arguments.pictures is None else arguments.pictures
    if not (1 <= count <= MOST_PICTURES and 0 <= arguments.scenes <= MOST_PICTURES):
        raise UserError(
            f"The pictures are {count} and the scenes are {arguments.scenes}.",
            f"Give 1 to {MOST_PICTURES} pictures, and 0 to {MOST_PICTURES} scenes.",
        )
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty.", "Give a new folder.")
    photographs = read_photographs(arguments.data)
    from ....models.sky import SkyNetwork, band_of

    choice = ModelChoice(overrides={"sky": remember(arguments.sky_model)} if arguments.sky_model else {})
    network = cast(SkyNetwork, open_models(choice, reporter, generative=False).sky)
    out.mkdir(parents=True, exist_ok=True)
    reporter.progress("Making pictures", 0)
    with BlenderChild(arguments.blender) as blender:
        scenes = rendered_scenes(blender, arguments.scenes)
    if name == "sky":
        sources = [labelled(colour, label, network) for colour, label in photographs] + scenes
        composed = sky_examples(sources, count, arguments.seed)
        examples = ((band_of(colour), band_of(label)) for colour, label in composed)
    else:
        examples = rig_examples([colour for colour, _ in (*photographs, *scenes)], count, arguments.seed)
    network.fit(name, examples, arguments.steps, arguments.seed, partial(reporter.progress, "Training"))
    network.save(out)
    reporter.emit("note", message=f"Use it with: sphericaldreamer generate --sky-model {out}")


def _train_restorer(arguments: Namespace, reporter: Reporter) -> None:
    if not (pairs := stored_pairs(arguments.data / "train")):
        raise UserError(
            f"{arguments.data} holds no training pairs.", "Make some with `sphericaldreamer dataset`."
        )
    from ....models.restorer.training import train
    from ....models.restorer.video import VideoRestorer

    trained = train(
        arguments.video_diffusion, pairs, arguments.out, arguments.steps, arguments.seed, reporter
    )
    if trained is None:
        return
    if held_out := stored_pairs(arguments.data / "validation"):
        for name, restorer in (("classical", Classical()), ("trained", ConsistView(VideoRestorer(trained)))):
            scores = frame_scores(restorer, map(read_pair, held_out))
            figures = ", ".join(f"{figure} {value:.2f}" for figure, value in scores.items())
            reporter.emit("note", message=f"Validation, {name}: {figures}")
    reporter.emit("note", message=f"Use it with: sphericaldreamer refine DIR --restorer {trained}")
