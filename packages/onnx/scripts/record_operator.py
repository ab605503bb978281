"""Builds a small graph, and records what ONNX Runtime answers. `make-operator-answers.py` has the graphs."""

import base64

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

onnxruntime.set_default_logger_severity(4)
random = np.random.default_rng(0)
cases = []


def floats(*shape, low=-2, high=2, dtype=np.float32):
    return np.asarray(random.uniform(low, high, shape).round(2), dtype)


def positive(*shape, dtype=np.float32):
    return floats(*shape, low=0.1, high=0.9, dtype=dtype)


def whole(low, high, *shape, dtype=np.int64):
    return np.asarray(random.integers(low, high, shape), dtype)


def flags(*shape):
    return whole(0, 2, *shape, dtype=bool)


def codes(*shape, dtype=np.uint8):
    return whole(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, *shape, dtype=dtype)


def stored(value, dtype=None):
    """An initializer. Plain numbers and lists are initializers too, and arrays are the graph's inputs."""
    array = np.asarray(value, dtype)
    return numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float64 else array)


def node(op, inputs, outputs, **attributes):
    domain, _, name = op.replace("ms.", "com.microsoft.").rpartition(".")
    return helper.make_node(name, inputs, outputs, domain=domain or None, **attributes)


def case(op, *inputs, outputs="y", **options):
    """One node. `outputs` has a letter for each output, or `_` for one that is not wanted."""
    settings = {key: options.pop(key) for key in ["opset", "gradient", "by_reference"] if key in options}
    named = {chr(ord("A") + i): value for i, value in enumerate(inputs)}
    results = [name.strip("_") for name in outputs]
    made = node(op, [name if value is not None else "" for name, value in named.items()], results, **options)
    graph([made], {name: value for name, value in named.items() if value is not None}, results, **settings)


def graph(nodes, values, outputs, opset=22, gradient=False, by_reference=False):
    """With `by_reference` the answers are those of ONNX's own evaluator, for what ONNX Runtime does not have."""
    fed = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    kept = {name: value if hasattr(value, "dims") else stored(value) for name, value in values.items() if name not in fed}
    for name, tensor in kept.items():
        tensor.name = name
    ports = [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in fed.items()]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs if name]
    domains = {each.domain for each in nodes} - {""}
    model = helper.make_model(
        helper.make_graph(nodes, "g", ports, results, kept.values()),
        opset_imports=[helper.make_opsetid("", opset), *[helper.make_opsetid(domain, 1) for domain in domains]],
        ir_version=10,
    )
    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain.intra_op_num_threads = 1
    session = ReferenceEvaluator(model) if by_reference else onnxruntime.InferenceSession(model.SerializeToString(), plain)
    answers = session.run(None, fed)
    cases.append(
        {
            "ops": [".".join(filter(None, [each.domain, each.op_type])) for each in nodes],
            "model": base64.b64encode(model.SerializeToString()).decode(),
            "inputs": {name: listed(value) for name, value in fed.items()},
            "outputs": {port.name: listed(value) for port, value in zip(results, answers)},
            **({"gradient": True} if gradient else {}),
        }
    )


def listed(array):
    """JSON has no NaN or infinity, so those are strings."""
    array = np.asarray(array)
    if array.dtype.kind != "f":
        return {"shape": array.shape, "values": array.astype(np.int64).ravel().tolist()}
    spelt = lambda x: float(f"{x:.6g}") if np.isfinite(x) else str(x).replace("inf", "Infinity").replace("nan", "NaN")
    return {"shape": array.shape, "values": [spelt(x) for x in array.ravel().tolist()]}
