"""The presets' real classes, built tiny with random weights and saved as their publishers save them."""

import diffusers
import numpy as np
import onnx
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TEXT_WIDTH = 16
LORA_RANK = 4
CHAT_TEMPLATE = "{% for message in messages %}<{{ message.role }}>{{ message.content }}{% endfor %}"
VISION = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
LANGUAGE = dict(
    vocab_size=272, hidden_size=TEXT_WIDTH, intermediate_size=16, num_attention_heads=2, num_key_value_heads=2
)
VAE = dict(
    down_block_types=("DownEncoderBlock2D",) * 4,
    up_block_types=("UpDecoderBlock2D",) * 4,
    block_out_channels=(8,) * 4,
    layers_per_block=1,
    norm_num_groups=2,
    sample_size=128,
)


def tokenizer(**options):
    """One token for each byte."""
    symbols = ["<pad>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(symbols)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="</s>", **options
    )


@torch.no_grad()
def _smooth(vae):
    """A random decoder makes noise, in which no seam shows. With blurring kernels, neighbours are alike."""
    blur = torch.tensor([1.0, 2.0, 1.0]).outer(torch.tensor([1.0, 2.0, 1.0])) / 4
    for weights in vae.decoder.parameters():
        if weights.shape[-2:] == (3, 3):
            weights.copy_(weights[..., 1:2, 1:2] * blur)
    return vae


def flux(folder, fill=False):
    clip = transformers.CLIPTextConfig(vocab_size=272, bos_token_id=0, eos_token_id=2, **VISION)
    t5 = transformers.T5Config(vocab_size=272, d_model=TEXT_WIDTH, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    (diffusers.FluxFillPipeline if fill else diffusers.FluxPipeline)(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=_smooth(diffusers.AutoencoderKL(latent_channels=16, shift_factor=0.1, scaling_factor=0.4, **VAE)),
        text_encoder=transformers.CLIPTextModel(clip),
        tokenizer=tokenizer(model_max_length=77),
        text_encoder_2=transformers.T5EncoderModel(t5),
        tokenizer_2=tokenizer(),
        transformer=diffusers.FluxTransformer2DModel(
            in_channels=384 if fill else 64,
            out_channels=64,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=TEXT_WIDTH,
            pooled_projection_dim=16,
            guidance_embeds=True,
            axes_dims_rope=(4, 4, 8),
        ),
    ).save_pretrained(folder)


def qwen(folder):
    rope = {"rope_type": "default", "mrope_section": [1, 1, 2], "rope_theta": 1e6}
    config = transformers.Qwen2_5_VLConfig(
        text_config=dict(
            num_hidden_layers=1, rope_parameters=rope, bos_token_id=0, eos_token_id=1, **LANGUAGE
        ),
        vision_config=dict(depth=1, hidden_size=16, intermediate_size=16, num_heads=2, out_hidden_size=16),
    )
    diffusers.QwenImagePipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=_smooth(diffusers.AutoencoderKLQwenImage(base_dim=8, dim_mult=[1, 1, 1, 1], num_res_blocks=1)),
        text_encoder=transformers.Qwen2_5_VLForConditionalGeneration(config),
        tokenizer=tokenizer(),
        transformer=diffusers.QwenImageTransformer2DModel(
            num_layers=2,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=TEXT_WIDTH,
            axes_dims_rope=(4, 4, 8),
        ),
    ).save_pretrained(folder)


def klein(folder):
    config = transformers.Qwen3Config(num_hidden_layers=28, head_dim=8, initializer_range=0.3, **LANGUAGE)
    diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=_smooth(diffusers.AutoencoderKLFlux2(**VAE)),
        text_encoder=transformers.Qwen3ForCausalLM(config),
        tokenizer=tokenizer(chat_template=CHAT_TEMPLATE),
        transformer=diffusers.Flux2Transformer2DModel(
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=3 * TEXT_WIDTH,
            axes_dims_rope=(4, 4, 4, 4),
            guidance_embeds=False,
        ),
    ).save_pretrained(folder, max_shard_size="200KB")


