"""Writes test/fixtures: a tiny GPT-2, and what transformers computes with it and with the published GPT-2.

    pip install torch transformers
    python packages/models/scripts/make-fixtures.py
"""

import json
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
END = "<|endoftext|>"
CORPUS = [
    "The loom holds the warp under tension, and the weaver passes the weft through it.",
    "A tensor is a grid of numbers. The shuttle doesn't care which thread comes next.",
    "Once the pattern is set, the cloth grows one row at a time.",
]
TEXTS = [
    "The weaver passes the weft",
    " spaces , kept  as they are . It 's don't\r\n\ttab ",
    "naïve 織機 🧵 12345",
    f"one{END}two",
    "",
]
# Each changes the arithmetic and leaves the weights' shapes alone.
VARIANTS = [
    {"activation_function": "gelu"},
    {"activation_function": "relu"},
    {"layer_norm_epsilon": 0.5},
    {"scale_attn_weights": False},
    {"scale_attn_by_inverse_layer_idx": True},
    {"n_head": 2},
]


def rounded(tensor):
    return [round(value, 5) for value in tensor.flatten().tolist()]


def greedy(model, ids, count):
    """The likeliest `count` tokens after `ids`, and the logits of every position that led to them."""
    sequence = list(ids)
    for _ in range(count):
        logits = model(torch.tensor([sequence])).logits[0]
        sequence.append(int(logits[-1].argmax()))
    best = logits[len(ids) - 1 :].topk(2).values
    assert (best[:, 0] - best[:, 1]).min() > 0.005, "a near tie would let rounding choose the token"
    return sequence[len(ids) :], logits


def encodings(tokenizer):
    return [{"text": text, "ids": tokenizer.encode(text)} for text in TEXTS]


def write(name, content):
    versions = {"torch": torch.__version__.split("+")[0], "transformers": transformers.__version__}
    lines = [f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in (versions | content).items()]
    (FIXTURES / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def make_tiny_checkpoint(folder):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=300, initial_alphabet=alphabet))
    tokenizer.add_special_tokens([END])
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


def record_tiny(folder):
    load = lambda **settings: GPT2LMHeadModel.from_pretrained(folder, attn_implementation="eager", **settings)
    model, tokenizer = load(), AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.encode(TEXTS[0])
    batch = torch.randint(model.config.vocab_size, (2, 7))
    variants = [
        {"settings": settings, "lastLogits": rounded(load(**settings)(torch.tensor([prompt])).logits[0, -1])}
        for settings in VARIANTS
    ]
    write(
        "tiny-gpt2.expected.json",
        {
            "encodings": encodings(tokenizer),
            "prompt": prompt,
            "greedy": greedy(model, prompt, 20)[0],
            "lastLogits": rounded(model(torch.tensor([prompt])).logits[0, -1]),
            "batch": batch.tolist(),
            "batchLogits": rounded(model(batch).logits),
            "variants": variants,
        },
    )


def record_published(hub_id):
    model, tokenizer = GPT2LMHeadModel.from_pretrained(hub_id), AutoTokenizer.from_pretrained(hub_id)
    text = "The history of weaving begins with"
    prompt = tokenizer.encode(text)
    tokens, logits = greedy(model, prompt, 20)
    # Spread over the whole vocabulary, up to its last row, since a GPU may bind the embedding in parts.
    columns = torch.linspace(0, model.config.vocab_size - 1, 48).long()
    write(
        "gpt2.expected.json",
        {
            "encodings": encodings(tokenizer),
            "text": text,
            "prompt": prompt,
            "greedy": tokens,
            "continuation": tokenizer.decode(tokens),
            "columns": columns.tolist(),
            "logits": rounded(logits[:, columns]),
        },
    )


with torch.no_grad():
    make_tiny_checkpoint(FIXTURES / "tiny-gpt2")
    record_tiny(FIXTURES / "tiny-gpt2")
    record_published("openai-community/gpt2")
