"""Writes src/fixtures/pytorch.json: calls of every op, with what PyTorch answers in float64.

    pip install torch && python scripts/make-fixture.py

Float inputs are exact in every dtype that a call lists, so one answer serves them all.
"""

import json
import math
import re
from pathlib import Path

import torch
import torch.nn.functional as F

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)

INF, NAN = math.inf, math.nan
ALL_FLOATS = ["float16", "float32", "float64"]
WIDE_FLOATS = ["float32", "float64"]
DTYPES = {torch.float64: "float", torch.float32: "float32", torch.float16: "float16", torch.bool: "bool",
          torch.uint8: "uint8", torch.uint32: "uint32", torch.int32: "int32", torch.int64: "int32"}
SPECIALS = torch.tensor([0, 1, -1, 0.5, -2.5, 3, INF, -INF, NAN])

calls = []


def floats(*shape, low=-4, high=4):
    return torch.randint(int(low * 16), int(high * 16) + 1, shape) / 16


def ints(low, high, *shape, dtype=torch.int32):
    return torch.randint(low, high, shape).to(dtype)


def pairs(values):
    """Every pair, and a few again up to a multiple of four: a backend then reuses the kernels of the other cases."""
    every = torch.cartesian_prod(values, values)
    return torch.cat([every, every[: -len(every) % 4]]).unbind(1)


def store(tensor, digits):
    def spell(value):
        if not math.isfinite(value):
            return {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}[str(value)]
        return int(value) if value == int(value) and abs(value) < 2**53 else float(f"{value:.{digits}g}")

    return {"dtype": DTYPES[tensor.dtype], "shape": list(tensor.shape),
            "values": [spell(value) for value in tensor.flatten().tolist()]}


def record(op, args, answer, accuracy="exact", magnitude=0, topic="values", dtypes=None, gradient=False):
    """`args` are Tensorloom's arguments. `answer` gets the tensors among them, in order.

    `gradient` adds a call for the first result's gradient by each float input, and "only" leaves out the other call.
    """
    inputs = []

    def refer(arg):
        if isinstance(arg, torch.Tensor):
            inputs.append(arg)
            return f"${len(inputs) - 1}"
        if isinstance(arg, dict):
            return {key: refer(value) for key, value in arg.items()}
        return [refer(each) for each in arg] if isinstance(arg, list) else arg

    args = refer(args)
    results = answer(*inputs)
    outputs = [results] if isinstance(results, torch.Tensor) else list(results)
    first = DTYPES[inputs[0].dtype] if inputs else "float"
    has_floats = any(each.dtype == torch.float64 for each in inputs + outputs)
    call = {"op": op, "topic": topic, "dtypes": dtypes or (ALL_FLOATS if has_floats else [first]),
            "inputs": [store(each, 17) for each in inputs], "args": args, "accuracy": accuracy, "magnitude": magnitude}
    # Thirteen digits are finer than every tolerance but the two that hold float64 to its last places.
    digits = 17 if accuracy in ("exact", "arithmetic") else 13
    if gradient != "only":
        calls.append({**call, "outputs": [store(each, digits) for each in outputs]})
    if gradient:
        tracked = [each.clone().requires_grad_(each.dtype == torch.float64) for each in inputs]
        cotangent = floats(*outputs[0].shape, low=-1, high=1)
        result = answer(*tracked)
        result = result if isinstance(result, torch.Tensor) else result[0]
        gradients = torch.autograd.grad(result, [each for each in tracked if each.requires_grad], cotangent)
        largest = max(1, *(math.ceil(each.abs().max()) for each in gradients))
        calls.append({**call, "topic": f"{topic}-gradient", "dtypes": WIDE_FLOATS, "accuracy": "composite",
                      "magnitude": largest, "cotangent": store(cotangent, 17),
                      "outputs": [store(each, 13) for each in gradients]})


def unary():
    x = torch.cat([SPECIALS, floats(15)])
    exact = dict(neg=torch.neg, abs=torch.abs, sign=torch.sign, floor=torch.floor, ceil=torch.ceil, round=torch.round,
                 trunc=torch.trunc, isNan=torch.isnan, isInf=torch.isinf, isFinite=torch.isfinite,
                 logicalNot=torch.logical_not, relu=torch.relu)
    for op, answer in exact.items():
        record(op, [x], answer)
    for op in ["square", "sqrt", "rsqrt", "reciprocal"]:
        record(op, [x], getattr(torch, op), "arithmetic")
    record("leakyRelu", [x, 0.25], lambda x: F.leaky_relu(x, 0.25))

    # PyTorch's softplus turns into x at 20 unless told otherwise.
    smooth = {op: getattr(torch, op) for op in "exp expm1 log log1p log2 sin cos tan tanh erf sigmoid".split()}
    smooth.update(silu=F.silu, softplus=lambda x: F.softplus(x, threshold=700))
    far = torch.tensor([2.0**power * sign for power in (-100, -30, -12, -6, 3, 4, 5, 6) for sign in (1.25, -1.125)])
    for op, answer in smooth.items():
        periodic = op in ("sin", "cos", "tan")
        record(op, [x], answer, "transcendental", magnitude=int(periodic))
        if op != "tan":
            record(op, [far * 1024 if periodic else far], answer, "transcendental", int(periodic), "far", WIDE_FLOATS)

    # PyTorch's GELU cancels for negative x, so its own error is absolute, and its answer at infinity varies by kernel.
    finite = floats(24, low=-6, high=6)
    record("gelu", [finite], F.gelu, "transcendental", 1, gradient=True)
    record("gelu", [finite, {"approximate": "tanh"}], lambda x: F.gelu(x, approximate="tanh"), "transcendental", 1, "tanh")
    for op in ["tanh", "sigmoid", "softplus", "silu", "erf"]:
        record(op, [floats(8)], smooth[op], "transcendental", topic="finite", dtypes=WIDE_FLOATS, gradient=True)

    # Beyond an integer's range a cast is undefined in PyTorch.
    record("cast", [floats(16) * 20, "int32"], lambda x: x.int(), topic="to-int32")
    record("cast", [floats(16, low=0) * 60, "uint8"], lambda x: x.to(torch.uint8), topic="to-uint8")
    record("cast", [x, "bool"], lambda x: x.bool(), topic="to-bool")
    between = torch.tensor([2049, 2051, 65519, 65520, -1e6, 1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-11 + 2**-20])
    record("cast", [between, "float16"], lambda x: x.half(), topic="to-float16", dtypes=WIDE_FLOATS)


