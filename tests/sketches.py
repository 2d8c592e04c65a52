"""Worlds in milliseconds: the real commands and storage, with thumbnails in place of the geometry."""

import itertools
import json
import os
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from fakes import FakeModels
from sphericaldreamer.core.pipeline import build
from sphericaldreamer.core.pipeline.job import Fill
from sphericaldreamer.core.storage.identities import painting_key
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.packed import pack_points
from sphericaldreamer.core.storage.sheets import write_sheets
from sphericaldreamer.core.storage.steps import PAINTED, Part, key_of
from sphericaldreamer.core.storage.world import PANORAMA, POINTS, SKY, join_name, sphere_name
from sphericaldreamer.core.types import Layer, PointCloud, Sheet
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.cli import main

BACKGROUND = "background.png"
_edits = itertools.count()


def noise(*inputs):
    return np.random.default_rng(int(key_of(*inputs), 16)).integers(0, 256, (4, 8, 3), np.uint8)


def _spheres(job):
    return [job.parts[sphere_name(index)] for index in range(len(job.spec.stops))]


def _picture(job, part, stage, name, *inputs):
    job.step(part, stage, key_of(*inputs), lambda: {name: noise(*inputs)})


def _panoramas(job, show_first):
    for stop, part in zip(job.spec.stops, _spheres(job), strict=True):
        if not stop.panorama:
            key = painting_key(part.origin, job.models.identity("panorama"))
            job.step(part, "painting", key, lambda part=part: {PAINTED: noise(part.origin)}, [PAINTED])
        source = part.origin if stop.panorama else part.hash(PAINTED)
        _picture(job, part, "panorama", PANORAMA, source, job.spec.width)


def _lift(job, part, key):
    def store():
        colour = noise(key)
        positions = colour.astype(np.float32)
        radii, layers = np.ones(32, np.float32), np.zeros(32, np.uint8)
        pack_points(
            part.file(POINTS), PointCloud(positions.reshape(-1, 3), colour.reshape(-1, 3), radii, layers)
        )
        sheet = Sheet(f"object-{key[0]}", Layer.GROUND, positions, colour, np.ones((4, 8), bool))
        return dict.fromkeys([POINTS, *write_sheets(job.world, part.name, [sheet])])

    job.step(part, "lift", key, store)
    job.publish(part, part.hash(POINTS)[0])


def _fill(job, part, stage, name, *inputs):
    key, inpainter = key_of(*inputs), job.models.inpainter
    if not part.needs_costly(stage, key, [name]):
        return job.skip(stage)

    def read():
        with job.stage(stage, part.name):
            return noise(*inputs), None

    fill = Fill("", 0, read, partial(part.finish_with, stage, key, name))
    return job.run_fills([fill], inpainter and inpainter.fill_joins)


def _build_spheres(job, ready):
    for index, (stop, part) in enumerate(zip(job.spec.stops, _spheres(job), strict=True)):
        _fill(job, part, "background", BACKGROUND, part.hash(PANORAMA), job.spec.sphere_seed(index))
        clearest = partial(
            part.chosen, "heading", key_of(stop.seed), partial(int, part.hash(PANORAMA)[0][:2], 16)
        )
        job.world.headings.append(clearest() if stop.heading is None else stop.heading)
        is_last = index == len(job.spec.stops) - 1
        _lift(job, part, key_of(part.hash(PANORAMA, BACKGROUND), index, is_last, job.world.headings[index]))
    _picture(job, Part(job.world, "."), "lift", SKY, _spheres(job)[0].hash(PANORAMA))
    ready(job)


def _fuse_pairs(job):
    for index, link in enumerate(job.world.graph.links):
        part, seed = job.parts[join_name(index)], job.spec.join_seed(index)
        pair, headings = ([each[k] for k in link.stops] for each in (_spheres(job), job.world.headings))
        part.take_origin(key_of([sphere.origin for sphere in pair], headings, seed))
        _fill(job, part, "fill", PANORAMA, [sphere.hash(POINTS) for sphere in pair], seed)
        _lift(job, part, key_of(part.hash(PANORAMA), index))


def _assemble(job):
    job.world.complete, job.world.timings = True, job.timings()
    job.world.save()
    job.tell("assembly", "")


def sketch(monkeypatch):
    """From now on, commands make sketches. Returns their models."""
    stages = {"make_panoramas": _panoramas, "build_spheres": _build_spheres, "fuse_pairs": _fuse_pairs}
    for name, stage in (stages | {"assemble": _assemble, "place_photographs": id, "show_rough": id}).items():
        monkeypatch.setattr(build, name, stage)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    models = FakeModels()
    monkeypatch.setattr(building, "open_models", lambda *_: models)
    return models


def run(*words):
    return main(list(map(str, words)))


def done(*words):
    assert run(*words) == 0, words


def refused(capsys, cause, *words):
    capsys.readouterr()
    assert run(*words) == 2
    assert cause in capsys.readouterr().err


def spec_file(path, spec):
    path.write_text(json.dumps(spec if isinstance(spec, dict) else spec.to_json()))
    return path


def edit(path):
    """Save a picture unlike any other over a file. Returns its bytes."""
    write_image(path, noise("edit", next(_edits)))
    return path.read_bytes()


def files(folder, *parts):
    paths = (path for part in parts or ["."] for path in (folder / part).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def places_of(content, folder):
    return [name for name, stored in files(folder).items() if stored == content]


def outcome(folder):
    """All that a user could tell two worlds apart by."""
    world = open_world(folder)
    world.folder, world.timings = None, {}
    hidden = {path.name for path in folder.rglob(".*")}
    return world, files(folder, "spheres", "joins", "sources", "edits"), hidden


@contextmanager
def stopped_at(monkeypatch, moment):
    """Press Ctrl-C before the `moment`-th change to a folder. Yields a list of the changes that were made."""
    changes = []

    def counted(change, *paths, **options):
        if not Path(paths[-1]).name.startswith((".partial", ".lock")):
            changes.append(paths[-1])
            if len(changes) - 1 == moment:
                raise KeyboardInterrupt
        return change(*paths, **options)

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, partial(counted, getattr(os, name)))
        yield changes
