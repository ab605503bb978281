"""Writes test/fixtures: ONNX Runtime's answers for the published models, and the graph of a ResNet-18 without its weights.

It needs torch, transformers, onnx, onnxscript and onnxruntime, and downloads about 500 MB.
"""

import json
import pathlib
import tempfile

import numpy as np
import onnx
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from transformers import ResNetConfig, ResNetForImageClassification

FIXTURES = pathlib.Path(__file__).resolve().parent.parent / "test/fixtures"
SAMPLES = 400


def noise(start, count):
    """Uniform in [-1, 1). The tests have the same function."""
    bits = np.arange(start + 1, start + count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return (bits >> 8) / 2**23 - 1


def sample(output):
    """Evenly spaced values."""
    step = max(1, output.size // SAMPLES) | 1
    return {"shape": output.shape, "step": step, "values": [float(f"{value:.7g}") for value in output.ravel()[::step]]}


def run(model, inputs):
    return onnxruntime.InferenceSession(model).run(None, inputs)[0]


def published(model, file, output=run, **inputs):
    listed = {name: value.tolist() for name, value in inputs.items()}
    return {"id": model, "file": file, "inputs": listed, **sample(output(hf_hub_download(model, file), inputs))}


def kokoro(**inputs):
    """The vocoder takes the phases of its source's spectrum, and many of those are rounding noise: ONNX Runtime's own waveform
    changes by 40% when its optimisations are off. So the source is recorded, and then the waveform from a seeded spectrum."""
    source = {}

    def from_seeded_spectrum(path, inputs):
        model = onnx.load(path)
        [stft] = [node for node in model.graph.node if node.op_type == "STFT"]
        for name in (stft.input[0], stft.output[0]):
            model.graph.output.add().name = name
        _, signal, spectrum = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
        source.update(sample(signal), spectrum=spectrum.shape)
        seeded = (noise(0, spectrum.size) / 8).astype(np.float32).reshape(spectrum.shape)
        stft.CopyFrom(onnx.helper.make_node("Constant", [], stft.output, value=onnx.numpy_helper.from_array(seeded)))
        return run(model.SerializeToString(), inputs)

    return {**published("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", from_seeded_spectrum, **inputs), "source": source}


def resnet():
    """The graph is PyTorch's export. Its weights are external, and are seeded, so that a test can make them."""
    config = ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000)
    pixels = noise(0, 2 * 3 * 224 * 224).astype(np.float32).reshape(2, 3, 224, 224)
    network = ResNetForImageClassification(config).eval()
    # Equal weights would be merged by the exporter.
    for parameter in network.parameters():
        parameter.data.uniform_(0.5, 1)
    shapes = ({0: torch.export.Dim("batch")},)
    model = torch.onnx.export(network, (torch.from_numpy(pixels),), input_names=["pixels"], dynamic_shapes=shapes).model_proto
    del model.graph.value_info[:]
    for item in [model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer]:
        del item.metadata_props[:]
    weights, parts, start = [], [], 0
    for tensor in model.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or not tensor.dims:
            continue
        count = int(np.prod(tensor.dims))
        spread = (3 * tensor.dims[0] / count) ** 0.5 if len(tensor.dims) > 1 else 0.1
        weights.append([count, spread])
        parts.append((noise(start, count) * spread).astype(np.float32))
        onnx.external_data_helper.set_external_data(tensor, "resnet18.data", 4 * start, 4 * count)
        tensor.ClearField("raw_data")
        start += count
    (FIXTURES / "resnet18.onnx").write_bytes(model.SerializeToString())
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "resnet18.onnx").write_bytes(model.SerializeToString())
        np.concatenate(parts).tofile(f"{folder}/resnet18.data")
        return {"weights": weights, **sample(run(f"{folder}/resnet18.onnx", {"pixels": pixels}))}


ids = np.array([[101, 1037, 8840, 5358, 25308, 2015, 8416, 1012, 102], [101, 7592, 2088, 102, 0, 0, 0, 0, 0]])
tokens = {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64), "token_type_ids": ids * 0}
# Both voices say "Hello".
phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 10, 0, 2]])
answers = {
    "minilm": published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", **tokens),
    "minilmQuantized": published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", **tokens),
    "piper": published(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        input=phonemes,
        input_lengths=np.array([phonemes.size]),
        scales=np.array([0, 1, 0], np.float32),
    ),
    "kokoro": kokoro(
        input_ids=np.array([[0, 50, 83, 54, 156, 57, 135, 4, 0]]),
        style=(np.round(noise(0, 256) * 16) / 128).astype(np.float32)[None],
        speed=np.array([1], np.float32),
    ),
    "resnet": resnet(),
}
(FIXTURES / "answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n", "utf-8")