def binary():
    special = list(pairs(SPECIALS))
    finite = list(pairs(torch.tensor([7, -7, 0.75, -2.5, 3, 0])))
    whole = list(pairs(torch.tensor([1, -1, 2, -7, 46341, 2**31 - 1, 1 - 2**31], dtype=torch.int32)))
    comparisons = dict(equal=torch.eq, notEqual=torch.ne, less=torch.lt, lessEqual=torch.le, greater=torch.gt,
                       greaterEqual=torch.ge, logicalAnd=torch.logical_and, logicalOr=torch.logical_or,
                       logicalXor=torch.logical_xor, minimum=torch.minimum, maximum=torch.maximum)
    for op, answer in comparisons.items():
        record(op, special, answer)
    arithmetic = dict(add=torch.add, sub=torch.sub, mul=torch.mul, floorDiv=torch.floor_divide, remainder=torch.remainder)
    for op, answer in {**arithmetic, "div": torch.div}.items():
        record(op, special, answer, "arithmetic")
    for op in ["floorDiv", "remainder"]:
        record(op, finite, arithmetic[op], "arithmetic", topic="signs")
    for op, answer in arithmetic.items():
        record(op, whole, answer, topic="integers")
    for op in ["pow", "atan2"]:
        record(op, special, getattr(torch, op), "transcendental")
        record(op, [floats(8, low=0.25), floats(8)], getattr(torch, op), "transcendental", topic="finite", gradient=True)
    record("pow", [ints(-9, 10, 24), ints(0, 14, 24)], torch.pow, topic="integers")
    record("div", [ints(-99, 99, 8), ints(1, 9, 8)], lambda a, b: (a / b).float(), "arithmetic", topic="integers")
    for op, answer in dict(add=torch.add, sub=torch.sub, mul=torch.mul).items():
        record(op, [ints(0, 256, 12, dtype=torch.uint8) for _ in "ab"], answer, topic="integers")
    for op, answer in dict(bitwiseAnd=torch.bitwise_and, bitwiseOr=torch.bitwise_or, bitwiseXor=torch.bitwise_xor).items():
        record(op, whole, answer)
    for op, answer in dict(shiftLeft=torch.bitwise_left_shift, shiftRight=torch.bitwise_right_shift).items():
        record(op, [ints(-2**31, 2**31, 24), ints(0, 34, 24)], answer)
    record("prelu", [floats(3, 4), floats(4)], F.prelu, "arithmetic", gradient=True)
    record("where", [ints(0, 2, 9, dtype=torch.bool), SPECIALS, floats(2, 1)], torch.where)
    record("clamp", [SPECIALS, -1, 2], lambda x: x.clamp(-1, 2))


def reductions():
    x = floats(3, 4, 5)
    special = torch.stack([*pairs(SPECIALS[[0, 2, 6, 7, 8]]), torch.zeros(28)], 1)
    # Each with the accuracy, and the most that the sizes of five terms add up to.
    table = dict(
        sum=(torch.sum, "sum", 20), mean=(torch.mean, "sum", 4), prod=(torch.prod, "sum", 0),
        max=(torch.amax, "exact", 0), min=(torch.amin, "exact", 0),
        argMax=(torch.argmax, "exact", 0), argMin=(torch.argmin, "exact", 0),
        all=(torch.all, "exact", 0), any=(torch.any, "exact", 0),
        hasNonFinite=(lambda x, axis: (~x.isfinite()).any(axis), "exact", 0),
        logSumExp=(torch.logsumexp, "composite", 1),
        variance=(lambda x, axis: x.var(axis, correction=0), "sum", 0),
        std=(lambda x, axis: x.std(axis, correction=0), "sum", 0))
    for op, (answer, accuracy, magnitude) in table.items():
        differentiable = op in ("mean", "prod", "logSumExp", "std")
        record(op, [x, -1], lambda x: answer(x, -1), accuracy, magnitude, gradient=differentiable)
        record(op, [special, 1], lambda x: answer(x, 1), accuracy, magnitude, "special", WIDE_FLOATS)
    record("sum", [x, [0, 2], {"keepDims": True}], lambda x: x.sum((0, 2), keepdim=True), topic="axes")
    record("sum", [ints(0, 256, 3, 9, dtype=torch.uint8), 1], lambda x: x.sum(1))
    record("argMax", [x], torch.argmax, topic="whole")
    record("max", [floats(3, 9).round().clamp(max=2), 1], lambda x: x.amax(1), topic="ties", gradient=True)
    record("variance", [x, 1, {"correction": 1}], lambda x: x.var(1), "sum", topic="sample")