# Keys of one layer's two factors, and its number of outputs, as different trainers name them.
LORA_FORMATS = {
    "diffusers": ("transformer.transformer_blocks.0.attn.to_v.lora_{}.weight", ("A", "B"), 32),
    "bare": ("transformer_blocks.0.attn.to_v.lora_{}.weight", ("A", "B"), 32),
    "xlabs": ("double_blocks.0.processor.qkv_lora1.{}.weight", ("down", "up"), 96),
    "ai-toolkit": ("diffusion_model.double_blocks.0.img_attn.qkv.lora_{}.weight", ("A", "B"), 96),
    "kohya-qwen": ("lora_unet_transformer_blocks_0_attn_to_v.lora_{}.weight", ("down", "up"), 32),
    "other-model": ("unet.mid_block.attentions.0.to_v.lora_{}.weight", ("A", "B"), 32),
    "other-size": ("transformer.transformer_blocks.0.attn.to_v.lora_{}.weight", ("A", "B"), 48),
}


def lora(file, form="diffusers", extra=None):
    key, (down, up), outputs = LORA_FORMATS[form]
    random = torch.Generator().manual_seed(len(form))
    tensors = {
        key.format(down): torch.randn(LORA_RANK, 32, generator=random),
        key.format(up): torch.randn(outputs, LORA_RANK, generator=random),
    }
    if form == "kohya-qwen":
        tensors[key.partition(".")[0] + ".alpha"] = torch.tensor(float(LORA_RANK))
    file.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors | (extra or {}), file)
    return file


def lama(file):
    """LaMa's inputs and output. It fills a hole with the mean of what it can see."""
    graph = """
        <ir_version: 8, opset_import: ["": 17]>
        lama (float[N, 3, 512, 512] image, float[N, 1, 512, 512] mask) => (float[N, 3, 512, 512] output)
        <float one = {1.0}, float white = {255.0}> {
            seen = Sub(one, mask)
            visible = Mul(image, seen)
            total = GlobalAveragePool(visible)
            share = GlobalAveragePool(seen)
            mean = Div(total, share)
            painted = Mul(mean, mask)
            whole = Add(visible, painted)
            output = Mul(whole, white)
        }"""
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(graph), file)
    return file


def llava(folder):
    words = tokenizer(extra_special_tokens={"image_token": "<image>"})
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **VISION),
        text_config=transformers.LlamaConfig(num_hidden_layers=1, **LANGUAGE),
        image_token_index=words.image_token_id,
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32),
        words,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template="USER: <image>\n{{ messages[0].content[1].text }} ASSISTANT:",
    ).save_pretrained(folder)


@torch.no_grad()
def _positive(model):
    """Random weights give a disparity of zero after the last ReLU."""
    for name, weights in model.named_parameters():
        if name.startswith(("neck", "head")) and weights.ndim == 4:
            torch.nn.init.kaiming_normal_(weights)
    list(model.head.parameters())[-1].fill_(5)
    return model


def dpt(folder):
    config = transformers.DPTConfig(
        **VISION | {"num_hidden_layers": 4},
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[4] * 4,
        fusion_hidden_size=4,
    )
    _positive(transformers.DPTForDepthEstimation(config)).save_pretrained(folder)


def depth_anything(folder, **options):
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        mlp_ratio=1,
        image_size=518,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[4] * 4,
        fusion_hidden_size=4,
        head_hidden_size=4,
        **options,
    )
    _positive(transformers.DepthAnythingForDepthEstimation(config)).save_pretrained(folder)


def sam(folder):
    config = transformers.SamConfig(
        vision_config=dict(
            hidden_size=16,
            output_channels=16,
            num_hidden_layers=1,
            num_attention_heads=1,
            global_attn_indexes=[],
            mlp_dim=16,
            num_pos_feats=8,
        ),
        prompt_encoder_config=dict(hidden_size=16),
        mask_decoder_config=dict(hidden_size=16, mlp_dim=16, num_attention_heads=1, iou_head_hidden_dim=16),
    )
    transformers.SamModel(config).save_pretrained(folder)


def dino(folder):
    """As wide as the sky's head expects."""
    config = transformers.Dinov2Config(
        hidden_size=384, num_hidden_layers=1, num_attention_heads=1, mlp_ratio=1
    )
    transformers.Dinov2Model(config).save_pretrained(folder)


