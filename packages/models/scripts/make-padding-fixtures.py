"""Writes test/fixtures/padding.expected.json: what transformers computes for a padded batch with the tiny checkpoints.

    pip install torch transformers
    python packages/models/scripts/make-padding-fixtures.py
"""

import torch
from recording import FIXTURES, rounded, write
from transformers import AutoModelForCausalLM

IDS = torch.tensor([[0, 0, 0, 17, 200], [5, 80, 3, 0, 0], [0, 9, 0, 41, 120]])
MASK = (IDS != 0).long()
LOGITS = 8


def record(name):
    model = AutoModelForCausalLM.from_pretrained(FIXTURES / name, dtype=torch.float32)
    # These are the positions that transformers' own `generate` gives a padded batch.
    positions = (MASK.cumsum(1) - 1).clamp(min=0)
    output = model(IDS, attention_mask=MASK, position_ids=positions, output_hidden_states=True)
    tokens = MASK.bool()
    return {"logits": rounded(output.logits[tokens][:, :LOGITS]), "states": rounded(output.hidden_states[-1][tokens])}


with torch.no_grad():
    recorded = {name: record(f"tiny-{name}") for name in ["gpt2", "llama"]}
    write("padding.expected.json", {"ids": IDS.tolist(), "mask": MASK.tolist(), **recorded})
