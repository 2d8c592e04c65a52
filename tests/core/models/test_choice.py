"""From the command line's options to the models of a job."""

import json
import os
import shutil
from argparse import ArgumentParser
from dataclasses import asdict

import pytest
import tiny_models
from huggingface_hub import constants
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models import device
from sphericaldreamer.core.models.catalog import choose_preset, open_models
from sphericaldreamer.core.models.device import Card
from sphericaldreamer.core.models.references import remember
from sphericaldreamer.core.spec import ModelChoice
from sphericaldreamer.core.worker.model_options import add_model_arguments, model_choice

ROLES = ["panorama", "fill", "depth", "masks", "sky"]


def choose(*options, stored=None):
    parser = ArgumentParser()
    add_model_arguments(parser)
    return model_choice(parser.parse_args(list(map(str, options))), stored or ModelChoice())


def snapshot(cache, name):
    return next(cache.glob(f"*--{name}/snapshots/*"))


@pytest.mark.parametrize(
    ("card", "preset"),
    [
        (Card("cuda", "", 7.6, True), "light"),
        (Card("cuda", "", 12, True), "light"),
        (Card("cuda", "", 15.7, True), "light"),
        (Card("cuda", "", 23.6, True), "best"),
        (Card("mps", "", 24, False), "light"),
        (Card("mps", "", 72, False), "best"),
    ],
)
def test_auto_takes_the_best_open_preset_that_fits(card, preset, monkeypatch):
    monkeypatch.setattr(device, "find_card", lambda: card)
    assert choose_preset(ModelChoice(), generative=True).name == preset
    assert choose_preset(ModelChoice(), generative=False).name == "photo"


@pytest.mark.parametrize("card", [Card("cpu", "none", 0, False), Card("cuda", "small", 4, True)])
def test_no_suitable_card_is_found_before_any_download(card, listener, monkeypatch, tmp_path):
    monkeypatch.setattr(device, "find_card", lambda: card)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"needs a graphics card with about 8 GB.*--preset photo"):
        open_models(ModelChoice(), listener, generative=True).fetch(ROLES)


def test_a_model_that_main_memory_could_not_stream_is_refused_before_any_download(
    listener, monkeypatch, tmp_path
):
    monkeypatch.setattr(device, "find_card", lambda: Card("cuda", "", 12, True))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for main_gb, words in ((32, "needs 47 GB of main memory"), (64, "downloads are turned off")):
        monkeypatch.setattr(device, "main_memory_gb", lambda size=main_gb: size)
        with pytest.raises(UserError, match=words):
            open_models(ModelChoice("best"), listener, generative=True).fetch(ROLES)


def test_people_are_fetched_only_when_asked_for(tiny):
    tiny("best").fetch(ROLES)
    with pytest.raises(UserError, match="detr-resnet-50 is not on this computer"):
        tiny("best").fetch(["people"])


def test_a_sky_model_may_bring_its_own_head(tiny, tiny_cache, tmp_path):
    folder = shutil.copytree(snapshot(tiny_cache, "dinov2-small"), tmp_path / "sky")
    models = tiny("photo", sky=remember(str(folder)))
    shipped = models.identity("sky").rpartition(" ")[2]
    assert tiny("photo").identity("sky").endswith(shipped)
    tiny_models.lora(folder / "sky.safetensors")
    assert not models.identity("sky").endswith(shipped)
    with pytest.raises(UserError, match="cannot be loaded"):
        _ = models.sky


def test_photo_cannot_paint(tiny):
    with pytest.raises(UserError, match="--preset auto"):
        tiny("photo").fetch(ROLES)
    with pytest.raises(UserError, match="runs none"):
        tiny("photo", ["someone/style"])


