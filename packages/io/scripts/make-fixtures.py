"""Writes test/fixtures: files from NumPy and safetensors, and one of ours after safetensors has read it back.

    npm run build
    pip install numpy safetensors ml_dtypes
    python packages/io/scripts/make-fixtures.py
"""

import json
import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

PACKAGE = Path(__file__).resolve().parent.parent
FIXTURES = PACKAGE / "test" / "fixtures"
METADATA = {"format": "np", "note": "é 🧵"}

# What each type becomes when we load it.
LOADED = {
    **{name: name for name in ["float64", "float32", "float16", "int32", "uint32", "uint8", "bool"]},
    **{name: "int32" for name in ["int8", "int16", "int64"]},
    **{name: "uint32" for name in ["uint16", "uint64"]},
    "bfloat16": "float32",
}

# Loads each file and saves it again.
REWRITE = """
import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { loadNpy, loadSafetensors, saveNpy, saveSafetensors } from '@tensorloom/io';

registerBackend(cpu());
await init();
const [from, to, ...names] = process.argv.slice(1);
for (const name of names) await saveNpy(await loadNpy(`${from}/${name}`), `${to}/${name}`);
const { tensors, metadata } = await loadSafetensors(`${from}/theirs.safetensors`);
await saveSafetensors(tensors, `${from}/ours.safetensors`, { metadata });
"""


def sample(name):
    """Six values that use every byte, and reach the ends of what both the type and its loaded form hold."""
    if name == "bool":
        return np.array([[True, False, False], [True, True, False]])
    if "float" in name:
        return np.array([[0.1, -2.5, 1e-3], [3e4, 0, np.pi]]).astype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    low, high = max(np.iinfo(name).min, np.iinfo(LOADED[name]).min), min(np.iinfo(name).max, np.iinfo(LOADED[name]).max)
    return np.array([[low, 1, 2], [high // 3, high - 1, high]], dtype=name)


def as_loaded(array):
    return array.astype(LOADED[array.dtype.name], order="C")


def describe(array):
    loaded = as_loaded(array)
    values = (loaded.astype("uint8") if loaded.dtype == bool else loaded).ravel().tolist()
    return {"dtype": loaded.dtype.name, "shape": list(loaded.shape), "values": values}


def require_same(ours, theirs):
    np.testing.assert_array_equal(ours, as_loaded(theirs), strict=True)


def write_arrays():
    cube = np.arange(24, dtype="float32").reshape(2, 3, 4)
    arrays = {name: sample(name) for name in LOADED if name != "bfloat16"}
    arrays |= {f"big-endian-{name}": sample(name).astype(np.dtype(name).newbyteorder(">")) for name in ["float16", "float64", "int16", "int64", "uint32"]}
    arrays |= {"scalar": np.array(7, "float32"), "vector": cube[0, 0], "empty": cube[:, :0], "fortran": np.asfortranarray(cube)}
    arrays |= {"fortran-big-endian": np.asfortranarray(cube.astype(">i4")), "version-2": cube, "version-3": cube}
    for name, array in arrays.items():
        with open(FIXTURES / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(int(name[-1]), 0) if name.startswith("version") else None)
    return {f"{name}.npy": array for name, array in arrays.items()}


def write_tensors():
    tensors = {name: sample(name) for name in LOADED}
    tensors |= {"__proto__": np.array(7, "float32"), "重み 🧵": np.arange(3, dtype="uint8"), "empty": np.zeros((0, 3), "float32")}
    save_file(tensors, FIXTURES / "theirs.safetensors", METADATA)
    return tensors


FIXTURES.mkdir(exist_ok=True)
arrays, tensors = write_arrays(), write_tensors()

with tempfile.TemporaryDirectory() as folder:
    subprocess.run(["node", "--input-type=module", "-e", REWRITE, FIXTURES, folder, *arrays], cwd=PACKAGE.parent.parent, check=True)
    for name, array in arrays.items():
        require_same(np.load(Path(folder) / name), array)

with safe_open(FIXTURES / "ours.safetensors", "numpy") as ours:
    assert ours.metadata() == METADATA and sorted(ours.keys()) == sorted(tensors)
    for name, tensor in tensors.items():
        require_same(ours.get_tensor(name), tensor)

expected = {
    "metadata": METADATA,
    "tensors": [[name, describe(tensor)] for name, tensor in tensors.items()],
    "arrays": [[name, describe(array)] for name, array in arrays.items()],
}
(FIXTURES / "expected.json").write_text(json.dumps(expected) + "\n")
