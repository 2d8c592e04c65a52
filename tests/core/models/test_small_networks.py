import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models import depth, masks
from sphericaldreamer.core.models.diffusion.caption import Captioner
from sphericaldreamer.core.models.hub import ModelCache
from sphericaldreamer.core.models.layers.dpt import fold_decoder
from sphericaldreamer.core.models.presets import SMOLVLM
from sphericaldreamer.core.models.references import remember


@pytest.fixture
def segment_anything(monkeypatch):
    """The package imports torchvision, for parts of itself that are not used."""
    if not find_spec("torchvision"):
        for name in ("", ".ops.boxes", ".transforms.functional"):
            monkeypatch.setitem(sys.modules, f"torchvision{name}", Mock())
    return masks.segment_anything()


@pytest.mark.parametrize("bits", [torch.float32, torch.bfloat16])
def test_depth_anything_is_fed_as_its_own_processor_would(tmp_path, bits, monkeypatch):
    torch.manual_seed(0)
    tiny_models.depth_anything(tmp_path)
    monkeypatch.setattr(depth, "fast_dtype", lambda _: bits)
    view = tiny_models.waves(1036)[:, :518].copy()
    processor = transformers.DPTImageProcessorPil(
        do_resize=False, image_mean=[0.485, 0.456, 0.406], image_std=[0.229, 0.224, 0.225]
    )
    model = transformers.AutoModelForDepthEstimation.from_pretrained(tmp_path)
    expected = model(**processor(view, return_tensors="pt")).predicted_depth.detach().numpy()
    disparity = depth.MonocularDepth(tmp_path).disparity(view[None])
    assert disparity.dtype == np.float32
    assert np.abs(disparity - expected).mean() < expected.std() * (1e-3 if bits == torch.float32 else 0.1)


def test_views_side_by_side_get_their_own_answers_and_leave_the_cores_as_they_were(tmp_path):
    tiny_models.depth_anything(tmp_path)
    network, before = depth.MonocularDepth(tmp_path), torch.get_num_threads()
    views = np.random.default_rng(0).integers(0, 255, (3, 56, 56, 3), np.uint8)
    alone = np.concatenate([network.disparity(view[None], 0.2) for view in views])
    torch.set_num_threads(4)
    try:
        together = network.disparity(views, 0.2)
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 4
    finally:
        torch.set_num_threads(before)
    assert np.abs(together[:, None] - alone).mean(axis=(2, 3)).argmin(axis=1).tolist() == [0, 1, 2]


def test_metric_depth_is_not_mistaken_for_disparity(tiny, tmp_path):
    tiny_models.depth_anything(tmp_path / "metric", depth_estimation_type="metric")
    with pytest.raises(UserError, match="metric depth"):
        tiny("photo", depth=remember(str(tmp_path / "metric"))).fetch(["depth"])


def test_an_official_checkpoint_runs_through_segment_anything(tiny, segment_anything, tmp_path, monkeypatch):
    build = sys.modules["segment_anything.build_sam"]._build_sam
    one_layer = partial(build, 768, 1, 1, [])
    monkeypatch.setitem(segment_anything.sam_model_registry, "vit_b", one_layer)
    torch.manual_seed(0)
    torch.save(one_layer().state_dict(), tmp_path / "sam_vit_b.pth")
    models = tiny("photo", masks=remember(str(tmp_path / "sam_vit_b.pth")))
    models.fetch(["masks"])
    logits, scores = models.masks.segment(tiny_models.waves(), np.array([[10, 20], [400, 200], [10, 20]]))
    assert logits.shape == (9, 128, 256) and scores.shape == (9,)
    # Threads sum in another order for each place in a batch, so equal prompts agree only to rounding.
    assert np.abs(logits[0] - logits[6]).max() < 1e-3 * np.abs(logits[0] - logits[3]).max()


def test_sam_takes_smaller_pictures_and_full_ones_again(tiny):
    segmenter, picture, prompts = tiny("photo").masks, tiny_models.waves(), np.array([[10, 20], [400, 200]])
    full, small, again = (segmenter.segment(picture, prompts, detail)[0] for detail in (1, 7 / 16, 1))
    assert small.shape == (6, 56, 112) and full.shape == (6, 128, 256)
    assert np.array_equal(full, again)


def test_on_a_card_sam_gives_as_much_of_its_square_as_a_strip_covers(tiny):
    segmenter = masks.open_sam(tiny("photo").path("masks"))
    segmenter._takes_strips = False
    assert segmenter.segment(tiny_models.waves(), np.array([[10, 20]]), 7 / 16)[0].shape == (3, 56, 112)


@pytest.mark.parametrize("make", [tiny_models.dpt, tiny_models.depth_anything])
def test_the_sky_that_is_spared_is_not_looked_at(tmp_path, make):
    torch.manual_seed(0)
    make(tmp_path)
    views = np.random.default_rng(0).integers(0, 255, (2, 96, 96, 3), np.uint8)
    views[1, 20:] = views[0, 20:]
    network = depth.MonocularDepth(tmp_path)
    assert np.array_equal(*network.disparity(views, 1 / 3, np.array([0.5, 0.5])))
    assert not np.array_equal(*network.disparity(views, 1 / 3))


def test_dpt_answers_as_its_own_forward_pass_does(tmp_path):
    tiny_models.dpt(tmp_path)
    network = depth.MonocularDepth(tmp_path, int8=False)
    pixels = torch.randn(1, 3, 64, 64).to(network._dtype)
    with torch.no_grad():
        assert torch.equal(network._answer(pixels)[0], network._model(pixel_values=pixels).predicted_depth)


def test_the_folded_decoder_answers_as_the_layers_that_it_replaces():
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 4, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    config = transformers.DPTConfig(**tiny_models.VISION | sizes, backbone_out_indices=[0, 1, 2, 3])
    model = transformers.DPTForDepthEstimation(config).eval()
    fusion, head = model.neck.fusion_stage.layers[-1], model.head.head
    for layer in (fusion.projection, head[0], head[2]):
        layer.reset_parameters()
    features = torch.nn.functional.interpolate(torch.randn(2, 8, 6, 12), (24, 48), mode="bicubic")
    with torch.no_grad():
        expected = head[:3](fusion(*features[:, None]))
        fold_decoder(model)
        folded = model.neck.fusion_stage.layers[-1](*features[:, None])
    assert folded.shape == expected.shape
    # At the border the layers read zeros.
    error, shifted = ((each - expected)[..., 4:-4, 4:-4].abs().mean() for each in (folded, folded.roll(1, 3)))
    assert error < 0.05 * expected.std((2, 3)).mean() and error < shifted / 2


def test_a_checkpoint_with_more_than_weights_is_refused(tmp_path):
    torch.save({"weights": Fraction(1, 2)}, tmp_path / "sam.pth")
    with pytest.raises(UserError, match="more than weights"):
        masks.open_sam(tmp_path / "sam.pth")


@pytest.mark.real_models
def test_the_real_captioner_says_what_it_sees(listener):
    cache = ModelCache()
    cache.fetch([("caption", SMOLVLM)], listener)
    picture = np.full((256, 512, 3), (60, 150, 40), np.uint8)
    picture[:128] = (110, 170, 250)
    caption = Captioner(cache.find("caption", SMOLVLM)[0]).describe(picture).lower()
    assert "blue" in caption or "green" in caption
