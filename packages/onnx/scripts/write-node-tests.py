"""Writes the node tests of the installed `onnx` package to a folder, in ONNX's own layout, for `node-tests.js`.

Usage: python write-node-tests.py FOLDER
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

with warnings.catch_warnings(action="ignore"):
    cases = collect_testcases(None)

for case in cases:
    graph = case.model.graph
    if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
        continue
    folder = Path(sys.argv[1], case.name)
    for index, data_set in enumerate(case.data_sets):
        data = folder / f"test_data_set_{index}"
        data.mkdir(parents=True, exist_ok=True)
        for side, values in zip(["input", "output"], data_set):
            for place, value in enumerate(values):
                proto = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
                (data / f"{side}_{place}.pb").write_bytes(proto.SerializeToString())
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