def order():
    x = torch.cat([SPECIALS, SPECIALS, floats(6).round()])[torch.randperm(24)].reshape(2, 12)
    record("cumSum", [floats(3, 7), 0], lambda x: x.cumsum(0), gradient=True)
    for topic, descending in dict(ascending=False, descending=True).items():
        args = [x, -1, {"descending": descending}]
        record("sort", args, lambda x: x.sort(descending=descending, stable=True).values, topic=topic)
        record("argSort", args, lambda x: x.argsort(descending=descending, stable=True), topic=topic)
    # No ties, whose order PyTorch's topk leaves open.
    distinct = torch.randperm(18).reshape(2, 9).double()
    record("topK", [distinct, 3], lambda x: x.topk(3))
    record("topK", [distinct, 1, {"axis": 0, "largest": False}], lambda x: x.topk(1, 0, False), topic="smallest")


def linear_algebra():
    # Sums of a few products of sixteenths are exact in float32.
    record("matmul", [floats(2, 1, 3, 5), floats(2, 5, 4)], torch.matmul, "arithmetic", gradient=True)
    record("matmul", [floats(5), floats(2, 5, 3)], torch.matmul, "arithmetic", topic="vector")
    record("matmul", [ints(-2**20, 2**20, 3, 4), ints(-2**20, 2**20, 4, 2)], torch.matmul)
    options = {"alpha": 0.5, "beta": -2, "c": floats(4), "transposeA": True, "transposeB": True}
    record("gemm", [floats(5, 3), floats(4, 5), options], lambda a, b, c: torch.addmm(c, a.T, b.T, beta=-2, alpha=0.5),
           "arithmetic", gradient=True)
    for topic, (spec, *shapes) in dict(batch=("bij,bkj->bki", (2, 3, 4), (2, 2, 4)), trace=("iij->j", (3, 3, 2))).items():
        record("einsum", [spec, *(floats(*shape) for shape in shapes)], lambda *xs: torch.einsum(spec, *xs),
               "arithmetic", topic=topic)


def shapes():
    x, y = torch.arange(24.0).reshape(2, 3, 4), floats(2, 1, 4)
    for op, args, answer in [
        ("reshape", [x, [4, -1]], lambda x: x.reshape(4, -1)),
        ("permute", [x, [2, 0, 1]], lambda x: x.permute(2, 0, 1)),
        ("transpose", [x], lambda x: x.mT),
        ("squeeze", [y], torch.squeeze),
        ("unsqueeze", [y, -1], lambda y: y.unsqueeze(-1)),
        ("broadcastTo", [y, [2, 2, 2, 4]], lambda y: y.expand(2, 2, 2, 4)),
        ("flip", [x, 1], lambda x: x.flip(1)),
        ("tile", [y, [2, 2]], lambda y: y.tile(2, 2)),
        ("concat", [[x, y], 1], lambda x, y: torch.cat([x, y], 1)),
        ("stack", [[y, -y], -1], lambda a, b: torch.stack([a, b], -1)),
        ("split", [x, 3, 2], lambda x: x.split(3, 2)),
        ("chunk", [x, 2, 1], lambda x: x.chunk(2, 1)),
        ("pad", [y, [[0, 1], [0, 0], [2, 1]], 7], lambda y: F.pad(y, (2, 1, 0, 0, 0, 1), value=7)),
        ("tril", [x, 1], lambda x: x.tril(1)),
        ("triu", [x, -1], lambda x: x.triu(-1)),
        ("slice", [x, -1, None, [1, None, 2]], lambda x: x[-1, :, 1::2]),
        ("take", [x, ints(-3, 3, 2, 2), 1], lambda x, i: x[:, i]),
        ("takeAlongAxis", [x, ints(0, 4, 2, 1, 5), 2], lambda x, i: x.take_along_dim(i.long(), 2)),
        ("scatterAdd", [x, ints(0, 3, 2, 4, 3), floats(2, 4, 4), 1], lambda x, i, u: x.scatter_add(1, i.long(), u)),
        ("oneHot", [ints(0, 4, 2, 3), 4], lambda i: F.one_hot(i.long(), 4).float()),
        ("zeros", [[2, 3], "$options"], lambda: torch.zeros(2, 3)),
        ("ones", [[3], "$options"], lambda: torch.ones(3)),
        ("full", [[2], -1.5, "$options"], lambda: torch.full((2,), -1.5)),
        ("arange", [3, -2, -0.75, "$options"], lambda: torch.arange(3, -2, -0.75)),
        ("linspace", [-1, 2, 7, "$options"], lambda: torch.linspace(-1, 2, 7)),
        ("eye", [3, "$options"], lambda: torch.eye(3)),
    ]:
        record(op, args, answer, dtypes=WIDE_FLOATS if op != "oneHot" else None)


def rows():
    x, weight, bias = floats(3, 11), floats(11, low=-1, high=1), floats(11, low=-1, high=1)
    masked = torch.tensor([[0, -INF, 1], [-INF, -INF, -INF], [1, NAN, 0], [1000, 1001, -1000]])
    for op, answer, magnitude in [("softmax", torch.softmax, 0), ("logSoftmax", torch.log_softmax, 1)]:
        record(op, [x], lambda x: answer(x, -1), "composite", magnitude, gradient=True)
        record(op, [x, 0], lambda x: answer(x, 0), "composite", magnitude, "first-axis")
        record(op, [masked], lambda x: answer(x, -1), "composite", magnitude, "special")
    record("layerNorm", [x, weight, bias], lambda x, w, b: F.layer_norm(x, (11,), w, b), "composite", 1, gradient=True)
    record("rmsNorm", [x, weight], lambda x, w: F.rms_norm(x, (11,), w, 1e-6), "composite", gradient=True)
    # So small that the default eps decides the answer.
    record("layerNorm", [x / 512], lambda x: F.layer_norm(x, (11,)), "composite", 1, "default-eps")
    record("rmsNorm", [x / 512], lambda x: F.rms_norm(x, (11,), eps=1e-6), "composite", 0, "default-eps")
    record("layerNorm", [x, None, None, {"eps": 0.5}], lambda x: F.layer_norm(x, (11,), eps=0.5), "composite", 1, "eps")


