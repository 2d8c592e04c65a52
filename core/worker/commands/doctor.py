"""Report hardware, versions and cached models, here or on a cluster. With --preset, try that preset out."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...cluster.machine import preset_for_prompts, survey
from ...errors import first_few
from ...models.presets import PRESETS
from ...protocols import Reporter
from ...spec import ModelChoice
from ..model_options import add_model_arguments, model_choice, open_models


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the trial's pictures in this folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace, reporter: Reporter) -> None:
    choice, is_here = model_choice(arguments, ModelChoice()), arguments.cluster is None
    report = survey(arguments.model_cache) if is_here else _cluster_survey(arguments, reporter)
    if not arguments.json:
        _show((_survey_lines if is_here else _cluster_lines)(report), arguments, reporter)
    if arguments.preset or choice != ModelChoice():
        from ..trial import try_preset

        preset = PRESETS[report["preset_for_prompts"] if choice.preset == "auto" else choice.preset]
        models = open_models(replace(choice, preset=preset.name), reporter, True, arguments)
        report["trial"] = try_preset(models, preset, reporter, arguments.out)
        if not arguments.json:
            _show(_trial_lines(report["trial"]), arguments, reporter)
    if arguments.json:
        print(json.dumps(report))


def _show(lines: list[str], arguments: Namespace, reporter: Reporter) -> None:
    if arguments.events:
        reporter.emit("note", message="\n".join(lines))
    else:
        print("\n".join(lines), flush=True)


def _cluster_survey(arguments: Namespace, reporter: Reporter) -> dict[str, Any]:
    models: Any = open_models(ModelChoice(), reporter, True, arguments)
    try:
        return {"workers": models.surveys, "preset_for_prompts": preset_for_prompts(models.surveys.values())}
    finally:
        models.release()


def _graphics(card: dict[str, Any]) -> str:
    return card["name"] + (f", {card['memory_gb']} GB" if card["memory_gb"] else "")


def _cluster_lines(report: dict[str, Any]) -> list[str]:
    """Blender's panel shows them too."""
    workers = report["workers"]
    lines = [f"Worker {name}: {_graphics(each['card'])}" for name, each in workers.items()]
    for name, preset in PRESETS.items():
        own = {worker: each["presets"][name] for worker, each in workers.items()}
        if unfit := [worker for worker, each in own.items() if not each["card_will_do"]]:
            verdict = f"cannot run on {first_few(unfit)}"
        else:
            is_cached = all(model["cached"] for each in own.values() for model in each["models"].values())
            verdict = "can run" + ", and is the default for prompts" * (name == report["preset_for_prompts"])
            verdict += f"; a worker downloads up to {preset.download_gb:g} GB first" * (not is_cached)
        lines.append(f"Preset {name}: {verdict}")
    return lines


def _survey_lines(report: dict[str, Any]) -> list[str]:
    versions = report["versions"]
    lines = [
        f"System:   {report['system']}, {report['cores']} cores, {report['memory_gb']} GB",
        f"Graphics: {_graphics(report['card'])}",
        "Packages: " + ", ".join(f"{name} {version or 'missing'}" for name, version in versions.items()),
        f"Cache:    {report['cache']['folder']}, {report['cache']['free_gb']} GB free",
        f"Hub:      {'logged in' if report['logged_in'] else 'not logged in; only gated models need it'}",
    ]
    for name, preset in report["presets"].items():
        verdict = "cannot run here" if not preset["card_will_do"] else "can run here"
        if preset["card_will_do"] and name == report["preset_for_prompts"]:
            verdict += ", and is the default for prompts"
        lines += ["", f"Preset {name}: {verdict}", "  " + ". ".join(preset["facts"])]
        lines += [
            f"  {'cached' if each['cached'] else 'absent'}  {repo} ({each['size_gb']} GB, {each['licence']})"
            for repo, each in preset["models"].items()
        ]
    return lines


def _trial_lines(trial: dict[str, Any]) -> list[str]:
    lines = ["", f"Trial of preset {trial['preset']}. Times include loading; a seam error near 1 is good"]
    for name, step in trial["steps"].items():
        seam = f", seam error {step['seam_error']:.2f}" if "seam_error" in step else ""
        lines.append(f"  {name}: {step['seconds']:.1f} s{seam}")
    if trial["peak_memory_gb"] is None:  # It ran on a cluster.
        return lines
    on_card = "" if trial["peak_card_gb"] is None else f", {trial['peak_card_gb']:.1f} GB on the card"
    return [*lines, f"  peak memory: {trial['peak_memory_gb']:.1f} GB{on_card}"]
