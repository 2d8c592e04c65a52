"""The real classes on a cluster of Dask's own making, whose workers are threads of this process."""

import pickle
from argparse import Namespace

import numpy as np
import pytest
from sketches import refused
from sphericaldreamer.core.cluster import link, tasks
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.models.diffusion import caption, diffuser
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.worker.model_options import open_models
from stand_ins import plain_cluster
from tiny_models import Job, waves


@pytest.fixture(scope="module")
def address():
    with plain_cluster(1) as address:
        yield address


@pytest.fixture
def remote(address, listener, monkeypatch):
    monkeypatch.setattr(tasks, "_HOST", tasks._Host())
    opened = []

    def open_preset(name):
        opened.append(open_models(ModelChoice(name), listener, True, Namespace(cluster=address)))
        return opened[-1]

    yield open_preset
    for models in opened:
        models.release()


def facts(models):
    return [(models.identity(r), models.settings(r), models.precision(r)) for r in tasks.ROLES]


def small_answers(models):
    view = np.ascontiguousarray(waves()[:128, :128])
    return [
        models.depth.disparity(view[None], detail=0.25),
        *models.masks.segment(view, np.array([[64, 100]]), 0.25),
        models.sky.patch_features(view[:112, :112]),
    ]


def test_paintings_and_fills_equal_this_computers_and_models_stay_loaded(tiny, remote, monkeypatch):
    def pictures(models):
        models.fetch(["panorama", "fill"])
        models.painter.prepare(["one", "two"])
        paintings = [models.painter.paint(prompt, 3) for prompt in ("one", "two")]
        models.inpainter.fill_backgrounds(backgrounds := [Job(), Job(seed=1)])
        models.inpainter.fill_joins(joins := [Job("one"), Job("two")])
        return [*paintings, *(job.filled for job in (*backgrounds, *joins))]

    loads, load = [], diffuser.load_network
    for module in (diffuser, caption):
        monkeypatch.setattr(
            module, "load_network", lambda kind, *rest: loads.append(kind) or load(kind, *rest)
        )
    here, there = tiny("best"), remote("best")
    expected, needed = pictures(here), len(loads)
    assert all(map(np.array_equal, pictures(there), expected)) and facts(there) == facts(here)
    assert loads[needed:] == loads[:needed]
    there.release()
    remote("best").inpainter.fill_joins([Job("two")])  # The next command.
    assert len(loads) == 2 * needed


@pytest.mark.real_models
def test_the_real_networks_answer_as_they_do_here(remote, listener):
    there = remote("photo")
    there.fetch(["depth", "masks", "sky"])
    answers, here = small_answers(there), tasks._HOST._models  # Which is loaded already.
    assert all(map(np.array_equal, answers, small_answers(here))) and all(each.std() for each in answers)
    assert facts(there) == facts(catalog.open_models(ModelChoice("photo"), listener, False))


def test_a_cluster_without_the_package_is_told_from_one_with_it(address, monkeypatch, capsys):
    class Absent:
        def __call__(self):
            return "this build"

        def __reduce__(self):
            return pickle.loads, (b"cno_such_package\nversion\n.",)

    monkeypatch.setattr(link, "version", Absent())
    refused(capsys, "no SphericalDreamer that can serve", "doctor", "--cluster", address)
