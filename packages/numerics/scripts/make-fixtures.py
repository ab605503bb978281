"""Records PyTorch's answers for the tests. Run it from the repository's root:

    python packages/numerics/scripts/make-fixtures.py

pytorch.json has values and two orders of gradients, computed in float64. residuals.json has what PyTorch's float32 solvers leave on
the matrices of test/residuals.cases.ts.
"""

import json
import math
from pathlib import Path

import torch
from torch import fft, linalg

FIXTURES = Path(__file__).parent.parent / "test" / "fixtures"
torch.manual_seed(0)
calls = []


def floats(*shape):
    """Short in print, and exact in float32."""
    return (torch.randn(shape, dtype=torch.float64) * 64).round() / 64


def regular(*shape):
    """Well-conditioned, but only with pivoting: the large elements are off the diagonal, and the first is zero."""
    a = floats(*shape) + 4 * torch.eye(shape[-1]).roll(1, 0)
    a[..., 0, 0] = 0
    return a


def definite(*shape):
    a = floats(*shape)
    return a @ a.mT + 2 * torch.eye(shape[-1])


def matrix(rows):
    return torch.tensor(rows, dtype=torch.float64)


def loss(tensors):
    """As in test/pytorch.cases.ts."""
    return sum((x.flatten() * torch.arange(1 + i, 1 + i + x.numel()).double().cos()).sum() for i, x in enumerate(tensors))


def listed(x, digits=8):
    values = [float(f"{value:.{digits}g}") for value in x.flatten().tolist()]
    return {"shape": list(x.shape), "values": [v if math.isfinite(v) else json.dumps(v) for v in values]}


def complex_of(re, im=None):
    return re if im is None else torch.complex(re, im)


def eigh(a):
    values, vectors = linalg.eigh(a)
    return values, vectors * vectors[..., :1, :].sign()


def svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    signs = u[..., :1, :].sign()
    return (u * signs, s, vh * signs.mT) if a.numel() else (u, s, vh)


def stft(x, window=None, *, nFft, hopLength=None, center=True):
    window = torch.ones(nFft, dtype=x.dtype) if window is None else window
    return torch.stft(x, nFft, hopLength, len(window), window, center, return_complex=True)


def norm(x, ord=None, axis=None, keepDims=False):
    return linalg.norm(x, float(ord) if ord in ("Infinity", "-Infinity") else ord, axis, keepDims)


OPS = {
    "solve": linalg.solve,
    "solveTriangular": lambda a, b, upper=False: linalg.solve_triangular(a, b, upper=upper),
    "cholesky": linalg.cholesky,
    "inv": linalg.inv,
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "qr": linalg.qr,
    "lstsq": lambda a, b: linalg.lstsq(a, b, driver="gelsd").solution,
    "eigh": eigh,
    "svd": svd,
    "norm": norm,
    "fft": lambda *x, n=None, axis=-1: fft.fft(complex_of(*x), n, axis),
    "ifft": lambda *x, n=None, axis=-1: fft.ifft(complex_of(*x), n, axis),
    "rfft": lambda x, n=None, axis=-1: fft.rfft(x, n, axis),
    "irfft": lambda *x, n=None, axis=-1: fft.irfft(complex_of(*x), n, axis),
    "stft": stft,
}


def gradients_of(tensors, inputs):
    total = loss(tensors)
    found = torch.autograd.grad(total, inputs, create_graph=True, allow_unused=True) if total.requires_grad else [None] * len(inputs)
    return [torch.zeros_like(x) if gradient is None else gradient for x, gradient in zip(inputs, found)]


def record(op, topic, *inputs, orders=2, **options):
    inputs = [x.float().double().requires_grad_() for x in inputs]
    result = OPS[op](*inputs, **options)
    levels = [list(result) if isinstance(result, tuple) else [result.real, result.imag] if result.is_complex() else [result]]
    for _ in range(orders):
        levels.append(gradients_of(levels[-1], inputs))
    answers = [[listed(x) for x in level] for level in levels]
    calls.append({"op": op, "topic": topic, "inputs": [listed(x, 12) for x in inputs], "options": options, "answers": answers})


