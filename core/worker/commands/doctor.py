"""Report hardware, versions and cached models. With --preset, try that preset out."""

import json
import os
import platform
import shutil
from argparse import ArgumentParser, Namespace
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from ...protocols import Reporter
from ...spec import ModelChoice
from ..model_options import add_model_arguments, model_choice

PACKAGES = (
    "sphericaldreamer bpy numpy torch transformers diffusers peft accelerate bitsandbytes onnxruntime "
    "huggingface-hub OpenImageIO pycolmap av DracoPy shapely gsply"
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the trial's pictures in this folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace, reporter: Reporter) -> None:
    report = _survey(arguments.model_cache)
    choice = model_choice(arguments, ModelChoice())
    if not arguments.json:
        _show(_survey_lines(report), arguments, reporter)
    if arguments.preset or choice != ModelChoice():
        from ..trial import try_preset

        report["trial"] = try_preset(choice, reporter, arguments.model_cache, arguments.out)
        if not arguments.json:
            _show(_trial_lines(report["trial"]), arguments, reporter)
    if arguments.json:
        print(json.dumps(report))


def _show(lines: list[str], arguments: Namespace, reporter: Reporter) -> None:
    if arguments.events:
        reporter.emit("note", message="\n".join(lines))
    else:
        print("\n".join(lines), flush=True)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _survey(cache_folder: Path | None) -> dict[str, Any]:
    """Nothing here uses the network."""
    from huggingface_hub import get_token

    from ...models.device import find_card, main_memory_gb
    from ...models.hub import ModelCache
    from ...models.presets import PRESETS, automatic_preset

    card, cache = find_card(), ModelCache(cache_folder)
    folder = cache.folder.absolute()
    drive = next(place for place in (folder, *folder.parents, Path.cwd()) if place.exists())
    return {
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        "card": {"kind": card.kind, "name": card.name, "memory_gb": round(card.memory_gb, 1)},
        "versions": {package: _version(package) for package in PACKAGES.split()},
        "cache": {"folder": str(folder), "free_gb": round(shutil.disk_usage(drive).free / 1e9, 1)},
        "logged_in": get_token() is not None,
        "preset_for_prompts": automatic_preset(True, card.memory_gb, card.quantises).name,
        "presets": {
            name: {
                "facts": preset.facts(),
                "card_will_do": preset.runs_on(card.memory_gb, card.kind, main_memory_gb()),
                "models": {
                    checkpoint.repo: {
                        "size_gb": checkpoint.size_gb,
                        "licence": checkpoint.licence,
                        "cached": cache.find(role, checkpoint) is not None,
                    }
                    for role, checkpoint in preset.checkpoints.items()
                },
            }
            for name, preset in PRESETS.items()
        },
    }


def _survey_lines(report: dict[str, Any]) -> list[str]:
    card, versions = report["card"], report["versions"]
    lines = [
        f"System:   {report['system']}, {report['cores']} cores, {report['memory_gb']} GB",
        f"Graphics: {card['name']}" + (f", {card['memory_gb']} GB" if card["memory_gb"] else ""),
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
    on_card = "" if trial["peak_card_gb"] is None else f", {trial['peak_card_gb']:.1f} GB on the card"
    return [*lines, f"  peak memory: {trial['peak_memory_gb']:.1f} GB{on_card}"]
