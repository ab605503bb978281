"""Writes test/fixtures: a tiny GPT-2, and what transformers computes with it and with the published GPT-2.

    pip install torch transformers
    python packages/models/scripts/make-gpt2-fixtures.py
"""

import torch
from recording import END, FIXTURES, byte_level_tokenizer, record_published_language_model, record_tiny_language_model, write
from transformers import GPT2Config, GPT2LMHeadModel

# Each changes the arithmetic and leaves the weights' shapes alone.
VARIANTS = [
    {"activation_function": "gelu"},
    {"activation_function": "relu"},
    {"layer_norm_epsilon": 0.5},
    {"scale_attn_weights": False},
    {"scale_attn_by_inverse_layer_idx": True},
    {"n_head": 2},
]


def make_tiny_checkpoint(folder):
    tokenizer = byte_level_tokenizer([END])
    end = tokenizer.token_to_id(END)

    torch.manual_seed(0)
    config = GPT2Config(
        vocab_size=end + 1, n_positions=48, n_embd=32, n_layer=2, n_head=4, bos_token_id=end, eos_token_id=end
    )
    model = GPT2LMHeadModel(config)
    # The usual tiny weights and zero biases would hide a wrong scale, mask or activation.
    for name, parameter in model.named_parameters():
        mean = 1.0 if "ln_" in name and name.endswith("weight") else 0.0
        parameter.normal_(mean, 2.0 if "wpe" in name else 0.3)  # strong positions keep greedy decoding out of loops
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


with torch.no_grad():
    make_tiny_checkpoint(FIXTURES / "tiny-gpt2")
    write("tiny-gpt2.expected.json", record_tiny_language_model(FIXTURES / "tiny-gpt2", VARIANTS))
    text = "The history of weaving begins with"
    write("gpt2.expected.json", record_published_language_model("openai-community/gpt2", text, 20))
