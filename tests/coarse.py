"""Grids to match a thumbnail. As shipped, many have one size however narrow the panorama is.

They are for tests of what is stored, kept and exported, and not for those of how a world looks.
"""

import sys

import numpy as np
from sphericaldreamer.core.fusion.landscape import options as landscape
from sphericaldreamer.core.fusion.landscape import relief
from sphericaldreamer.core.geometry import healing, patch_fill
from sphericaldreamer.core.inputs import blanks
from sphericaldreamer.core.panorama import backdrop, depth_options, foreground, objects, rough, water
from sphericaldreamer.core.panorama.light import options as light
from sphericaldreamer.core.panorama.priors import options as priors
from sphericaldreamer.core.pipeline import panoramas
from sphericaldreamer.core.route import sight

GRIDS = (
    (backdrop.OPTIONS, {"width": 256}),
    (blanks.OPTIONS, {"search_width": 256}),
    (depth_options.OPTIONS, {"sample_width": 80}),
    (foreground.OPTIONS, {"work_width": 512, "crop_rows": (20, 244)}),
    (healing.OPTIONS, {"turns": 12, "cells": 300}),
    (landscape.GROUND_OPTIONS, {"table": 32}),
    (landscape.PLANT_OPTIONS, {"width": 256}),
    (landscape.RELIEF_OPTIONS, {"width": 256}),
    (landscape.THICKET_OPTIONS, {"width": 256}),
    (light.OPTIONS, {"width": 256, "glare_width": 256}),
    (objects.OPTIONS, {"shape_width": 256}),
    (patch_fill.OPTIONS, {"search_width": 128, "seam_width": 256}),
    (priors.OPTIONS, {"width": 256}),
    (sight.OPTIONS, {"samples": 3}),
    (water.OPTIONS, {"width": 256}),
    (rough, {"WIDTH": 256}),
    (panoramas, {"CANVAS_WIDTH": 256}),
)


def coarsen(set_item):
    """`set_item` is the operator, or a monkeypatch's. Options change in place, since modules share them."""
    for options, values in GRIDS:
        for name, value in values.items():
            assert name in vars(options), name
            set_item(vars(options), name, value)
    # These follow from options when their modules are imported.
    set_item(vars(foreground), "_ROWS", slice(*foreground.OPTIONS.crop_rows))
    radii = np.geomspace(*relief.OPTIONS.radii, relief.OPTIONS.width // 2, dtype=np.float32)[:, None]
    for name, module in list(sys.modules.items()):
        if name.startswith(relief.__package__) and "RADII" in vars(module):
            set_item(vars(module), "RADII", radii)