def test_a_local_model_is_recorded_without_its_path_and_found_again(tiny, tiny_cache, tmp_path, listener):
    folder = shutil.copytree(snapshot(tiny_cache, "dpt-large"), tmp_path / "private" / "моя глубина")
    lora = tiny_models.lora(tmp_path / "private" / "style.safetensors")
    choice = choose("--preset", "best", "--depth-model", folder, "--lora", f"{lora}:0.5")
    assert choose(stored=choice) == choice
    models = open_models(choice, listener, generative=True)
    models.fetch(ROLES)
    identities = [models.identity(role) for role in ROLES]
    assert "private" not in json.dumps([asdict(choice), identities])
    assert "style.safetensors" in identities[0] and "×0.5" in identities[1] and "моя глубина" in identities[2]
    os.utime(folder / "model.safetensors", (0, 0))
    assert models.identity("depth") != identities[2]
    shutil.rmtree(folder)
    with pytest.raises(UserError, match="has moved"):
        models.fetch(ROLES)


def test_a_world_from_someone_else_cannot_choose_a_model(tmp_path):
    for name in ("stranger/model", str(tmp_path), "local:model#0123456789abcdef"):
        for stored in (ModelChoice(overrides={"depth": name}), ModelChoice(loras=(name,))):
            with pytest.raises(UserError, match="never chosen on this computer"):
                choose(stored=stored)
            assert choose("--depth-model", "default", "--lora", "default", stored=stored) == ModelChoice()


def test_options_replace_only_what_they_name():
    stored = choose("--preset", "best", "--masks-model", "facebook/sam-vit-huge")
    assert choose("--fill-model", "lama", stored=stored) == ModelChoice(
        "best", {"masks": "facebook/sam-vit-huge", "fill": "lama"}
    )


@pytest.mark.parametrize(
    "options", [("--depth-model", "/no/such"), ("--depth-model", ""), ("--lora", "a/b:nan")]
)
def test_a_name_that_is_nothing_is_refused(options):
    with pytest.raises(UserError):
        choose(*options)


def test_identities_tell_presets_and_overrides_apart(tiny):
    fills = [tiny(name).identity("fill") for name in ("photo", "light", "best", "paper")]
    assert fills[0] == "none" and len({*fills, tiny("photo", fill="lama").identity("fill")}) == 5
    assert tiny("photo").identity("depth") == tiny("best").identity("depth")
    assert tiny("photo").identity("depth") == "Intel/dpt-large@bc15f29aa3a80d532f2ed650b5e16ac48d8958f9"


@pytest.mark.parametrize(
    ("preset", "role", "name", "words"),
    [
        ("light", "panorama", "Qwen-Image-2512", "--preset best"),
        ("paper", "fill", "FLUX.1-dev", "not made for the fill role"),
        ("best", "masks", "dpt-large", "is a dpt model"),
        ("best", "depth", "Qwen-Image-2512", "not a transformers folder"),
    ],
)
def test_a_model_of_the_wrong_kind_is_refused_at_once(tiny, tiny_cache, preset, role, name, words):
    with pytest.raises(UserError, match=words):
        tiny(preset, **{role: remember(str(snapshot(tiny_cache, name)))}).fetch(ROLES)


@pytest.mark.parametrize(
    ("role", "name", "words"),
    [
        ("panorama_lora", "style.ckpt", "never loaded"),
        ("panorama_lora", "style.safetensors", "cannot be loaded"),
        ("coarse", "lama.onnx", "cannot be loaded"),
    ],
)
def test_a_pickle_or_a_damaged_file_is_refused_at_once(tiny, tmp_path, role, name, words):
    (tmp_path / name).write_bytes(b"not what it says")
    with pytest.raises(UserError, match=words):
        tiny("best", **{role: remember(str(tmp_path / name))}).fetch(ROLES)


def test_a_model_that_asks_for_remote_code_is_refused(tiny, tiny_cache, tmp_path):
    config = shutil.copytree(snapshot(tiny_cache, "dpt-large"), tmp_path / "depth") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"attn_implementation": "someone/kernel"}))
    with pytest.raises(UserError, match="asks for code"):
        tiny("photo", depth=remember(str(config.parent))).fetch(["depth"])
