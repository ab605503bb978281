"""Writes test/fixtures/modules.json: PyTorch's modules, with their state dicts and what they answer in float64.

    pip install torch && python scripts/make-fixture.py
"""

import json
import math
import re
from pathlib import Path

import torch
from torch import nn

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)

modules = []


def floats(*shape):
    """Exact in float16."""
    return torch.randint(-16, 17, shape) / 16


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def store(item):
    dtype = {torch.bool: "bool", torch.int32: "int32"}.get(item.dtype, "float")
    values = [float(f"{value:.7g}") for value in item.double().flatten().tolist()]
    return {"dtype": dtype, "shape": list(item.shape), "values": values}


def record(topic, name, args, options, module=None):
    """Makes the module that `new name(...args, options)` must equal, and gives it with the function that records a call."""
    if module is None:
        named = {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): value for key, value in options.items()}
        module = getattr(nn, name.replace("MultiHead", "Multihead"))(*args, **named)
    for parameter in module.eval().parameters():
        parameter.requires_grad_(False).copy_(floats(*parameter.shape) / 2)
    calls = []
    modules.append({"topic": topic, "module": name, "args": [*args, options], "state": module.state_dict(), "calls": calls})

    def call(label, args, results):
        calls.append({"label": label, "args": args, "results": [results] if isinstance(results, torch.Tensor) else results})

    return module, call


def simple_layers():
    for topic, name, args, options, x in [
        ("plain", "Linear", [4, 3], {}, floats(2, 4)),
        ("padding", "Embedding", [5, 3], {"paddingIdx": -1}, ints(4, 0, 2)),
        ("two axes", "LayerNorm", [[2, 3]], {"bias": False}, floats(2, 2, 3)),
        ("two axes", "RMSNorm", [[2, 3]], {"eps": 0.25}, floats(2, 2, 3)),
        ("strided", "Conv1d", [4, 6, 3], {"stride": 2, "padding": 1, "groups": 2}, floats(2, 4, 7)),
        ("dilated", "Conv2d", [2, 3, [2, 3]], {"dilation": [2, 1], "bias": False}, floats(2, 2, 5, 4)),
        *((mode, "Conv2d", [1, 2, [4, 2]], {"padding": "same", "paddingMode": mode}, floats(1, 3, 4))
          for mode in ["reflect", "replicate", "circular"]),
    ]:
        module, call = record(topic, name, args, options)
        call("forward", [x], module(x))

    layers = [nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.5), nn.Flatten(), nn.Linear(8, 3)]
    module, call = record("classifier", "Sequential", [], {}, nn.Sequential(*layers))
    x = floats(2, 1, 4, 4)
    call("forward", [x], module(x))


def hidden(queries, keys, causal=False, window=math.inf):
    """PyTorch's kind of bool mask, in which true hides."""
    behind = torch.arange(queries)[:, None] + (0 if causal == "topLeft" else keys - queries) - torch.arange(keys)
    return (behind < 0) | (behind >= window)


def padding(lengths, keys):
    return torch.arange(keys) >= lengths[:, None]


def attention():
    x, key, value, lengths = floats(2, 3, 8), floats(2, 5, 8), floats(2, 5, 8), ints(4, 2)
    module, call = record("packed", "MultiHeadAttention", [8, 2], {"batchFirst": True, "dropout": 0.5})
    call("self", [x], module(x, x, x)[0])
    call("unbatched", [x[0], {"causal": True, "needWeights": True}], module(x[0], x[0], x[0], attn_mask=hidden(3, 3)))
    call("key alone", [x, {"key": key}], module(x, key, key)[0])
    sees, added = ~hidden(3, 5, window=2).flip(0), floats(2, 2, 3, 5)
    for label, ours, theirs in [
        ("cross", {}, {}),
        ("causal", {"causal": True}, {"attn_mask": hidden(3, 5)}),
        ("top left", {"causal": "topLeft"}, {"attn_mask": hidden(3, 5, "topLeft")}),
        ("window", {"causal": True, "window": 2}, {"attn_mask": hidden(3, 5, window=2)}),
        ("lengths", {"keyLengths": lengths}, {"key_padding_mask": padding(lengths, 5)}),
        ("bool mask", {"mask": sees}, {"attn_mask": ~sees}),
        ("float mask", {"mask": added, "averageAttnWeights": False},
         {"attn_mask": added.flatten(0, 1), "average_attn_weights": False}),
    ]:
        call(label, [x, {"key": key, "value": value, "needWeights": True, **ours}], module(x, key, value, **theirs))

    module, call = record("separate", "MultiHeadAttention", [8, 2], {"batchFirst": True, "kdim": 3, "vdim": 5})
    key, value = floats(2, 4, 3), floats(2, 4, 5)
    call("cross", [x, {"key": key, "value": value}], module(x, key, value)[0])
    module, call = record("no bias", "MultiHeadAttention", [8, 1], {"batchFirst": True, "bias": False})
    call("self", [x], module(x, x, x)[0])