def attend(q, k, v, mask=None, keyLengths=None, causal=False, window=None, softcap=None, scale=None, blockSize=None):
    """PyTorch's attention. What it has no option for becomes part of its mask."""
    queries, keys = q.shape[-2], k.shape[-2]
    count = keys if keyLengths is None else keyLengths.reshape(-1, 1, 1, 1)
    key = torch.arange(keys)
    lead = keys - queries if keyLengths is None else (count - queries).clamp(min=0)
    own = torch.arange(queries)[:, None] + (0 if causal == "topLeft" else lead)
    visible = (key < count) & torch.ones(queries, keys, dtype=torch.bool)
    if causal:
        visible = visible & (key <= own) & (key > own - (window or INF))
    bias = torch.zeros(())
    if mask is not None:
        visible, bias = (visible & mask, bias) if mask.dtype == torch.bool else (visible, mask)
    if softcap:
        scores = q @ k.repeat_interleave(q.shape[-3] // k.shape[-3], -3).mT * (scale or q.shape[-1] ** -0.5)
        bias = bias + softcap * torch.tanh(scores / softcap) - scores
    return F.scaled_dot_product_attention(q, k, v, torch.where(visible, bias, -INF), scale=scale, enable_gqa=True)


def attention():
    bool_mask = torch.rand(3, 5) < 0.6
    bool_mask[1] = False
    lengths = torch.tensor([4, 2], dtype=torch.int32)
    table = {
        "values": {}, "scale": {"scale": 0.25}, "causal": {"causal": True}, "top-left": {"causal": "topLeft"},
        "window": {"causal": True, "window": 2}, "softcap": {"softcap": 1.5}, "bool-mask": {"mask": bool_mask},
        "float-mask": {"mask": floats(4, 3, 5)}, "key-lengths": {"keyLengths": lengths, "causal": True},
        "blocks": {"causal": True, "blockSize": 2},
        "every-option": {"mask": floats(3, 5), "keyLengths": lengths, "causal": True, "window": 3, "softcap": 2},
    }
    for topic, options in table.items():
        batch = 2 if "keyLengths" in options else 1
        q, k = floats(batch, 4, 3, 4, low=-2, high=2), floats(batch, 2, 5, 4, low=-2, high=2)
        v = floats(batch, 2, 5, 4, low=-1, high=1)
        names = [name for name, value in options.items() if isinstance(value, torch.Tensor)]
        record("attention", [q, k, v, options],
               lambda q, k, v, *extras: attend(q, k, v, **{**options, **dict(zip(names, extras))}),
               "composite", 1, topic, ALL_FLOATS if topic in ("values", "causal") else WIDE_FLOATS,
               gradient=topic in ("causal", "float-mask", "softcap"))
    # Several blocks of keys in any kernel.
    long = [floats(1, 2, 4, low=-2, high=2), floats(1, 300, 4, low=-2, high=2), floats(1, 300, 4, low=-1, high=1)]
    record("attention", [*long, {"causal": True}], lambda *qkv: attend(*qkv, causal=True), "composite", 1, "long")


def rotate(x, base=10000, offset=0, interleaved=False, frequencies=None):
    """PyTorch has no RoPE, so each pair is a complex number here, which is multiplied by one of length 1."""
    rows, dim = x.shape[-2:]
    if frequencies is None:
        frequencies = base ** (-torch.arange(0, dim, 2) / dim)
    angles = (offset + torch.arange(rows))[:, None] * frequencies.double()
    sides = x.unflatten(-1, (-1, 2)).unbind(-1) if interleaved else x.chunk(2, -1)
    turned = torch.complex(*sides) * torch.polar(torch.ones_like(angles), angles)
    return torch.stack([turned.real, turned.imag], -1 if interleaved else -2).flatten(-2)


def layers():
    def record_options(op, args, answer, table, magnitude, accuracy="composite", gradients=()):
        """A call for each set of options, which `answer` takes under Python's names. The first is in every dtype."""
        for index, (topic, options) in enumerate(table.items()):
            named = {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), name): value
                     for name, value in options.items()}
            count = sum(isinstance(arg, torch.Tensor) for arg in args)
            record(op, [*args, options], lambda *given: answer(*given[:count], **named), accuracy, magnitude, topic,
                   WIDE_FLOATS if index else ALL_FLOATS, topic in gradients)

    torch.manual_seed(0)
    unit = lambda *shape: floats(*shape, low=-1, high=1)
    record_options("rope", [unit(2, 3, 8)], rotate, {
        "values": {}, "interleaved": {"interleaved": True, "base": 500, "offset": 7},
        "tensor-offset": {"offset": torch.tensor(41, dtype=torch.int32)},
    }, 1, gradients=["values"])
    # One float32 product would miss these by a hundred times the tolerance, and PyTorch's float64 one by more than ours.
    for topic, options in {"far": {"offset": 1_000_003, "base": 500_000},
                           "frequencies": {"offset": 250_001, "frequencies": (torch.rand(8) * 3).float()}}.items():
        record("rope", [unit(3, 16), options], lambda x, *_: rotate(x, **options), "composite", 1, topic, ["float32"])

    # Sums of a few products of sixteenths are exact in float32.
    record_options("conv1d", [unit(2, 2, 9), unit(3, 2, 4), unit(3)], F.conv1d, {
        "values": {}, "strided": {"stride": 3, "padding": 2, "dilation": 2}, "same": {"padding": "same"},
    }, 0, "arithmetic", ["strided"])
    record_options("conv2d", [unit(4, 5, 4), unit(2, 2, 3, 2), unit(2)], F.conv2d, {
        "values": {"groups": 2, "stride": [2, 1], "padding": [1, 0]},
        "same": {"groups": 2, "padding": "same", "dilation": [2, 1]},
    }, 0, "arithmetic", ["values"])
    record_options("conv2d", [unit(2, 2, 4, 4), unit(4, 1, 2, 2), None], F.conv2d,
                   {"depthwise": {"groups": 2, "stride": 2, "padding": "valid"}}, 0, "arithmetic", ["depthwise"])

    # Whole numbers below zero: many ties, and padding that would win if it were zeros.
    record_options("maxPool2d", [unit(1, 2, 6, 5).round() - 2, [3, 2]], lambda x, **o: F.max_pool2d(x, (3, 2), **o), {
        "values": {}, "overlapping": {"stride": 1, "padding": 1}, "dilated": {"stride": 1, "dilation": 2},
        "ceil-mode": {"stride": 2, "padding": 1, "ceilMode": True},
    }, 0, "exact", ["overlapping"])
    record_options("avgPool2d", [unit(2, 6, 5), [3, 2]], lambda x, **o: F.avg_pool2d(x, (3, 2), **o), {
        "values": {}, "ceil-mode": {"stride": 2, "padding": 1, "ceilMode": True}, "divisor": {"divisorOverride": 5},
        "padding-left-out": {"stride": 2, "padding": 1, "ceilMode": True, "countIncludePad": False},
    }, 0, "arithmetic", ["padding-left-out"])
    for op, answer in dict(maxPool2d=F.max_pool2d, avgPool2d=F.avg_pool2d).items():
        record(op, [SPECIALS.reshape(1, 3, 3), 2, {"stride": 1, "padding": 1}], lambda x: answer(x, 2, 1, 1),
               "arithmetic", topic="special")

    weight = floats(5, low=0.25, high=2)
    record_options("crossEntropy", [floats(4, 5), torch.tensor([4, -100, 0, 2], dtype=torch.int32)],
                   lambda x, ids, **o: F.cross_entropy(x, ids.long(), **o), {
        "values": {}, "each": {"reduction": "none"}, "smoothed": {"weight": weight, "labelSmoothing": 0.25},
    }, 1)
    record_options("crossEntropy", [floats(2, 5, 3), ints(0, 3, 2, 3)], lambda x, ids, **o: F.cross_entropy(x, ids.long(), **o), {
        "more-axes": {"ignoreIndex": 1, "reduction": "none", "weight": weight}, "sum": {"reduction": "sum"},
    }, 1)
    record_options("crossEntropy", [floats(3, 5), floats(3, 5, low=0, high=0.5)], F.cross_entropy, {
        "probabilities": {"labelSmoothing": 0.5}, "weighted-probabilities": {"weight": weight},
    }, 1, gradients=["probabilities"])
    masked = torch.tensor([[0, -INF, 1], [0, -INF, 1], [1, NAN, 0], [1, NAN, 0], [1000, 1001, -1000]])
    record("crossEntropy", [masked, torch.tensor([0, 1, 0, -100, 0], dtype=torch.int32), {"reduction": "none"}],
           lambda x, ids: F.cross_entropy(x, ids.long(), reduction="none"), "composite", 1, "special", WIDE_FLOATS)
    record_options("mseLoss", [floats(3, 4), floats(3, 4)], F.mse_loss,
                   {"values": {}, "sum": {"reduction": "sum"}, "each": {"reduction": "none"}}, 0, "arithmetic", ["values"])
    # The only calls of dropout whose answers are not random.
    record("dropout", [SPECIALS, 1], lambda x: F.dropout(x, 1), topic="all")
    record("dropout", [SPECIALS, 0.5, {"training": False}], lambda x: F.dropout(x, 0.5, False), topic="none")


