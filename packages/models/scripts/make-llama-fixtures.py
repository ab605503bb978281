"""Writes test/fixtures: two tiny Llamas, and what transformers computes with them and with SmolLM2.

    pip install torch transformers
    python packages/models/scripts/make-llama-fixtures.py
"""

import torch
from recording import (
    END,
    FIXTURES,
    byte_level_tokenizer,
    record_published_language_model,
    record_tiny_language_model,
    rounded,
    write,
)
from tokenizers import processors
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
BEGIN, TURN = "<|begin|>", "<|turn|>"
TEMPLATE = """{{ bos_token }}
{%- for message in messages %}
    {% if message.role not in ['system', 'user', 'assistant'] %}
        {{ raise_exception('Unknown role: ' + message.role) }}
    {% endif %}
<|turn|>{{ message.role[0] }}:{{ message.content | trim }}{{ eos_token }}
{%- endfor %}
{% if add_generation_prompt %}<|turn|>a:{% endif %}"""
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " What is a loom? 🧵\n"},
    {"role": "assistant", "content": "A frame."},
    {"role": "user", "content": "And the weft?"},
]
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32}
VARIANTS = [
    {"hidden_act": "gelu"},
    {"rms_norm_eps": 0.5},
    {"pretraining_tp": 2},
    {"rope_parameters": None},
    {"rope_parameters": None, "rope_theta": 50.0},
    {"rope_parameters": None, "rope_scaling": {"type": "linear", "factor": 3.0}},
    {"rope_parameters": None, "rope_scaling": {"type": "dynamic", "factor": 3.0}},
    {"rope_parameters": None, "rope_scaling": {"rope_type": "llama3", **LLAMA3}, "rope_theta": 500.0},
    {"rope_parameters": {"rope_type": "llama3", "rope_theta": 100.0, **LLAMA3}, "rope_theta": 7.0},
    {"rope_parameters": YARN},
    {"rope_parameters": {"rope_type": "yarn", "factor": 2.0}},
    {"rope_parameters": YARN, "original_max_position_embeddings": 64},
    {"rope_parameters": YARN | {"attention_factor": 0.8, "beta_fast": 4.0, "beta_slow": 0.5, "truncate": False}},
    {"rope_parameters": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}},
]


def random_llama(**settings):
    model = LlamaForCausalLM(LlamaConfig(**settings))
    # The usual tiny weights would hide a wrong scale or angle.
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if "norm" in name else 0.0, 0.3)
    return model


def make_tiny_checkpoint(folder):
    """As large Llamas come: in BF16 and in shards, with grouped heads."""
    tokenizer = byte_level_tokenizer([END, BEGIN, TURN])
    begin, end = tokenizer.token_to_id(BEGIN), tokenizer.token_to_id(END)
    tokenizer.post_processor = processors.TemplateProcessing(single=f"{BEGIN} $A", special_tokens=[(BEGIN, begin)])
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=BEGIN, eos_token=END, chat_template=TEMPLATE
    ).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    random_llama(
        vocab_size=tokenizer.get_vocab_size(),
        max_position_embeddings=128,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        rope_parameters={"rope_type": "default", "rope_theta": 1000.0},
        tie_word_embeddings=True,
        bos_token_id=begin,
        eos_token_id=end,
    ).bfloat16().save_pretrained(folder, max_shard_size="30KB")


def make_biased_checkpoint(folder):
    """What the other lacks: biases, a head of its own, one key head, and a width that no group of weights divides."""
    model = random_llama(
        vocab_size=20,
        hidden_size=24,
        intermediate_size=20,
        num_hidden_layers=1,
        num_attention_heads=3,
        num_key_value_heads=1,
        attention_bias=True,
        mlp_bias=True,
    )
    model.save_pretrained(folder)
    ids = torch.randint(20, (1, 6))
    return {"ids": ids.tolist(), "logits": rounded(model(ids).logits)}


def record_chat(source):
    tokenizer = AutoTokenizer.from_pretrained(source)
    return [
        {
            "messages": messages,
            "addGenerationPrompt": prompt,
            "text": tokenizer.apply_chat_template(messages, add_generation_prompt=prompt, tokenize=False),
            "ids": tokenizer.apply_chat_template(messages, add_generation_prompt=prompt, return_dict=False),
        }
        for messages, prompt in [(CHAT, True), (CHAT[1:3], False)]
    ]


with torch.no_grad():
    torch.manual_seed(0)
    tiny = FIXTURES / "tiny-llama"
    make_tiny_checkpoint(tiny)
    biased = make_biased_checkpoint(FIXTURES / "tiny-llama-biased")
    recorded = record_tiny_language_model(tiny, VARIANTS)
    write("tiny-llama.expected.json", recorded | {"chats": record_chat(tiny), "biased": biased})
    recorded = record_published_language_model(SMOLLM2, "The history of weaving begins with", 12)
    write("smollm2.expected.json", recorded | {"chats": record_chat(SMOLLM2)})
