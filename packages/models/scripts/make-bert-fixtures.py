"""Writes test/fixtures: a tiny BERT, and what transformers and sentence-transformers compute with it and with MiniLM.

    pip install torch transformers sentence-transformers
    python packages/models/scripts/make-bert-fixtures.py
"""

import re
import string
import tempfile

import torch
from recording import CORPUS, FIXTURES, TEXTS, encodings, rounded, write
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer
from transformers import AutoTokenizer, BertConfig, BertModel, BertTokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [TEXTS[0], "", " ".join(CORPUS), TEXTS[2], CORPUS[2]]
VARIANTS = [{"hidden_act": "relu"}, {"hidden_act": "gelu_new"}, {"layer_norm_eps": 0.5}, {"num_attention_heads": 2}]
WIDTH = 32


def sentence_model(folder, pooling, normalize):
    stages = [Transformer(str(folder), max_seq_length=16), Pooling(WIDTH, pooling)]
    return SentenceTransformer(modules=stages + [Normalize()] * normalize, device="cpu")


def make_tiny_checkpoint(folder):
    words = sorted(set(re.findall(r"\w+|\S", " ".join(CORPUS).lower())) | set(string.ascii_lowercase))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{c}" for c in string.ascii_lowercase)]
    config = BertConfig(
        vocab_size=len(tokens),
        max_position_embeddings=24,
        hidden_size=WIDTH,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    model = BertModel(config)
    # The usual tiny weights and zero biases would hide a wrong scale, mask or activation.
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if name.endswith("LayerNorm.weight") else 0.0, 0.3)
    with tempfile.TemporaryDirectory() as plain:
        model.save_pretrained(plain)
        BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(plain)
        sentence_model(plain, "mean", True).save(str(folder), create_model_card=False)


def record_tiny(folder):
    load = lambda **settings: BertModel.from_pretrained(folder, attn_implementation="eager", **settings)
    model = load()
    ids = torch.randint(model.config.vocab_size, (3, 6))
    types = torch.randint(2, (3, 6))
    lengths = [6, 2, 4]
    mask = (torch.arange(6) < torch.tensor(lengths)[:, None]).int()
    holes = torch.tensor([[0, 0, 1, 1, 1, 1], [1, 0, 1, 0, 1, 1], [1, 1, 1, 1, 1, 1]])
    states = lambda model, *inputs, **more: rounded(model(*inputs, **more).last_hidden_state)
    vectors = lambda model: rounded(model.encode(SENTENCES, convert_to_tensor=True))
    return {
        "encodings": encodings(AutoTokenizer.from_pretrained(folder)),
        "ids": ids.tolist(),
        "states": states(model, ids),
        "lengths": lengths,
        "mask": mask.tolist(),
        "types": types.tolist(),
        "paddedStates": states(model, ids, attention_mask=mask, token_type_ids=types),
        "holes": holes.tolist(),
        "statesWithHoles": states(model, ids, attention_mask=holes),
        "variants": [{"settings": settings, "states": states(load(**settings), ids[:1])} for settings in VARIANTS],
        "sentences": SENTENCES,
        "vectors": vectors(SentenceTransformer(str(folder), device="cpu")),
        "pooled": {
            mode: vectors(sentence_model(folder, mode, False)) for mode in ["mean", "cls", "max", "mean_sqrt_len_tokens"]
        },
    }


def record_published(hub_id):
    sentences = [TEXTS[0], TEXTS[2], CORPUS[0]]
    return {
        "encodings": encodings(AutoTokenizer.from_pretrained(hub_id)),
        "sentences": sentences,
        "vectors": rounded(SentenceTransformer(hub_id, device="cpu").encode(sentences, convert_to_tensor=True)),
    }


with torch.no_grad():
    torch.manual_seed(0)
    make_tiny_checkpoint(FIXTURES / "tiny-bert")
    write("tiny-bert.expected.json", record_tiny(FIXTURES / "tiny-bert"))
    write("minilm.expected.json", record_published(MINILM))
