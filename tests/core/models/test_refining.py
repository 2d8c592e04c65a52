"""Which fill model `refine` takes, with every preset downloaded."""

import shutil
from dataclasses import replace

import pytest
from sphericaldreamer.core.models import device
from sphericaldreamer.core.models.device import Card
from sphericaldreamer.core.spec import Stop
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands import refine


@pytest.fixture
def refined_by(tiny, small_world, tmp_path, monkeypatch):
    """The restorer's identity, for a world from prompts that `auto` made with a preset on another card."""
    monkeypatch.setattr(device, "find_card", lambda: Card("cuda", "roomy", 48, True))
    used = []
    monkeypatch.setattr(refine, "refine_world", lambda _, __, means, ___: used.append(means.restorer_for(0)))

    def identity(preset, *options):
        world = open_world(shutil.copytree(small_world.folder, tmp_path / "world"))
        world.spec = replace(world.spec, stops=(Stop(prompt="a meadow"), Stop(prompt="a cave")))
        world.models = {role: tiny(preset).identity(role) for role in ("panorama", "fill")}
        world.save()
        assert main(["refine", str(world.folder), "--restorer", "classical", *options]) == 0
        return used[0].identity

    return identity


@pytest.mark.parametrize("preset", ["light", "best"])
def test_a_world_is_refined_by_its_own_fill_model(refined_by, tiny, preset):
    assert refined_by(preset).endswith(tiny(preset).identity("fill"))


def test_a_world_without_a_fill_model_is_refined_without(refined_by):
    assert refined_by("photo") == "classical, ConsistView"


def test_another_model_can_be_asked_for(refined_by, tiny):
    assert refined_by("light", "--preset", "paper").endswith(tiny("paper").identity("fill"))


def test_no_other_model_stands_in_for_one_that_is_absent(
    refined_by, tiny_cache, tmp_path, monkeypatch, capsys
):
    cache = shutil.copytree(tiny_cache, tmp_path / "cache", ignore=shutil.ignore_patterns("*klein*"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    assert refined_by("light") == "classical, ConsistView"
    assert "--preset light" in capsys.readouterr().err
