"""PyTorch on CUDA as a yardstick. It speaks src/worker/protocol.ts, and times as src/worker/timing.ts does."""

import itertools
import json
import math
import os
import sys
import time

MESSAGE_DESCRIPTOR = 3
BATCHES = 5
DECODING_RUNS = 3
# As in src/rows.
SEED = 20240229
INPUT_STRIDE = 100003
GROUP_SIZE = 32
LOW_32_BITS = 0xFFFFFFFF


def send(**message):
    os.write(MESSAGE_DESCRIPTOR, (json.dumps(message) + "\n").encode())


def make_input(index, shape, dtype):
    start = SEED + index * INPUT_STRIDE
    bits = torch.arange(start, start + math.prod(shape), device="cuda") * 0x9E3779B1 & LOW_32_BITS
    bits = (bits ^ (bits >> 15)) * 0x85EBCA6B & LOW_32_BITS
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35 & LOW_32_BITS
    kept = 11 if dtype == "float16" else 24
    values = (bits >> (32 - kept)).float() / 2 ** (kept - 1) - 1
    return values.to(getattr(torch, dtype)).reshape(shape)


def function_of(operation):
    """Eager throughout: torch.compile would take longer than the whole benchmark."""
    functional = torch.nn.functional

    def chain(*inputs):
        ops = {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "maximum": torch.clamp_min, "minimum": torch.clamp_max}
        x = inputs[0]
        for step in operation["steps"]:
            operand = step["operand"]
            x = ops[step["op"]](x, inputs[operand["input"]] if isinstance(operand, dict) else operand)
        return x

    return {
        "matmul": functional.linear if operation.get("transposeRight") else torch.matmul,
        "linear": functional.linear,
        "add": torch.add,
        "chain": chain,
        "sum": lambda x: x.sum(operation["axis"]),
        "softmax": lambda x: x.softmax(-1),
        "layerNorm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias, operation["eps"]),
        "transpose": lambda x: x.T.contiguous(),
        # The fused kernels need a batch axis.
        "attention": lambda q, k, v: functional.scaled_dot_product_attention(
            q[None], k[None], v[None], is_causal=operation["causal"]
        ),
        # Its `is_causal` would align the query with the first key.
        "cachedAttention": lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, enable_gqa=True),
    }[operation["kind"]]


def measure(workload, sample, batch_milliseconds):
    function = function_of(workload["operation"])
    inputs = [make_input(i, shape, workload["dtype"]) for i, shape in enumerate(workload["inputs"])]
    sets = [[x.clone() for x in inputs] for _ in range(workload["copies"])]
    latest = None

    def time_one(calls):
        nonlocal latest
        start = time.perf_counter()
        for i in range(calls):
            latest = function(*sets[i % len(sets)])
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / calls

    time_one(2)
    calls = 1
    while (estimate := time_one(calls)) * calls < batch_milliseconds / 4:
        calls *= 4
    calls = math.ceil(batch_milliseconds / estimate)
    batches = [time_one(calls) for _ in range(BATCHES)]

    rows = latest.reshape(-1, (workload["output"] or [1])[-1])[sample["rows"]][:, sample["columns"]].tolist()
    values = [[value if math.isfinite(value) else None for value in row] for row in rows]
    return {"milliseconds": sorted(batches)[BATCHES // 2], "batches": batches, "callsPerBatch": calls, "values": values}


def make_gpt2(model):
    """The weights of src/rows/gpt2.ts, made in the same order."""
    width = model["width"]
    numbers = itertools.count()

    def parameter(shape, spread, center=0):
        return center + spread * make_input(next(numbers), shape, "float32")

    def matrix(shape, spread, group_axis):
        levels = ((8 * parameter(shape, 1)).floor() + 0.5) / 7.5
        grouped = levels.transpose(0, group_axis)
        grouped[0::GROUP_SIZE] = grouped[0::GROUP_SIZE].sign()
        grouped[1::GROUP_SIZE] = -grouped[0::GROUP_SIZE]
        return spread * levels

    def norm():
        weight, bias = parameter([width], 0.25, 1), parameter([width], 0.05)
        return lambda x: torch.nn.functional.layer_norm(x, [width], weight, bias, model["eps"])

    def projection(inputs, outputs, gain):
        weight, bias = matrix([inputs, outputs], gain / math.sqrt(inputs), 0), parameter([outputs], 0.05)
        return lambda x: torch.addmm(bias, x, weight)

    def block():
        norm_1, to_qkv, from_heads = norm(), projection(width, 3 * width, 2.5), projection(width, width, 0.5)
        norm_2, up, down = norm(), projection(width, 4 * width, 1.5), projection(4 * width, width, 1.5)
        shape = [2, 1, model["heads"], len(model["prompt"]) + model["tokens"], width // model["heads"]]
        cache = torch.zeros(shape, device="cuda")

        def forward(x, position):
            qkv = to_qkv(norm_1(x)).view(3, 1, model["heads"], 1, -1)
            cache[:, :, :, position : position + 1] = qkv[1:]
            attended = torch.nn.functional.scaled_dot_product_attention(qkv[0], *cache[:, :, :, : position + 1])
            x = x + from_heads(attended.reshape(1, width))
            return x + down(torch.nn.functional.gelu(up(norm_2(x)), approximate="tanh"))

        return forward

    embedding, positions = matrix([model["vocabulary"], width], 0.25, 1), matrix([model["positions"], width], 1, 1)
    blocks = [block() for _ in range(model["layers"])]
    final_norm = norm()

    def step(token, position):
        x = embedding[token] + positions[position]
        for forward in blocks:
            x = forward(x, position)
        return (final_norm(x) @ embedding.T).argmax(-1)

    return step


def measure_decoding(model):
    """Times the tokens that src/worker/measure-decoding.ts does."""
    step = make_gpt2(model)

    def decode(count):
        for position, given in enumerate(model["prompt"]):
            token = step(torch.tensor([given], device="cuda"), position)
        tokens, arrivals = [], []
        for position in range(len(model["prompt"]), len(model["prompt"]) + count):
            tokens.append(token.item())
            arrivals.append(time.perf_counter())
            token = step(token, position)
        return tokens, (arrivals[-2] - arrivals[1]) * 1e3 / (count - 3)

    decode(4)
    values, batches = zip(*(decode(model["tokens"]) for _ in range(DECODING_RUNS)))
    milliseconds = sorted(batches)[DECODING_RUNS // 2]
    return {"milliseconds": milliseconds, "batches": batches, "callsPerBatch": model["tokens"], "values": values}


def perform(workload, sample, batch_milliseconds):
    operation = workload["operation"]
    if "quantization" in operation:
        return {"status": "unsupported", "reason": "it has no public quantised product"}
    if operation["kind"] == "decoding":
        return {"status": "done", "result": measure_decoding(operation)}
    return {"status": "done", "result": measure(workload, sample, batch_milliseconds)}


try:
    job = json.load(sys.stdin.buffer)
    # Imported here, so that its absence is reported like any other failure.
    import torch

    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch finds no CUDA device")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    version = f"{torch.__version__}, eager, TF32 off"
    send(status="ready", identity={"version": version, "adapter": torch.cuda.get_device_name(), "boundsChecks": False})
    for task in job["tasks"]:
        send(**perform(task["workload"], task["sample"], job["settings"]["batchMilliseconds"]))
        torch.cuda.empty_cache()
except Exception as error:
    send(status="failed", reason=f"{type(error).__name__}: {error}")
