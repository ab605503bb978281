"""Writes test/fixtures/gguf: a tiny model of each architecture with transformers' logits, and tokenizers with llama.cpp's ids.

It needs gguf, torch and transformers, and llama.cpp's llama-tokenize on the PATH.
"""

import json
import pathlib
import subprocess
import tempfile

import gguf
import numpy as np
import tokenizers
import torch
from gguf import GGMLQuantizationType as Type
from transformers import AutoConfig, AutoModelForCausalLM

FOLDER = pathlib.Path(__file__).resolve().parent.parent / "test/fixtures/gguf"
PROMPT = [3, 14, 15, 9, 2, 6, 5, 13, 8, 7]
LETTERS = [*"abcdefghijklmnopqrstuv", "<|im_end|>", "</s>"]
SHARED = dict(
    vocab_size=len(LETTERS), hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2,
    num_key_value_heads=1, head_dim=16, max_position_embeddings=64, rms_norm_eps=1e-5, tie_word_embeddings=False,
    bos_token_id=None, eos_token_id=None, pad_token_id=None,
)
LLAMA3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=32)
YARN = dict(rope_type="yarn", factor=4.0, original_max_position_embeddings=16)
LONGROPE = dict(rope_type="longrope", short_factor=[1, 1.5, 2, 2.5, 3, 3.5], long_factor=[2, 3, 4, 5, 6, 7.0])
# By the file's name: GGUF's architecture, transformers' model_type, and the settings.
MODELS = {
    "llama": ("llama", "llama", dict(hidden_size=256, tie_word_embeddings=True, rope_scaling=LLAMA3)),
    "llama-biased": ("llama", "llama", dict(attention_bias=True, mlp_bias=True)),
    "qwen2": ("qwen2", "qwen2", {}),
    "qwen3": ("qwen3", "qwen3", dict(head_dim=32, rope_scaling=YARN)),
    "qwen3moe": ("qwen3moe", "qwen3_moe", dict(num_experts=4, num_experts_per_tok=2, moe_intermediate_size=32, norm_topk_prob=True)),
    "phi3": ("phi3", "phi3", dict(partial_rotary_factor=0.75, original_max_position_embeddings=8, rope_scaling=LONGROPE)),
    "gemma3": ("gemma3", "gemma3_text", dict(
        num_hidden_layers=6, sliding_window=4, query_pre_attn_scalar=16, tie_word_embeddings=True,
        rope_scaling=dict(rope_type="linear", factor=8.0),
    )),
}
THETA = 500.0
TEXTS = [
    "The weaver's loom: WE'LL weave 1234567 threads, and I'd say $5+3=8!\n\n  Twill/satin\t\tHerringBone.\r\n/x",
    "   leading and trailing   ",
    "naïve café, 织布机 🧵 ٣٤٥٦ \u0085\ufeffend",
    "<s>warp <|im_end|> weft<tool>  </s>\nx",
]
PRES = ["default", "gpt-2", "smollm", "llama-bpe", "qwen2", "dbrx", "smaug-bpe", "gpt-4o", "tekken"]
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
random = np.random.default_rng(0)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_matrix(shape, turn):
    """Takes the types in turn. Python's gguf cannot quantise to the K types, so their blocks are random."""
    if shape[-1] % 256:
        kind = [Type.Q4_0, Type.Q5_1, Type.Q8_0, Type.Q4_1, Type.Q5_0, Type.F16, Type.BF16][turn % 7]
        return gguf.quantize(random.normal(scale=shape[-1] ** -0.5, size=shape).astype(np.float32), kind), kind
    kind = [Type.Q6_K, Type.Q4_K, Type.Q5_K][turn % 3]
    blocks = random.integers(0, 256, gguf.quant_shape_to_byte_shape(shape, kind), np.uint8)
    at, scales = {Type.Q6_K: (208, [5e-5]), Type.Q4_K: (0, [2e-4, 15e-4]), Type.Q5_K: (0, [1e-4, 15e-4])}[kind]
    blocks[:, at : at + 2 * len(scales)] = np.array(scales, np.float16).view(np.uint8)
    return blocks, kind


