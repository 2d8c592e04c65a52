"""Fit the linear head that finds water, and print how it does on panoramas that it was not fitted on.

    python tools/fit_water.py FOLDER [--out core/models/water.safetensors]

The folder holds the panoramas named below, at any depth; docs/models.md credits them. Their outlines are
model-labelled, in pixels of a panorama 1008 wide.
"""

# The package gets its name when installed.
# pyright: reportMissingImports=false

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from safetensors.numpy import save_file
from scipy import optimize, special
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.inputs.photographs import read_panorama
from sphericaldreamer.core.models.catalog import open_models
from sphericaldreamer.core.models.sky import PATCH, WATER_HEAD, WATER_ROWS, WIDTH, SkyNetwork
from sphericaldreamer.core.panorama.water import find_water
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.types import Array
from sphericaldreamer.core.worker.events import Silent

# x y x y … round each body of water.
FITTED = {
    "chinese_garden": [
        "0 296 55 292 62 390 0 390",
        "130 290 270 284 298 312 262 352 205 386 128 380",
        "895 292 1008 280 1008 392 940 384 884 358",
    ],
    "san_giuseppe_bridge": [
        "825 262 878 310 960 338 985 366 930 394 830 410 728 392 762 356 804 326 800 290"
    ],
    "bathers": ["290 255 715 255 690 268 600 286 510 294 420 284 330 268"],
    "mountain_3": [
        "0 252 60 258 150 278 380 281 590 276 622 288 560 322 500 372 420 378 360 336 "
        "250 360 150 336 40 304 0 290",
        "962 264 1008 252 1008 288",
    ],
    "crystal_falls": ["545 322 620 298 690 282 760 284 740 322 640 348 560 346"],
}
DRY = (
    "autumn_ground blaubeuren_church_square cambridge georgentor leadenhall_market misty_pines old_hall "
    "pillars rathaus stone_alley ice_river old_town_square"
)
HELD_OUT = {
    "pier": [
        "2 255 500 254 445 320 380 366 300 386 220 390 140 372 60 322",
        "500 254 1000 255 940 312 870 352 780 373 700 372 630 350 560 308",
    ],
    "beach": [
        "120 262 500 254 620 254 618 316 560 328 530 348 450 320 440 296 400 290 340 290 230 278 120 272"
    ],
}
HELD_OUT_DRY = (
    "bloomberg cerro_toco_0 dusk_hilltop from_tree lascar mountain_1 mountain_2 museum_hall palermo_sidewalk "
    "palermo_square quattro_canti river_walk_1 roofless_ruins small_cave snowy_park st_fagans_interior "
    "sunset_forest the_lost_city tocopilla urban_alley_01 volcanic_scrub wooden_lounge"
)
DECAY = 0.03  # On the squared weights. Five waters are few, so it must not learn their particulars.


def label_of(outlines: list[str]) -> Array:
    mask = np.zeros((WIDTH // 2, WIDTH), np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [np.array(outline.split(), np.int32).reshape(-1, 2)], (1,))
    return mask > 0


def fitted(features: Array, shares: Array, weights: Array) -> Array:
    """Logistic regression on (N, C) features. The last of the C + 1 values is the bias."""

    def loss(head: Array) -> tuple[float, Array]:
        logits = features @ head[:-1].astype(np.float32) + head[-1]
        slopes = weights * (special.expit(logits) - shares)
        value = weights @ (np.logaddexp(0, logits) - shares * logits) + DECAY * head[:-1] @ head[:-1] / 2
        return value, np.append(slopes.astype(np.float32) @ features + DECAY * head[:-1], slopes.sum())

    return optimize.minimize(loss, np.zeros(features.shape[1] + 1), jac=True, method="L-BFGS-B").x


def examples(features: dict[str, Array], labels: dict[str, Array]) -> tuple[Array, Array, Array]:
    """Each water counts the same, however large, and all of them half as much as the dry patches."""
    shares, weights = [], []
    for name, grid in features.items():
        share = labels[name][WATER_ROWS].reshape(len(grid), PATCH, -1, PATCH).mean(axis=(1, 3))
        shares.append(share.ravel())
        weights.append(
            (
                share / max(share.sum(), 1) / len(FITTED) / 3
                + (1 - share) / share.size / len(features) * 2 / 3
            ).ravel()
        )
    rows = np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in features.values()])
    return rows, np.concatenate(shares), np.concatenate(weights)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--out", type=Path, default=WATER_HEAD, metavar="FILE")
    arguments = parser.parse_args()
    network = cast(SkyNetwork, open_models(ModelChoice(), Silent(), generative=False).sky)

    def picture(name: str) -> Array:
        return read_panorama(next(arguments.folder.rglob(f"{name}.jpg")), WIDTH)[0]

    labels = {name: label_of(FITTED.get(name, [])) for name in (*FITTED, *DRY.split())}
    head = fitted(*examples({name: network.water_features(picture(name)) for name in labels}, labels))
    save_file({"head": head.astype(np.float32)}, arguments.out)
    for name in (*HELD_OUT, *HELD_OUT_DRY.split()):
        colour, label = picture(name), label_of(HELD_OUT.get(name, []))
        found = wrapped.resize(find_water(colour, network.water_likelihood(colour, arguments.out)), WIDTH)
        overlap = round((found & label).sum() / (found | label).sum(), 2) if label.any() else None
        print(json.dumps({"panorama": name, "iou": overlap, "marked_percent": round(100 * found.mean(), 2)}))


if __name__ == "__main__":
    main()