def unpack(words, ranges, bits):
    top = 2**bits - 1
    codes = ((words.long().unsqueeze(2) >> torch.arange(0, 32, bits)) & top).reshape(len(words), -1, 8)
    return torch.lerp(ranges[..., :1], ranges[..., 1:], codes / top).flatten(1)


def quantized():
    for bits in (4, 8):
        top, shifts = 2**bits - 1, torch.arange(0, 32, bits)

        def pack(weight):
            groups = weight.unflatten(1, (-1, 8))
            low, high = groups.amin(2, keepdim=True), groups.amax(2, keepdim=True)
            codes = ((groups - low) / (high - low) * top).round().long().reshape(len(weight), -1, len(shifts))
            return (codes << shifts).sum(2).to(torch.uint32), torch.cat([low, high], 2)

        # Each group spans `top` steps of 1/16, and its other elements lie a quarter of a step off, far from any tie.
        inner = torch.randint(1, top, (3, 2, 6)) + torch.randint(-1, 2, (3, 2, 6)) / 4
        steps = torch.cat([torch.tensor([top, 0.0]).expand(3, 2, 2), inner], 2)
        weight = (steps / 16 + floats(3, 2, 1, low=-4, high=0)).flatten(1)
        layout, topic = {"bits": bits, "groupSize": 8}, f"{bits}-bits"
        packed = {**layout, **dict(zip(["codes", "ranges"], pack(weight)))}
        record("quantize", [weight, layout], pack, topic=topic)
        record("dequantize", [packed], lambda *parts: unpack(*parts, bits), "arithmetic", 16, topic)
        record("quantizedMatmul", [floats(2, 16), packed, floats(3)],
               lambda x, words, ranges, bias: F.linear(x, unpack(words, ranges, bits), bias), "sum", 64, topic)