def record_solvers():
    record("solve", "a batch", regular(2, 4, 4), floats(2, 4, 3))
    record("solve", "a batch of vectors", regular(2, 4, 4), floats(2, 4))
    record("solve", "one vector for a batch", regular(2, 4, 4), floats(4), orders=1)
    record("solve", "one matrix for a batch", regular(4, 4), floats(2, 4, 3), orders=1)
    record("solve", "batches that broadcast", regular(2, 1, 3, 3), floats(3, 3, 2), orders=1)
    record("solve", "a tiny first pivot", matrix([[1e-20, 1], [1, 1]]), matrix([1, 2]), orders=0)
    record("solve", "tiny elements", regular(4, 4) * 1e-30, floats(4), orders=0)
    record("solve", "1 × 1", matrix([[4]]), matrix([2]))
    record("solve", "empty", floats(0, 0), floats(0, 2), orders=0)
    record("solve", "no right sides", regular(3, 3), floats(3, 0), orders=0)
    record("solve", "an empty batch", floats(0, 3, 3), floats(3), orders=0)
    for upper in (False, True):
        record("solveTriangular", f"upper {upper}".lower(), floats(2, 4, 4) + 4 * torch.eye(4), floats(2, 4, 3), upper=upper)
    record("cholesky", "a batch", definite(2, 4, 4))
    record("cholesky", "only the lower triangle", definite(4, 4).tril() + floats(4, 4).triu(1), orders=1)
    record("cholesky", "huge elements", definite(4, 4) * 1e30, orders=0)
    for op in ("inv", "det", "slogdet"):
        record(op, "a batch", regular(2, 4, 4))
    record("det", "an even permutation", regular(5, 5), orders=1)
    record("det", "singular", matrix([[1, 2, 3], [2, 4, 6], [1, 0, 5]]), orders=1)
    record("slogdet", "singular", matrix([[1, 2], [2, 4]]), orders=0)
    record("slogdet", "beyond the range of det", regular(4, 4) * 1e30, orders=0)
    for op in ("cholesky", "inv", "det", "slogdet"):
        record(op, "1 × 1", matrix([[4]]), orders=1)
        record(op, "empty", floats(2, 0, 0), orders=0)

    record("lstsq", "tall", floats(2, 6, 3), floats(2, 6, 2))
    record("lstsq", "wide", floats(2, 3, 6), floats(2, 3, 2))
    record("lstsq", "a vector", floats(6, 3), floats(6), orders=1)
    deficient = (floats(6, 2) * 4).round() @ (floats(2, 4) * 4).round()
    record("lstsq", "rank-deficient", deficient, floats(6, 2), orders=1)
    record("lstsq", "rank-deficient and wide", deficient.T, floats(4, 2), orders=1)
    record("lstsq", "zeros", torch.zeros(6, 3), floats(6, 2), orders=0)
    record("lstsq", "badly scaled columns", floats(6, 3) * matrix([1e-6, 1, 1e6]), floats(6, 2), orders=0)
    record("lstsq", "1 × 1", matrix([[4]]), matrix([[2]]), orders=1)
    record("lstsq", "no columns", floats(3, 0), floats(3, 2), orders=0)


def record_decompositions():
    for op in ("qr", "svd"):
        record(op, "square", regular(2, 4, 4) * matrix([1, 2, 3, 4]) + 0.5)
        record(op, "tall", floats(5, 3))
        record(op, "wide", floats(3, 5))
        record(op, "huge elements", floats(5, 3) * 1e30, orders=0)
        record(op, "tiny elements", floats(5, 3) * 1e-30, orders=0)
        record(op, "1 × 1", matrix([[-4]]), orders=1)
    record("qr", "already triangular", floats(4, 4).triu(), orders=0)
    record("qr", "a column of zeros", floats(5, 3) * matrix([1, 0, 1]), orders=0)
    record("eigh", "a batch", definite(2, 4, 4) - 6 * torch.eye(4))
    record("eigh", "only the lower triangle", floats(5, 5), orders=1)
    record("eigh", "equal elements on the diagonal", matrix([[2, 1], [1, 2]]), orders=1)
    record("eigh", "tiny elements", definite(4, 4) * 1e-30, orders=0)
    record("eigh", "1 × 1", matrix([[-4]]), orders=1)
    for op, shape in (("qr", (3, 0)), ("qr", (0, 3)), ("svd", (0, 3)), ("svd", (0, 4, 3)), ("eigh", (0, 0))):
        record(op, f"empty {list(shape)}", floats(*shape), orders=0)

    record("norm", "all elements", floats(2, 3, 4))
    record("norm", "zeros", torch.zeros(3), orders=1)
    record("norm", "a zero, with ord 0.5", matrix([1, 0, -2]), ord=0.5, orders=1)
    record("norm", "huge elements", floats(4) * 1e30, orders=1)
    record("norm", "tiny elements", floats(4) * 1e-30, ord=3, orders=0)
    record("norm", "infinity", matrix([1, math.inf]), orders=0)
    record("norm", "empty", floats(2, 0), axis=1, orders=0)
    for ord in (0, 1, 2, 3, -2, "Infinity", "-Infinity"):
        record("norm", f"vectors, with ord {ord}", floats(3, 4), ord=ord, axis=0, orders=1)
    for ord in ("fro", "nuc", 1, -1, 2, -2, "Infinity", "-Infinity"):
        record("norm", f"matrices, with ord {ord}", floats(3, 2, 4), ord=ord, axis=[2, 0], keepDims=ord == 2, orders=1)


