"""PyTorch on CUDA as a yardstick. It speaks src/worker/protocol.ts, and times as src/worker/timing.ts does."""

import json
import math
import os
import sys
import time

MESSAGE_DESCRIPTOR = 3
BATCHES = 5
# As in src/rows/inputs.ts.
SEED = 20240229
INPUT_STRIDE = 100003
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
        send(status="done", result=measure(task["workload"], task["sample"], job["settings"]["batchMilliseconds"]))
        torch.cuda.empty_cache()
except Exception as error:
    send(status="failed", reason=f"{type(error).__name__}: {error}")