def remaining_gradients():
    """Results have eight elements where they can, so that a backend reuses the kernels that weigh and sum them."""
    def gradient(op, args, answer, topic="finite"):
        record(op, args, answer, topic=topic, gradient="only")

    torch.manual_seed(0)
    # Kinks and ties are among them.
    x = torch.tensor([0, 1, -1, 2, 0.5, -2.5, 3, -0.25])
    y = torch.tensor([0.75, 1, -3, 1.5, 0.375, -2.5, -1.75, 2])
    positive, grid, other = floats(8, low=0.25), floats(2, 4), floats(2, 4)
    for op in "neg abs sign square exp expm1 sin cos tan floor ceil round trunc relu".split():
        gradient(op, [x], getattr(torch, op))
    for op in "sqrt rsqrt reciprocal log log1p log2".split():
        gradient(op, [positive], getattr(torch, op))
    for op in "add sub mul div minimum maximum remainder".split():
        gradient(op, [x, y], getattr(torch, op))
    gradient("floorDiv", [x, y], lambda a, b: a.div(b, rounding_mode="floor"))
    gradient("pow", [x, 3], lambda x: x**3, "whole-exponent")
    gradient("gelu", [x, {"approximate": "tanh"}], lambda x: F.gelu(x, approximate="tanh"), "tanh")
    gradient("leakyRelu", [x, 0.25], lambda x: F.leaky_relu(x, 0.25))
    # Off the bounds, where versions of PyTorch differ.
    gradient("clamp", [x, -0.75, 1.5], lambda x: x.clamp(-0.75, 1.5))
    gradient("where", [x > 0, x, y], torch.where)
    gradient("cast", [x, "float32"], lambda x: x.float())
    gradient("dropout", [x, 1], lambda x: F.dropout(x, 1), "all")

    rows, ids = floats(8, 3), torch.tensor([[3, 0, 3, 1], [2, 2, 0, 1]], dtype=torch.int32)
    distinct = torch.randperm(12).reshape(2, 6).double()
    for op, args, answer in [
        ("sum", [rows, 1], lambda x: x.sum(1)),
        ("min", [rows.round(), 1], lambda x: x.amin(1)),
        ("variance", [rows, 1], lambda x: x.var(1, correction=0)),
        ("sort", [distinct[:, :4]], lambda x: x.sort().values),
        ("topK", [distinct, 4], lambda x: x.topk(4)),
        ("einsum", ["iij,ik->jk", floats(3, 3, 2), floats(3, 4)], lambda a, b: torch.einsum("iij,ik->jk", a, b)),
        ("contiguous", [x], torch.clone),
        ("reshape", [grid, [-1]], lambda x: x.reshape(-1)),
        ("permute", [floats(2, 2, 2), [2, 0, 1]], lambda x: x.permute(2, 0, 1)),
        ("transpose", [grid], lambda x: x.mT),
        ("squeeze", [x[None]], torch.squeeze),
        ("unsqueeze", [x, 0], lambda x: x[None]),
        ("broadcastTo", [x[:4], [2, 4]], lambda x: x.expand(2, 4)),
        ("flip", [x], lambda x: x.flip(0)),
        ("tile", [x[:4], [2]], lambda x: x.tile(2)),
        ("concat", [[x[:3], y[:5]]], lambda a, b: torch.cat([a, b])),
        ("stack", [[x[:4], y[:4]]], lambda a, b: torch.stack([a, b])),
        ("split", [floats(11), 8], lambda x: x.split(8)),
        ("chunk", [floats(16), 2], lambda x: x.chunk(2)),
        ("slice", [floats(17), [1, None, 2]], lambda x: x[1::2]),
        ("pad", [x, [[2, -2]], 7], lambda x: F.pad(x, (2, -2), value=7)),
        ("tril", [grid, 1], lambda x: x.tril(1)),
        ("triu", [grid, 1], lambda x: x.triu(1)),
        ("take", [x, ids], lambda x, i: x[i]),
        ("takeAlongAxis", [grid, ids, 1], lambda x, i: x.take_along_dim(i.long(), 1)),
        ("scatterAdd", [grid, ids, other, 1], lambda x, i, u: x.scatter_add(1, i.long(), u)),
    ]:
        gradient(op, args, answer)

    packed = {"bits": 4, "groupSize": 8, "codes": ints(0, 2**32, 2, 1, dtype=torch.uint32), "ranges": floats(2, 1, 2)}
    gradient("dequantize", [packed], lambda words, ranges: unpack(words, ranges, 4))
    gradient("quantizedMatmul", [floats(4, 8), packed, floats(2)],
             lambda x, words, ranges, bias: F.linear(x, unpack(words, ranges, 4), bias))

    # With the identity for values, attention gives its weights.
    qkv = [floats(1, 4, 3, 4, low=-2, high=2), floats(1, 2, 5, 4, low=-2, high=2), floats(1, 2, 5, 4, low=-1, high=1)]
    record("attentionWithWeights", [*qkv, {"causal": True}],
           lambda q, k, v: [attend(q, k, values, causal=True) for values in (v, torch.eye(5).expand(1, 2, 5, 5))],
           "composite", 1, dtypes=WIDE_FLOATS, gradient=True)


def paged():
    """Each sequence by itself, on a copy of its pages."""
    def answer(q, k, v, table, lengths, starts):
        def one(pages, length, start, end):
            keys, values = (pool[None, :, pages].flatten(2, 3)[:, :, :length] for pool in (k, v))
            return attend(q[None, start:end].transpose(1, 2), keys, values, causal=True, window=12)[0].transpose(0, 1)

        return torch.cat([one(*sequence) for sequence in zip(table, lengths, starts, starts[1:])])

    q, k, v = floats(9, 4, 8, low=-2, high=2), floats(2, 2, 16, 8, low=-2, high=2), floats(2, 2, 16, 8, low=-1, high=1)
    lists = {"pageTable": [[1, 0], [0, 0]], "keyLengths": [21, 7], "queryStarts": [0, 8, 9]}
    options = {name: torch.tensor(values, dtype=torch.int32) for name, values in lists.items()}
    record("pagedAttention", [q, k, v, {**options, "window": 12}], answer, "composite", 1, dtypes=WIDE_FLOATS)


