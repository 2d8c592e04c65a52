"""Fit the linear head that tells a panorama from the same upside down, and score others with it.

    python tools/fit_upright.py --fit FILE... [--score FILE...] [--out core/models/upright.safetensors]

All files are upright panoramas, so no labels are needed. docs/models.md names those of the shipped head.
"""

# The package gets its name when installed.
# pyright: reportMissingImports=false

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import cast

import numpy as np
from safetensors.numpy import save_file
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.poses.tilting import tilted
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.models.sky import UPRIGHT_HEAD, WIDTH, SkyNetwork
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.types import Array
from sphericaldreamer.core.worker.events import Silent

VARIANTS = 3  # Of each panorama: turned, a little tilted, and every other one mirrored.
TILT = 5.0  # Degrees, as a standard deviation.
RIDGE = 10.0  # On the squared weights.


def variants(colour: Array, rng: np.random.Generator) -> list[Array]:
    turns = (
        Rotation.from_euler("zyx", [rng.uniform(0, 360), *rng.normal(0, TILT, 2)], True)
        for _ in range(VARIANTS)
    )
    return [colour, *(tilted(colour[:, :: (-1) ** k].copy(), turn) for k, turn in enumerate(turns))]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--fit", type=Path, nargs="+", required=True, metavar="FILE")
    parser.add_argument("--score", type=Path, nargs="+", default=(), metavar="FILE")
    parser.add_argument("--out", type=Path, default=UPRIGHT_HEAD, metavar="FILE")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    network = cast(SkyNetwork, open_models(ModelChoice(), Silent(), generative=False).sky)
    pictures = (
        view for path in arguments.fit for view in variants(read_panorama(path, WIDTH, "equirect")[0], rng)
    )
    rows = np.array(list(map(network.upright_features, pictures)), float)
    head = rows.T @ np.linalg.solve(rows @ rows.T + RIDGE * np.eye(len(rows)), np.ones(len(rows)))
    save_file({"head": head.astype(np.float32)}, arguments.out)
    for path in arguments.score:
        score = network.upright_features(read_panorama(path, WIDTH, "equirect")[0]) @ head
        print(json.dumps({"panorama": path.name, "uprightness": round(float(score), 2)}))


if __name__ == "__main__":
    main()
