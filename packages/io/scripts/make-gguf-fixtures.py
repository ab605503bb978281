"""Writes test/fixtures/gguf: every supported type in one file, the same in three parts, and what Python's gguf unpacks.

It needs gguf and numpy.
"""

import pathlib

import gguf
import numpy as np

FOLDER = pathlib.Path(__file__).resolve().parent.parent / "test/fixtures/gguf"
TYPES = ["F32", "F16", "BF16", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K"]
random = np.random.default_rng(0)


def random_tensor(kind):
    size, length = gguf.GGML_QUANT_SIZES[kind]
    if size == 1:
        return gguf.quantize(random.normal(size=(3, 5)).astype(np.float32), kind)
    shape = (2, 1, 3) if size == 32 else (2, 2)
    blocks = random.integers(0, 256, (*shape, length), np.uint8)
    at, count = (208, 1) if kind.name == "Q6_K" else (0, 1 if kind.name.endswith("_0") else 2)
    scales = random.normal(scale=0.01, size=(*shape, count)).astype(np.float16)
    # Real files have subnormal scales.
    scales.flat[0] = 3e-6
    blocks[..., at : at + 2 * count] = scales.view(np.uint8)
    return blocks.reshape(*shape[:-1], -1)


def write(name, tensors, **options):
    writer = gguf.GGUFWriter(FOLDER / name, "test", **options)
    for kind, value in dict(uint8=200, int8=-3, uint16=60000, int16=-300, uint32=2**31, int32=-7).items():
        getattr(writer, f"add_{kind}")(kind, value)
    for kind, value in dict(uint64=2**63 + 1, int64=-(2**40), float32=0.5, float64=0.1, bool=True).items():
        getattr(writer, f"add_{kind}")(kind, value)
    writer.add_array("texts", ["warp", "\ufeffwéft", "", "🧵"])
    writer.add_array("lists", [[1, 2], [3]])
    for key, (data, kind) in tensors.items():
        writer.add_tensor(key, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


FOLDER.mkdir(exist_ok=True)
kinds = [gguf.GGMLQuantizationType[name] for name in TYPES]
tensors = {kind.name: (random_tensor(kind), kind) for kind in kinds}
write("types.gguf", tensors)
write("split.gguf", tensors, split_max_tensors=4)
write("unpacked.gguf", {name: (gguf.dequantize(data, kind), None) for name, (data, kind) in tensors.items()})
