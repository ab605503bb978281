"""Writes test/fixtures/training.json: what PyTorch's optimizers do, in float64.

    pip install torch && python scripts/make-training-fixture.py
"""

import json
import re
from pathlib import Path

import torch
from torch import nn
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)

VOCABULARY, LENGTH, WIDTH = 7, 6, 8


def floats(*shape):
    """Exact in float16."""
    return torch.randint(-16, 17, shape) / 16


def store(item):
    return {"shape": list(item.shape), "values": [float(f"{value:.9g}") for value in item.flatten().tolist()]}


class Transformer(nn.Module):
    """As in test/transformer.js."""

    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.empty(LENGTH, WIDTH))
        options = {"dim_feedforward": 16, "dropout": 0, "activation": "gelu", "norm_first": True, "batch_first": True}
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(WIDTH, 2, **options) for _ in range(2))
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids):
        x = self.tokens(ids) + self.positions
        for layer in self.layers:
            x = layer(x, nn.Transformer.generate_square_subsequent_mask(LENGTH).double())
        return self.head(self.norm(x)).flatten(0, 1)


def transformer_run():
    """Twenty steps of AdamW, with clipping, a warm-up and a cosine."""
    model = Transformer()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.copy_(floats(*parameter.shape) / 2 + bool(re.search(r"norm\d?\.weight", name)))
    state = {name: store(parameter) for name, parameter in model.named_parameters()}
    matrices, vectors = ([p for p in model.parameters() if (p.ndim > 1) == wanted] for wanted in (True, False))
    optimizer = torch.optim.AdamW([{"params": matrices}, {"params": vectors, "weight_decay": 0}], 0.03, weight_decay=0.1)
    phases = [LinearLR(optimizer, 1 / 4, total_iters=3), CosineAnnealingLR(optimizer, 16, 0.003)]
    schedule = SequentialLR(optimizer, phases, [4])
    steps = []
    for _ in range(20):
        ids = (torch.randint(VOCABULARY, (3, 1)) + 2 * torch.arange(LENGTH + 1)) % VOCABULARY
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(ids[:, :-1]), ids[:, 1:].flatten())
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 1)
        steps.append({"ids": ids.tolist(), "lr": schedule.get_last_lr()[0], "loss": loss.item(), "norm": norm.item()})
        optimizer.step()
        schedule.step()
    return {"state": state, "steps": steps}


def optimizer_runs():
    """Each optimizer on the same gradients. `late` has none at first, and none in the fourth step."""
    start = {"weight": floats(2, 3), "late": floats(2)}
    gradients = [{name: floats(*p.shape) for name, p in start.items() if name != "late" or step not in (0, 1, 3)} for step in range(6)]
    runs = []
    for name, options in [
        ("SGD", {}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "weightDecay": 0.2}),
        ("SGD", {"lr": 0.1, "momentum": 0.8, "dampening": 0.3}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weightDecay": 0.2}),
        ("Adam", {}),
        ("Adam", {"lr": 0.1, "betas": (0.5, 0.9), "eps": 0.01, "weightDecay": 0.2}),
        ("Adam", {"lr": 0.1, "betas": (0.0, 0.0)}),
        ("AdamW", {}),
        ("AdamW", {"lr": 0.1, "betas": (0.5, 0.9), "eps": 0.01, "weightDecay": 0.2}),
    ]:
        parameters = {key: nn.Parameter(value.clone()) for key, value in start.items()}
        named = {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): value for key, value in options.items()}
        optimizer = getattr(torch.optim, name)(parameters.values(), **named)
        for given in gradients:
            for key, parameter in parameters.items():
                parameter.grad = given[key].clone() if key in given else None
            optimizer.step()
        runs.append({"name": name, "options": options, "end": parameters})
    return {"start": start, "gradients": gradients, "runs": runs}


fixture = {"torch": torch.__version__.split("+")[0], "transformer": transformer_run(), "optimizers": optimizer_runs()}
target = Path(__file__).parent.parent / "test/fixtures/training.json"
target.write_text(json.dumps(fixture, separators=(",", ":"), default=store, allow_nan=False) + "\n")
print(f"{target.stat().st_size} bytes")
