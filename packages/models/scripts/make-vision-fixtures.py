"""Writes tiny random ViTs, DINOv2s and ResNets, and what transformers computes with them and with the published ones.

Run make-image-fixtures.py first. It needs torch, transformers, peft and pillow. With `tiny` it downloads nothing.
"""

import json
import sys

import peft
import torch
import transformers
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification, pipeline

from recording import FIXTURES, rounded, write

LABELS = {"id2label": dict(enumerate(["warp", "weft", "loom", "shuttle", "reed", "heddle", "bobbin"]))}
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}
VIT = {**SMALL, "intermediate_size": 24}
RESNET = {"embedding_size": 4, "hidden_sizes": [8, 16], "depths": [2, 1]}
CROPPED = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 18}, "crop_size": 16}
CONVNEXT = {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 16, "crop_pct": 0.875}

# The class, its config, the processor's, and the height and width of the pixels that are recorded.
TINY = {
    "vit": ("ViTForImageClassification", {**VIT, **LABELS, "image_size": 12}, {"size": 12}, (12, 12)),
    "vit-pooled": ("ViTModel", {**VIT, "image_size": [8, 12], "qkv_bias": False, "pooler_output_size": 6}, {"size": [8, 12]}, (8, 12)),
    "dinov2": ("Dinov2Model", {**SMALL, "image_size": 20, "mlp_ratio": 2}, CROPPED, (13, 26)),
    "dinov2-gated": ("Dinov2ForImageClassification", {**SMALL, **LABELS, "image_size": 12, "mlp_ratio": 2, "use_swiglu_ffn": True}, CROPPED, (12, 12)),
    "resnet": ("ResNetForImageClassification", {**RESNET, **LABELS}, CONVNEXT, (19, 24)),
    "resnet-basic": ("ResNetModel", {**RESNET, "layer_type": "basic", "hidden_act": "silu", "downsample_in_first_stage": True}, CONVNEXT, (32, 21)),
    "resnet-early-stride": ("ResNetModel", {**RESNET, "downsample_in_bottleneck": True}, CONVNEXT, (16, 16)),
}
PUBLISHED = ["google/vit-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50"]


def pixels_of(shape):
    """As in test/vision.suite.ts."""
    return (torch.arange(torch.Size(shape).numel(), dtype=torch.float64) ** 1.1).sin().float().reshape(shape)


def sampled(tensor, most):
    step = -(-tensor.numel() // most)
    return {"shape": list(tensor.shape), "step": step, "values": rounded(tensor.flatten()[::step])}


def outputs(model, shape, most):
    pixels = pixels_of(shape)
    base = model.base_model(pixels)
    found = {"states": base.last_hidden_state, "logits": getattr(model(pixels), "logits", None)}
    found["pooled"] = None if base.pooler_output is None else base.pooler_output.flatten(1)
    return {"shape": shape} | {name: sampled(value, most) for name, value in found.items() if value is not None}


def tasks(source, model, image, most):
    parts = {"image_processor": AutoImageProcessor.from_pretrained(source, backend="pil"), "device": "cpu"}
    path = str(FIXTURES / "images" / image)
    extract = pipeline("image-feature-extraction", model.base_model, **parts)
    found = {"image": image, "features": sampled(extract(path, return_tensors=True), most)}
    if getattr(model.base_model, "pooler", True) is not None:
        found["pooledFeatures"] = sampled(extract(path, pool=True, return_tensors=True), most)
    if model is not model.base_model:
        found["labels"] = pipeline("image-classification", model, **parts)(path)
    return found


def gradients(model, shape):
    """In training mode, of the first layers' parameters, which all the others lead to."""
    model.train()
    with torch.enable_grad():
        output = model(pixels_of(shape))[0]
        (output * pixels_of(output.shape)).sum().backward()
    model.eval()
    names = ("position_embeddings", "projection.weight", "embedder.convolution.weight", "embedder.normalization.bias")
    return {name: sampled(weight.grad, 24) for name, weight in model.named_parameters() if name.endswith(names)}


def make_tiny(name, kind, settings, processor, size):
    torch.manual_seed(0)
    architecture, folder = getattr(transformers, kind), FIXTURES / f"tiny-{name}"
    model = architecture(architecture.config_class(**settings)).eval()
    for key, weight in model.state_dict().items():
        if weight.is_floating_point():
            is_scale = weight.ndim == 1 and key.endswith(("weight", "running_var", "lambda1"))
            weight.uniform_(0.5, 1.5) if is_scale else weight.normal_(0, weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.2)
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(processor) + "\n")
    shape = [2, 3, *size]
    return outputs(model, shape, 64) | tasks(folder, model, "turned-6.png", 32) | {"gradients": gradients(model, shape)}


def make_adapter():
    """It has a new head too, as most for images have."""
    base = AutoModelForImageClassification.from_pretrained(FIXTURES / "tiny-vit")
    settings = peft.LoraConfig(r=2, target_modules=["q_proj", "o_proj", "fc2"], modules_to_save=["classifier"], init_lora_weights=False)
    model, folder = peft.get_peft_model(base, settings).eval(), FIXTURES / "tiny-vit-adapter"
    model.classifier.modules_to_save.default.weight.neg_()
    model.save_pretrained(folder)
    (folder / "README.md").unlink()
    config = json.loads((folder / "adapter_config.json").read_text())
    (folder / "adapter_config.json").write_text(json.dumps(config | {"base_model_name_or_path": None}) + "\n")
    return sampled(model(pixel_values=pixels_of([2, 3, 12, 12])).logits, 64)


def record_published(name):
    model = (AutoModel if "dinov2" in name else AutoModelForImageClassification).from_pretrained(name)
    return outputs(model, [1, 3, 224, 224], 250) | tasks(name, model, "clock.jpg", 100)


torch.set_grad_enabled(False)
models = {f"tiny-{name}": make_tiny(name, *recipe) for name, recipe in TINY.items()}
write("vision.expected.json", {"models": models, "adapted": make_adapter()})
if "tiny" not in sys.argv:
    write("vision-published.expected.json", {"models": {name: record_published(name) for name in PUBLISHED}})
