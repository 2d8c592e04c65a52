"""Measure a world, and draw contact sheets and a map."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...errors import UserError
from ...evaluation.figures import Figures, figure, table
from ...evaluation.poses import POSES, TRAJECTORIES
from ...evaluation.realism import Describer
from ...evaluation.report import REPORT, evaluate_world
from ...protocols import Embedder, Models, Reporter
from ...spec import ModelChoice
from ...storage.atomic import write_json
from ...storage.changes.snapshots import read_finished
from ...storage.world import EVALUATION, World, check_output, inside
from ...viewing.rendering import PointRenderer
from ..model_options import add_cluster_argument, open_models

DEFAULT_CLIP = "openai/clip-vit-base-patch32"
MAX_POSES = 200
QUICK_NOTE = "--quick leaves out the trajectories, CLIP, ground coverage, colour change and realism."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the pictures (default: DIR/evaluation)")
    parser.add_argument(
        "--poses", type=int, default=POSES, metavar="N", help="in each trajectory (default 20)"
    )
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument(
        "--quick", action="store_true", help="only the places and the walk, with their sheets"
    )
    extent.add_argument(
        "--clip",
        metavar="MODEL",
        help=f"a CLIP folder, or a hub id to download (default: {DEFAULT_CLIP}, if it is already here)",
    )
    add_cluster_argument(parser)


def _open_clip(asked: str | None, models: Models) -> tuple[Embedder | None, str]:
    """Return the model if it loads, and a sentence on which it is or why there is none."""
    name = asked or DEFAULT_CLIP
    try:
        return models.embedder(name, download=bool(asked)), f"CLIP is measured with {Path(name).name}."
    except UserError as error:
        return None, f"CLIP is not measured. {error}"


def _open_describer(models: Models) -> Describer | None:
    """Give the default sky model's backbone, unless it would have to be downloaded."""
    return (lambda picture: models.sky.patch_features(picture)) if models.installed("sky") else None


def _describe(report: Figures, quick: bool) -> str:
    digits = {"own_horizon": 2, "own_ground": 2, "psnr": 1, "full_psnr": 1, "ground_colour": 1}
    stations = [
        [index, *(figure(station[name], count) for name, count in digits.items())]
        for index, station in enumerate(report["stations"])
    ]
    titles = {"solid": "Solid share", "holes": "Holes below the skyline"}
    places = [
        [title, *map(report[name].get, ("on_path", "aside", "worst"))] for name, title in titles.items()
    ]
    tables = [
        table(
            ["Station", "Own horizon", "Own ground", "PSNR (dB)", "At full size", "Ground colour (Delta E)"],
            stations,
        ),
        table(["Away from the stations", "On the path", "Aside", "Worst"], places),
    ]
    ground, colour, clip = report["ground"], report["colour_change"], report["clip"]
    rest = [
        ["Share of the path with no ground", ground["missing"]],
        ["Ground below the eye line, least (m)", figure(ground["below_eye_min"], 2)],
        ["Ground below the eye line, most (m)", figure(ground["below_eye_max"], 2)],
        ["Largest step in 0.25 m (m)", figure(ground["largest_step"], 3)],
        ["Clearance (m)", figure(report["clearance"]["least"], 2)],
        ["Risen 3 m, the skyline moves (degrees)", figure(report["risen"]["skyline_shift"], 1)],
        ["Risen 3 m, land from 3 to 15 degrees down", report["risen"]["land"]],
    ]
    if not quick:
        views = [
            [name, report[name]["coverage"], figure(report[name]["brisque"], 1)] for name in TRAJECTORIES
        ]
        tables.append(table(["Trajectory", "Coverage", "BRISQUE"], views))
        rest += [
            ["Unlikeness between the stops", figure(report["unlikeness"], 3)],
            ["Land enlarged over three times", report["enlarged"]],
            *([f"Inside the radius: {name}", value] for name, value in (report["roaming"] or {}).items()),
            ["Ground coverage, mean", report["ground_coverage"]["mean"]],
            ["Ground coverage, worst pose", report["ground_coverage"]["worst"]],
            ["Colour change across joins (Delta E)", figure(colour["across_joins"], 1)],
            ["Colour change across captured links (Delta E)", figure(colour["across_captured_links"], 1)],
            ["Colour change away from joins (Delta E)", figure(colour["away_from_joins"], 1)],
            ["CLIP-Score", clip["clip_score"]],
            ["C-CLIP", clip["c_clip"]],
            ["CLIP-IQA", clip["clip_iqa"]],
        ]
    return "\n\n".join([*tables, table(["Measure", "Value"], rest), clip["note"]])


def run(arguments: Namespace, reporter: Reporter) -> None:
    if not 2 <= arguments.poses <= MAX_POSES:
        raise UserError(f"--poses is {arguments.poses}.", f"Give 2 to {MAX_POSES}.")
    out, quick = arguments.out or inside(arguments.folder, EVALUATION), arguments.quick
    check_output(out / REPORT)
    models = open_models(ModelChoice(), reporter, False, arguments)

    def report_on(world: World) -> Figures:
        world.require_complete()
        describe = None if quick else _open_describer(models)
        embedder, note = (None, QUICK_NOTE) if quick else _open_clip(arguments.clip, models)
        renderer = PointRenderer()
        report = evaluate_world(world, renderer, reporter, out, embedder, arguments.poses, quick, describe)
        report["clip"]["note"] = note
        return report

    try:
        report = read_finished(arguments.folder, reporter, report_on)
    finally:
        models.release()
    write_json(out / REPORT, report)
    reporter.emit("note", message=f"Wrote the pictures and {REPORT} in {out}")
    print(json.dumps(report) if arguments.json else _describe(report, quick))