def record_transforms():
    for op in ("fft", "ifft", "irfft"):
        record(op, "short", floats(2, 6), floats(2, 6))
        record(op, "cut, along the first axis", floats(7, 2, 3), floats(7, 2, 3), n=5, axis=0, orders=1)
        record(op, "padded to two stages", floats(9), floats(9), n=40, orders=1)
    record("fft", "real, and prime", floats(131), orders=1)
    record("ifft", "padded to a prime", floats(5), floats(5), n=131, orders=1)
    record("fft", "one element", floats(1), floats(1), orders=1)
    record("rfft", "even", floats(2, 48))
    record("rfft", "odd, along the first axis", floats(7, 2), axis=0, orders=1)
    record("stft", "the defaults", floats(20), nFft=8, orders=1)
    record("stft", "a batch, with a window", floats(2, 20), floats(8), nFft=8, hopLength=5)
    record("stft", "a short window, not centred", floats(20), floats(4), nFft=7, hopLength=3, center=False, orders=1)


# What follows makes the same matrices as test/residuals.cases.ts.
SIZE, SIDES = 512, 8


def noise(seed, rows, columns):
    bits = (torch.arange(rows * columns) + seed * 1000003) * 0x9E3779B1 & 0xFFFFFFFF
    bits = (bits ^ (bits >> 15)) * 0x85EBCA6B & 0xFFFFFFFF
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35 & 0xFFFFFFFF
    return ((bits >> 8).double() / 2**23 - 1).reshape(rows, columns)


def orthogonal(seed):
    """The sine transform, with its rows and columns shuffled."""
    rows, columns = noise(seed, 2, SIZE).argsort(stable=True) + 1
    return math.sqrt(2 / (SIZE + 1)) * (math.pi * (rows[:, None] * columns).double() / (SIZE + 1)).sin()


def graded(condition, left, right):
    return (orthogonal(left) * condition ** (-torch.arange(SIZE).double() / (SIZE - 1))) @ orthogonal(right).T


def backward_error(a, x, b):
    a, x, b = a.double(), x.double(), b.double()
    return ((a @ x - b).norm() / (a.norm() * x.norm())).item()


def residuals():
    general = {"random": noise(1, SIZE, SIZE), "condition 1e4": graded(1e4, 2, 3), "condition 1e8": graded(1e8, 2, 3)}
    general["scaled rows"] = general["random"] * 10 ** (4 * noise(4, SIZE, 1))
    symmetric = {"condition 1e2": graded(1e2, 2, 2), "condition 1e6": graded(1e6, 2, 2)}
    b, identity = noise(5, SIZE, SIDES).float(), torch.eye(SIZE)
    found = {}
    for name, a in general.items():
        a = a.float()
        found[f"solve: {name}"] = backward_error(a, linalg.solve(a, b), b)
        found[f"inv: {name}"] = backward_error(a, linalg.inv(a), identity)
        found[f"qr: {name}"] = backward_error(*linalg.qr(a), a)
        # On a CPU, PyTorch drops small singular values, as we do by default. The driver that it has on a GPU drops none.
        found[f"lstsq: {name}"] = backward_error(a, linalg.lstsq(a, b, driver="gelsd").solution, b)
        found[f"lstsq with rcond 0: {name}"] = backward_error(a, linalg.lstsq(a, b, driver="gels").solution, b)
        u, s, vh = linalg.svd(a)
        found[f"svd: {name}"] = backward_error(u * s, vh, a)
    for name, a in symmetric.items():
        a = a.float()
        lower = linalg.cholesky(a)
        found[f"cholesky: {name}"] = backward_error(lower, lower.T, a)
        values, vectors = linalg.eigh(a)
        found[f"eigh: {name}"] = backward_error(a, vectors, vectors.double() * values)
    for name, shift in (("dominant", 16), ("ill-conditioned", 2)):
        a = (general["random"] + shift * identity).tril().float()
        found[f"solveTriangular: {name}"] = backward_error(a, linalg.solve_triangular(a, b, upper=False), b)
    return {name: float(f"{value:.3g}") for name, value in sorted(found.items())}


record_solvers()
record_decompositions()
record_transforms()
lines = [json.dumps(call, ensure_ascii=False, separators=(",", ":")) for call in calls]
(FIXTURES / "pytorch.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf8")
(FIXTURES / "residuals.json").write_text(json.dumps(residuals(), indent=2) + "\n")
