"""Train a restorer on the pairs that `dataset` made. Run again, it resumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...errors import UserError
from ...evaluation.benchmarks.restore import frame_scores
from ...protocols import Reporter
from ...refine.plain_restorers import Classical, ConsistView
from ...spec import MAX_SEED
from ...training.clips import read_pair, stored_pairs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--steps", type=int, default=4000, metavar="N", help="default 4000")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument(
        "--video-diffusion",
        type=Path,
        metavar="DIR",
        help="fine-tune this folder of Stable Video Diffusion, in place of the compact network",
    )


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not (pairs := stored_pairs(arguments.data / "train")):
        raise UserError(
            f"{arguments.data} holds no training pairs.", "Make some with `sphericaldreamer dataset`."
        )
    if arguments.steps < 1 or not 0 <= arguments.seed <= MAX_SEED:
        raise UserError(
            f"The steps are {arguments.steps} and the seed is {arguments.seed}.",
            f"Give at least one step, and a seed from 0 to {MAX_SEED}.",
        )
    from ...models.restorer.loading import open_restorer
    from ...models.restorer.training import Run, train

    if arguments.video_diffusion:
        from ...models.restorer.video import VideoObjective

        objective = VideoObjective(arguments.video_diffusion)
    else:
        from ...models.restorer.objective import CompactObjective

        objective = CompactObjective(arguments.seed)
    trained = train(objective, Run(pairs, arguments.out, arguments.steps, arguments.seed), reporter)
    if trained is None:
        return
    if held_out := stored_pairs(arguments.data / "validation"):
        for name, restorer in (("classical", Classical()), ("trained", ConsistView(open_restorer(trained)))):
            scores = frame_scores(restorer, map(read_pair, held_out))
            figures = ", ".join(f"{figure} {value:.2f}" for figure, value in scores.items())
            reporter.emit("note", message=f"Validation, {name}: {figures}")
    reporter.emit("note", message=f"Use it with: sphericaldreamer refine DIR --restorer {trained}")