def stable_video_diffusion(folder):
    unet = diffusers.UNetSpatioTemporalConditionModel(
        down_block_types=("CrossAttnDownBlockSpatioTemporal", "DownBlockSpatioTemporal"),
        up_block_types=("UpBlockSpatioTemporal", "CrossAttnUpBlockSpatioTemporal"),
        block_out_channels=(32, 32),
        layers_per_block=1,
        cross_attention_dim=16,
        num_attention_heads=2,
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=24,
    )
    vae = diffusers.AutoencoderKLTemporalDecoder(
        down_block_types=("DownEncoderBlock2D",) * 3, block_out_channels=(32,) * 3
    )
    vision = transformers.CLIPVisionConfig(**VISION, image_size=32, patch_size=8, projection_dim=16)
    scheduler = diffusers.EulerDiscreteScheduler(
        prediction_type="v_prediction",
        timestep_type="continuous",
        use_karras_sigmas=True,
        sigma_min=0.002,
        sigma_max=700.0,
    )
    diffusers.StableVideoDiffusionPipeline(
        vae, transformers.CLIPVisionModelWithProjection(vision), unet, scheduler, None
    ).save_pretrained(folder)


BUILDERS = {
    "Intel/dpt-large": dpt,
    "depth-anything/Depth-Anything-V2-Large-hf": depth_anything,
    "facebook/sam-vit-base": sam,
    "facebook/sam-vit-huge": sam,
    "facebook/dinov2-small": dino,
    "Carve/LaMa-ONNX": lama,
    "HuggingFaceTB/SmolVLM-256M-Instruct": llava,  # SmolVLM itself is tested with its real weights.
    "llava-hf/llava-1.5-7b-hf": llava,
    "black-forest-labs/FLUX.1-dev": flux,
    "black-forest-labs/FLUX.1-Fill-dev": lambda folder: flux(folder, fill=True),
    "ysmikey/Layerpano3D-FLUX-Panorama-LoRA": lambda file: lora(file, "xlabs"),
    "Qwen/Qwen-Image-2512": qwen,
    "ProGamerGov/qwen-360-diffusion": lambda file: lora(file, "kohya-qwen"),
    "black-forest-labs/FLUX.2-klein-base-4B": klein,
    "nomadoor/flux-2-klein-4B-360-erp-outpaint-lora": lambda file: lora(file, "ai-toolkit"),
}


def fill_cache(cache, checkpoints):
    """A Hugging Face cache with a tiny model under each checkpoint's own name."""
    for checkpoint in checkpoints:
        repository = cache / f"models--{checkpoint.repo.replace('/', '--')}"
        commit = "0" * 40 if checkpoint.revision == "main" else checkpoint.revision
        (repository / "refs").mkdir(parents=True)
        (repository / "refs" / "main").write_text(commit)
        torch.manual_seed(0)
        BUILDERS[checkpoint.repo](
            repository / "snapshots" / commit / (checkpoint.file or "").replace("*", "_")
        )


def waves(width=512):
    """A smooth panorama with no seam."""
    row, column = np.mgrid[: width // 2, :width] * (2 * np.pi / width)
    levels = np.stack([np.sin(column + row), np.cos(2 * column), np.cos(row)], axis=-1)
    return (128 + 90 * levels).astype(np.uint8)


def hole_over_seam(width=512):
    hole = np.zeros((width // 2, width), bool)
    hole[width // 16 : -width // 16, : width // 4] = True
    return np.roll(hole, -width // 8, axis=1)


class Job:
    def __init__(self, prompt="grass", seed=0):
        self.prompt, self.seed, self.filled = prompt, seed, None

    def read(self):
        return waves(), hole_over_seam()

    def write(self, filled):
        self.filled = filled


class Listener:
    def __init__(self):
        self.events = []

    def progress(self, stage, fraction):
        self.emit("progress", stage=stage)

    def emit(self, event, **fields):
        self.events.append({"event": event, **fields})

    @property
    def notes(self):
        return [event["message"] for event in self.events if event["event"] == "note"]