def both(op, args, answer, accuracy="exact", magnitude=0, topic="values", gradient=True):
    """A value and a gradient of an op that is made of others. Narrow floats are tried against the reference alone."""
    has_floats = any(isinstance(arg, torch.Tensor) and arg.dtype == torch.float64 for arg in args)
    record(op, args, answer, accuracy, magnitude, topic, WIDE_FLOATS if has_floats else None, gradient)


def special_functions():
    sizes = [2.0**-100, 2.0**-30, 2.0**-12, 1 - 2.0**-23, 1 + 2.0**-23, 9, 20.5, 64, 89.25, 2.0**28, 2.0**29, 2.0**100]
    x = torch.cat([SPECIALS, floats(15), torch.tensor(sizes), -torch.tensor(sizes)])
    inside, wide, above = floats(8, low=-0.9375, high=0.9375), floats(8, low=-8, high=8), floats(8, low=1.25)
    corners = torch.tensor([-3.5, -3, -1, 0, 0.5, 3, 3.5, 100])
    for op, answer, smooth in [
        ("asin", torch.asin, inside), ("acos", torch.acos, inside), ("atanh", torch.atanh, inside),
        ("atan", torch.atan, wide), ("asinh", torch.asinh, corners), ("acosh", torch.acosh, above),
        ("sinh", torch.sinh, corners[:7].repeat(4)), ("cosh", torch.cosh, wide), ("log10", torch.log10, above),
        ("elu", F.elu, corners), ("hardSwish", F.hardswish, corners), ("mish", F.mish, corners),
        # F.hardsigmoid's gradient has only the digits of float32.
        ("hardSigmoid", lambda x: F.relu6(x + 3) / 6, corners),
    ]:
        both(op, [x], answer, "transcendental", 1e-30 * (op == "mish"), gradient=False)
        both(op, [smooth], answer, gradient="only")
    both("elu", [wide, 0.5], lambda x: F.elu(x, 0.5), "transcendental", topic="alpha")
    both("log10", [10.0 ** torch.tensor([*range(11), 0])], torch.log10, topic="powers-of-ten", gradient=False)
    record("bitwiseNot", [ints(-(2**31), 2**31, 8)], torch.bitwise_not)
    record("bitwiseNot", [ints(0, 256, 8, dtype=torch.uint8)], torch.bitwise_not)
    record("bitwiseNot", [floats(8) > 0], torch.bitwise_not)


def rearranging():
    x, grid = floats(2, 3, 4), floats(3, 4)
    both("flatten", [x, 1], lambda x: x.flatten(1))
    both("roll", [grid, -5, 1], lambda x: x.roll(-5, 1))
    both("roll", [grid, 5], lambda x: x.roll(5), topic="flat", gradient=False)
    both("roll", [grid, [1, 2], [0, 1]], lambda x: x.roll((1, 2), (0, 1)), topic="two-axes", gradient=False)
    both("repeatInterleave", [grid, 2, 0], lambda x: x.repeat_interleave(2, 0))
    both("repeatInterleave", [grid, [1, 0, 3], 0], lambda x: x.repeat_interleave(torch.tensor([1, 0, 3]), 0), topic="counts")
    both("diagonal", [x, 2], lambda x: x.diagonal(2, -2, -1))
    both("diagonal", [x, -1], lambda x: x.diagonal(-1, -2, -1), topic="below", gradient=False)
    both("outer", [floats(3), floats(4)], torch.outer)
    both("slice", [x, 1, "...", [1, 3]], lambda x: x[1, ..., 1:3], topic="ellipsis", gradient=False)
    for mode in ["reflect", "replicate", "circular"]:
        both("pad", [grid[None], [[0, 0], [2, -1], [1, 3]], mode], lambda x: F.pad(x, (1, 3, 2, -1), mode), topic=mode)

    zeros = torch.tensor([[2, 0, 3, -0.5, 0, 4, 1, 2], [1.5, -2, 0, 3, 0.25, 2, 2, 1], [3, 2, 1, -1, 0.5, 2, 4, 3]])
    both("cumProd", [zeros, 1], lambda x: x.cumprod(1), "arithmetic")
    big = 2.0**100
    steep = torch.tensor([[1 / big, big, big, 1 / big, 3, 1, 1, 1], [0, big, big, big, 1, 1, 1, 1], [2, INF, -1, 1, 0, 1, 1, 1]])
    both("cumProd", [steep, 1], lambda x: x.cumprod(1), "arithmetic", topic="steep", gradient=False)
    record("cumProd", [ints(-99, 99, 8)], lambda x: x.cumprod(0, dtype=torch.int32))

    distinct = torch.tensor([[3, 0], [1, 2]], dtype=torch.int32)
    both("scatter", [grid, distinct, floats(2, 2), 1], lambda x, i, u: x.scatter(1, i.long(), u))
    both("scatter", [grid, ints(0, 4, 3, 8), floats(3, 8), 1], lambda x, i, u: x.scatter(1, i.long(), u), topic="repeats",
         gradient=False)
    both("scatter", [grid, distinct, 7, 1], lambda x, i: x.scatter(1, i.long(), 7), topic="number")
    mask = torch.tensor([True, False, False, True])
    both("maskedFill", [grid, mask, -2.5], lambda x, m: x.masked_fill(m, -2.5))
    both("maskedSelect", [grid, mask], torch.masked_select, gradient=False)
    both("nonzero", [x * (x > 1)], torch.nonzero, gradient=False)
    rows = floats(3, 11).round().sort()[0]
    for side in ["left", "right"]:
        both("searchSorted", [rows, grid.round(), {"side": side}], lambda s, v: torch.searchsorted(s, v, side=side), topic=side,
             gradient=False)
    # With certain outcomes, PyTorch's random numbers do not matter.
    both("bernoulli", [(grid > 0).double()], torch.bernoulli, gradient=False)
    both("multinomial", [F.one_hot(torch.tensor([7, 4, 6, 5]), 8) * 3.0, 4, {"replacement": True}], lambda w: torch.multinomial(w, 4, True), gradient=False)


