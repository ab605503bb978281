"""Writes test/fixtures/fine-tuning.expected.json: PEFT's losses over some steps, from adapters that are fixtures too."""

import peft
import torch
from recording import FIXTURES, edit_json, write
from transformers import AutoModelForCausalLM

STEPS, LR, MAX_NORM = 12, 0.01, 1.0


def make_gpt2_adapter():
    """As training starts: one factor is zeros."""
    config = peft.LoraConfig(r=4, target_modules=["c_attn", "c_proj"], fan_in_fan_out=True, task_type="CAUSAL_LM")
    folder = FIXTURES / "fresh-adapter"
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(FIXTURES / "tiny-gpt2"), config)
    model.save_pretrained(folder)
    (folder / "README.md").unlink()
    edit_json(folder / "adapter_config.json", {"base_model_name_or_path": None})


def record(base, adapter):
    model = AutoModelForCausalLM.from_pretrained(FIXTURES / base, dtype=torch.float32)
    # Evaluation mode leaves dropout out, whose masks no two libraries share.
    model = peft.PeftModel.from_pretrained(model, FIXTURES / adapter, is_trainable=True).eval()
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, lr=LR)
    ids = torch.randint(model.config.vocab_size, (4, 9))
    labels = ids.masked_fill(torch.rand(ids.shape) < 0.4, -100)
    losses = []
    for _ in range(STEPS):
        loss = model(input_ids=ids, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trainable, MAX_NORM)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(round(loss.item(), 6))
    return {"base": base, "adapter": adapter, "ids": ids.tolist(), "labels": labels.tolist(), "losses": losses}


torch.manual_seed(0)
make_gpt2_adapter()
runs = [record("tiny-llama", "adapters/plain"), record("tiny-llama", "adapters/patterns"), record("tiny-gpt2", "fresh-adapter")]
write("fine-tuning.expected.json", {"peft": peft.__version__, "lr": LR, "maxNorm": MAX_NORM, "runs": runs})