class GroupedAttention(nn.Module):
    """What PyTorch's module has no options for: 4 heads on 2 KV heads, RoPE, a scale and a soft cap."""

    def __init__(self):
        super().__init__()
        self.in_proj_weight = nn.Parameter(torch.empty(32, 16))
        self.out_proj = nn.Linear(16, 16, bias=False)

    def forward(self, x, scale, softcap):
        q, k, v = (x @ self.in_proj_weight.T).unflatten(-1, (8, 4)).transpose(1, 2).split([4, 2, 2], 1)
        angles = torch.arange(x.shape[1])[:, None] * 100 ** -torch.tensor([0, 0.5, 0, 0.5])
        q, k = (y * angles.cos() + torch.cat([-y[..., 2:], y[..., :2]], -1) * angles.sin() for y in (q, k))
        scores = torch.tanh(q @ k.repeat_interleave(2, 1).mT * scale / softcap) * softcap
        weights = scores.masked_fill(hidden(*scores.shape[-2:]), -math.inf).softmax(-1)
        return self.out_proj((weights @ v.repeat_interleave(2, 1)).transpose(1, 2).flatten(2)), weights


def grouped_attention():
    options = {"numKvHeads": 2, "bias": False, "rope": {"base": 100}}
    module, call = record("grouped", "MultiHeadAttention", [16, 4], options, GroupedAttention())
    x = floats(1, 4, 16)
    options = {"causal": True, "scale": 0.75, "softcap": 2, "needWeights": True, "averageAttnWeights": False}
    call("causal", [x, options], module(x, 0.75, 2))


def transformers():
    x, memory, lengths, added = floats(2, 3, 8), floats(2, 5, 8), ints(3, 2), floats(3, 5)
    for topic, options in {
        "defaults": {},
        "norm first": {"normFirst": True, "activation": "gelu", "layerNormEps": 0.125, "bias": False},
    }.items():
        options = {"dimFeedforward": 12, "batchFirst": True, **options}
        module, call = record(topic, "TransformerEncoderLayer", [8, 2], options)
        call("unbatched", [x[0]], module(x[0]))
        call("padded", [x, {"causal": "topLeft", "keyLengths": lengths}], module(x, hidden(3, 3), padding(lengths, 3)))
        module, call = record(topic, "TransformerDecoderLayer", [8, 2], options)
        call("unbatched", [x[0], memory[0], {"memoryMask": added}], module(x[0], memory[0], memory_mask=added))
        call("causal", [x, memory, {"causal": True, "memoryKeyLengths": lengths}],
             module(x, memory, hidden(3, 3), memory_key_padding_mask=padding(lengths, 5)))


for section in (simple_layers, attention, grouped_attention, transformers):
    section()

lines = ",\n".join(json.dumps(module, separators=(",", ":"), default=store, allow_nan=False) for module in modules)
target = Path(__file__).parent.parent / "test/fixtures/modules.json"
target.write_text(f'{{"torch":"{torch.__version__.split("+")[0]}","modules":[\n{lines}\n]}}\n')
print(f"{len(modules)} modules, {target.stat().st_size} bytes")