def write_settings(writer, model, given):
    config = model.config
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_dimension_count(int(config.head_dim * given.get("partial_rotary_factor", 1)))
    writer.add_rope_freq_base(THETA)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if writer.arch in ("gemma3", "phi3"):
        writer.add_sliding_window(given.get("sliding_window", 0))
    if "num_experts" in given:
        writer.add_expert_count(given["num_experts"])
        writer.add_expert_used_count(config.num_experts_per_tok)
        writer.add_expert_feed_forward_length(config.moe_intermediate_size)
    scaling = given.get("rope_scaling", {})
    if scaling is LLAMA3:
        plain = THETA ** -(np.arange(0, config.head_dim, 2) / config.head_dim)
        writer.add_tensor("rope_freqs.weight", np.float32(plain / model.model.rotary_emb.inv_freq.numpy()))
    elif scaling is LONGROPE:
        writer.add_rope_scaling_orig_ctx_len(given["original_max_position_embeddings"])
        writer.add_rope_scaling_attn_factors(model.model.rotary_emb.attention_scaling)
        for length in ("short", "long"):
            writer.add_tensor(f"rope_factors_{length}.weight", np.float32(scaling[f"{length}_factor"]))
    elif scaling:
        writer.add_rope_scaling_type(gguf.RopeScalingType(scaling["rope_type"]))
        writer.add_rope_scaling_factor(scaling["factor"])
        if scaling is YARN:
            writer.add_rope_scaling_orig_ctx_len(scaling["original_max_position_embeddings"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(LETTERS)
    writer.add_token_types([3 if len(token) > 1 else 1 for token in LETTERS])
    writer.add_token_merges(["x y"])
    writer.add_eos_token_id(len(LETTERS) - 1)
    writer.add_chat_template("{{ messages[-1].content }}")


@torch.no_grad()
def write_model(file, architecture, model_type, given):
    settings = json.loads(json.dumps({**SHARED, "rope_theta": THETA, **given}))
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **settings), attn_implementation="eager").eval()
    config = model.config
    writer = gguf.GGUFWriter(FOLDER / f"{file}.gguf", architecture)
    write_settings(writer, model, given)
    number = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(number, config.num_hidden_layers)
    weights = []
    for name, weight in model.named_parameters():
        if name.endswith("experts.gate_up_proj"):
            weights += zip([name.replace("gate_up", role) + ".weight" for role in ("gate", "up")], weight.chunk(2, 1))
        else:
            weights.append((name + ".weight" * name.endswith("_proj"), weight))
    for turn, (name, weight) in enumerate(weights):
        if weight.ndim == 1:
            data, kind = np.float32(random.normal(name.endswith("weight"), 0.2, weight.shape)), Type.F32
        else:
            data, kind = random_matrix(tuple(weight.shape), turn)
        values = torch.tensor(gguf.dequantize(data, kind))
        weight.copy_(values - 1 if architecture == "gemma3" and weight.ndim == 1 else values)
        # llama.cpp's converter moves the rows that RoPE turns together next to each other.
        if architecture == "llama" and ("q_proj" in name or "k_proj" in name):
            data = data.reshape(-1, 2, config.head_dim // 2, *data.shape[1:]).swapaxes(1, 2).reshape(data.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), data, raw_dtype=kind)
    finish(writer)
    return [round(logit, 6) for logit in model(torch.tensor([PROMPT])).logits[0, -1].tolist()]


def train(texts, size, **options):
    """Nothing cuts the texts into words here, so some merges cross the cuts of every pattern."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=size, max_token_length=5, show_progress=False, **options)
    tokenizer.train_from_iterator(texts, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), model["merges"]


def write_tokenizer(path, model, pieces, types, **settings):
    added = {"<unk>": 2, "<s>": 3, "</s>": 3, "<|im_end|>": 3, "<tool>": 4}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list([*added, *pieces])
    writer.add_token_types([*added.values(), *types])
    if model == "llama":
        writer.add_token_scores([-float(rank) for rank in range(len(added) + len(pieces))])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_chat_template(TEMPLATE)
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)
    finish(writer)
    command = ["llama-tokenize", "-m", path, "--stdin", "--ids", "--no-escape", "--log-disable"]
    return [json.loads(subprocess.check_output(command, input=text.encode())) for text in TEXTS]


def write_tokenizers():
    byte_level = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    spelled = [byte_level.pre_tokenize_str(text)[0][0] for text in TEXTS[:3]]
    pieces, merges = train(spelled, 400, initial_alphabet=byte_level.alphabet())
    # No merge makes this word.
    pieces.append("Ġtrailing")
    ids = {}
    for pre in PRES:
        path = FOLDER / "byte-level.gguf" if pre == "smollm" else pathlib.Path(tempfile.mkdtemp()) / "other.gguf"
        settings = dict(tokenizer_pre=pre, token_merges=[" ".join(pair) for pair in merges])
        ids[pre] = write_tokenizer(path, "gpt2", pieces, [1] * len(pieces), **settings)

    pieces, _ = train([text.replace(" ", "▁") for text in TEXTS[:2]], 110)
    types = [6] * 256 + [1] * len(pieces)
    pieces = [f"<0x{byte:02X}>" for byte in range(256)] + pieces
    ids["pieces"] = write_tokenizer(FOLDER / "pieces.gguf", "llama", pieces, types)
    # The first setting is Gemma's, and the name makes llama.cpp treat added tokens as Phi-3's.
    pieces, types = [*pieces, "<|endoftext|>"], [*types, 3]
    ids["bare-pieces"] = write_tokenizer(FOLDER / "bare-pieces.gguf", "llama", pieces, types, add_space_prefix=False, name="Phi3")
    return ids


FOLDER.mkdir(exist_ok=True)
logits = {file: write_model(file, *model) for file, model in MODELS.items()}
expected = dict(prompt=PROMPT, logits=logits, texts=TEXTS, ids=write_tokenizers())
(FOLDER.parent / "gguf.expected.json").write_text(json.dumps(expected) + "\n")
