"""Writes test/fixtures/layers.json: PyTorch's norms, transposed convolutions and recurrent layers, called several times in turn
and in both modes, with their outputs, gradients and buffers in float64.

    pip install torch && python scripts/make-layer-fixture.py
"""

import json
import re
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)


def floats(*shape):
    """Exact in float16."""
    return torch.randint(-16, 17, shape) / 16


def store(tensor):
    values = [float(f"{value:.7g}") for value in tensor.double().flatten().tolist()]
    return {"dtype": "float" if tensor.is_floating_point() else "int32", "shape": list(tensor.shape), "values": values}


def leaves(tree):
    if isinstance(tree, (list, tuple)):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [tree] if isinstance(tree, torch.Tensor) else []


def forward(module, x, *rest):
    if len(rest) < 2:
        return module(x, *rest)
    packed = pack_padded_sequence(x, rest[1]["lengths"], module.batch_first, enforce_sorted=False)
    outputs, state = module(packed, rest[0])
    return pad_packed_sequence(outputs, module.batch_first, total_length=x.shape[int(module.batch_first)])[0], state


def record(topic, name, args, options, *calls):
    """Each call is a mode and the arguments of `forward`."""
    named = {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): value for key, value in options.items()}
    module = getattr(nn, name)(*args, **named)
    for parameter in module.parameters():
        parameter.data = floats(*parameter.shape)
    entry = {"topic": topic, "module": name, "args": [*args, options], "calls": [],
             "state": {key: store(value) for key, value in module.state_dict().items()}}
    for mode, *given in calls:
        inputs = [each.requires_grad_() for each in leaves(given)]
        results = leaves(forward(module.train(mode == "train"), *given))
        cotangents = [floats(*each.shape) for each in results]
        names, parameters = [key for key, _ in module.named_parameters()], list(module.parameters())
        gradients = torch.autograd.grad(results, inputs + parameters, cotangents)
        entry["calls"].append({
            "training": mode == "train", "args": given, "results": results, "cotangents": cotangents,
            "inputGradients": gradients[: len(inputs)], "gradients": dict(zip(names, gradients[len(inputs):])),
            "buffers": {key: store(value) for key, value in module.named_buffers()}})
    return entry


def in_turn(*shape):
    return [(mode, floats(*shape) + 1) for mode in ["train", "train", "eval"]]


padded = {"lengths": torch.tensor([2, 3, 1])}
modules = [
    record("images", "BatchNorm2d", [3], {}, *in_turn(2, 3, 2, 2)),
    record("rows", "BatchNorm1d", [2], {"momentum": 0.5, "eps": 0.25}, *in_turn(4, 2)),
    record("cumulative", "BatchNorm1d", [2], {"momentum": None, "affine": False}, *in_turn(2, 2, 3)),
    record("untracked", "BatchNorm1d", [2], {"trackRunningStats": False}, *in_turn(4, 2)[1:]),
    record("images", "GroupNorm", [2, 4], {}, ("train", floats(2, 4, 2, 2)), ("eval", floats(2, 4, 3))),
    record("grouped", "ConvTranspose1d", [4, 2, 3], {"stride": 2, "padding": 1, "outputPadding": 1, "groups": 2},
           ("train", floats(2, 4, 3)), ("eval", floats(4, 3))),
    record("dilated", "ConvTranspose2d", [2, 1, [2, 3]], {"stride": [2, 1], "dilation": [1, 2], "bias": False},
           ("train", floats(1, 2, 2, 3))),
    record("plain", "LSTM", [3, 2], {}, ("train", floats(3, 2, 3)), ("eval", floats(3, 3), [floats(1, 2), floats(1, 2)])),
    record("stacked", "LSTM", [2, 2], {"numLayers": 2, "bidirectional": True, "batchFirst": True, "projSize": 1, "dropout": 0.5},
           ("eval", floats(3, 4, 2), [floats(4, 3, 1), floats(4, 3, 2)], padded)),
    record("plain", "GRU", [3, 2], {}, ("train", floats(3, 2, 3), floats(1, 2, 2)), ("eval", floats(3, 3, 3), None, padded)),
    record("stacked", "GRU", [2, 2], {"numLayers": 2, "bidirectional": True, "bias": False}, ("train", floats(3, 2, 2))),
    # A dropout of 1 needs no random numbers, and shows which outputs it is applied to.
    record("dropped", "GRU", [2, 2], {"numLayers": 2, "dropout": 1}, ("train", floats(2, 2))),
]

lines = ",\n".join(json.dumps(module, separators=(",", ":"), default=store, allow_nan=False) for module in modules)
target = Path(__file__).parent.parent / "test/fixtures/layers.json"
target.write_text(f'{{"torch":"{torch.__version__.split("+")[0]}","modules":[\n{lines}\n]}}\n')
print(f"{len(modules)} modules, {target.stat().st_size} bytes")