def image_layers():
    x, weight, bias = floats(2, 4, 2, 2), floats(4), floats(4)
    both("batchNorm", [x, None, None, weight, bias, {"training": True}], lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
         "composite", 4, "training")
    # F.batch_norm has no gradient for its statistics.
    statistics = [floats(4).float(), floats(4, low=0.25).float()]
    both("batchNorm", [x, *statistics, weight, bias, {"eps": 0.25}],
         lambda x, m, v, w, b: F.batch_norm(x, m.double(), v.double(), w, b, eps=0.25), "composite", 4)
    both("groupNorm", [x, 2, weight, bias], lambda x, w, b: F.group_norm(x, 2, w, b), "composite", 4)

    both("convTranspose1d", [floats(2, 3), floats(2, 2, 3), floats(2), {"dilation": 2, "padding": 1, "outputPadding": 1}],
         lambda x, w, b: F.conv_transpose1d(x, w, b, dilation=2, padding=1, output_padding=1), "sum", 16)
    options = {"stride": 2, "padding": 1, "outputPadding": [1, 0], "groups": 2}
    both("convTranspose2d", [floats(1, 2, 2, 3), floats(2, 1, 3, 4), floats(2), options],
         lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, (1, 0), 2), "sum", 16)

    image = floats(1, 1, 7, 3)
    for topic, x, options in [
        ("nearest", image, {"scaleFactor": [0.7, 2.7]}),
        ("nearest-doubled", image[:, :, :2], {"scaleFactor": 2}),
        ("nearest-exact", image, {"size": [4, 8], "mode": "nearest-exact"}),
        ("area", image, {"size": [4, 4], "mode": "area"}),
        ("linear", floats(1, 1, 5), {"scaleFactor": 1.7, "mode": "linear"}),
        ("recomputed", floats(1, 1, 5), {"scaleFactor": 1.7, "mode": "linear", "recomputeScaleFactor": True}),
        ("trilinear", floats(1, 1, 3, 3, 3), {"size": [2, 2, 4], "mode": "trilinear"}),
        *((f"{mode}{suffix}", image, {"size": [4, 4], "mode": mode, **extra}) for mode in ["bilinear", "bicubic"]
          for suffix, extra in [("", {}), ("-corners", {"alignCorners": True}), ("-antialias", {"antialias": True})]),
    ]:
        named = {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): value for key, value in options.items()}
        both("interpolate", [x, options], lambda x: F.interpolate(x, **named), "exact" if "nearest" in topic else "sum", 4, topic,
             gradient=topic == "nearest" or topic.startswith("bi"))
    both("adaptiveAvgPool2d", [image, [4, 4]], lambda x: F.adaptive_avg_pool2d(x, 4), "sum", 4)
    both("adaptiveAvgPool2d", [floats(2, 4, 4), [2, None]], lambda x: F.adaptive_avg_pool2d(x, (2, None)), "sum", 4, "even")


def target_losses():
    x, target, chances = floats(3, 4), floats(3, 4), floats(3, 4, low=0.0625, high=1)
    none = {"reduction": "none"}
    both("l1Loss", [x, target], F.l1_loss, "sum")
    both("huberLoss", [x, target, {"delta": 1.5}], lambda x, t: F.huber_loss(x, t, delta=1.5), "sum")
    op, binary = "binaryCrossEntropyWithLogits", F.binary_cross_entropy_with_logits
    both(op, [x * torch.tensor([0, 1, 8, 64]), chances], binary, "composite")
    both(op, [x, chances, {**none, "weight": floats(3, 1), "posWeight": floats(4, low=0)}],
         lambda x, t, w, p: binary(x, t, w, reduction="none", pos_weight=p), "composite", topic="weighted", gradient=False)
    both("klDiv", [x, chances, {"reduction": "batchmean"}], lambda x, t: F.kl_div(x, t, reduction="batchmean"), "composite", 4)
    both("klDiv", [x, chances * (target > 0), none], lambda x, t: F.kl_div(x, t, reduction="none"), "composite", 4, "zeros", False)
    both("klDiv", [x, -chances, {**none, "logTarget": True}], lambda x, t: F.kl_div(x, t, reduction="none", log_target=True),
         "composite", 4, "logarithms")
    ids = torch.tensor([2, -100, 0], dtype=torch.int32)
    both("nllLoss", [x, ids], lambda x, i: F.nll_loss(x, i.long()), "sum", 4)
    both("nllLoss", [floats(2, 4, 4), ints(0, 4, 2, 4), {"weight": floats(4, low=0.25), "ignoreIndex": 1}],
         lambda x, i, w: F.nll_loss(x, i.long(), w, ignore_index=1), "sum", 4, "weighted", False)


for section in (unary, binary, reductions, order, linear_algebra, shapes, rows, attention, layers, quantized,
                remaining_gradients, paged, special_functions, rearranging, image_layers, target_losses):
    section()

lines = ",\n".join(json.dumps(call, separators=(",", ":")) for call in calls)
target = Path(__file__).parent.parent / "src/fixtures/pytorch.json"
target.write_text(f'{{"torch":"{torch.__version__.split("+")[0]}","calls":[\n{lines}\n]}}\n')
print(f"{len(calls)} calls, {target.stat().st_size} bytes")
