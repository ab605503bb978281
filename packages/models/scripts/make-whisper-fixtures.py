"""Writes the fixtures for Whisper: a spoken clip, a tiny checkpoint, and what transformers computes with them.

    apt install flite
    pip install torch transformers
    python packages/models/scripts/make-whisper-fixtures.py

The clip is our own sentence, spoken by Flite's synthetic voice "rms" as 16-bit mono at 16 kHz.
"""

import json
import subprocess
import wave

import numpy as np
import torch
from recording import FIXTURES, rounded, write
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

SENTENCE = "The weaver counts the threads, and the cloth grows one row at a time."
RATE = 16000
WINDOW_SECONDS = 2
LANGUAGES = ["en", "fr", "de"]
CONTROLS = ["endoftext", "startoftranscript", *LANGUAGES, "translate", "transcribe", "nospeech", "notimestamps"]
# Each takes the first `samples` of the clip, which is repeated where it is too short.
CASES = [
    {"samples": 24_000, "options": {}},
    {"samples": 100, "options": {"language": "de"}},
    {"samples": 32_000, "options": {"language": "fr", "task": "translate"}},
    {"samples": 32_000, "options": {"timestamps": True}},
    {"samples": 32_200, "options": {"language": "en"}},
    {"samples": 100_123, "options": {}},
    {"samples": 24_000, "options": {}, "englishOnly": True},
    {"samples": 50_000, "options": {}, "englishOnly": True},
]


def speak(path):
    subprocess.run(["flite", "-voice", "rms", "-t", SENTENCE, "-o", path], check=True)
    with wave.open(str(path)) as file:
        assert (file.getframerate(), file.getnchannels(), file.getsampwidth()) == (RATE, 1, 2)
        return np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32) / 2**15


def sample(tensor, count):
    """About `count` values, a prime number of places apart so that they fall in every row and column."""
    values = tensor.flatten()
    step = next(prime for prime in (1, 3, 7, 17, 37, 79, 163, 331, 673) if len(values) <= count * prime)
    return {"shape": list(tensor.shape), "step": step, "values": rounded(values[::step])}


def features_of(extractor, samples):
    whole = {"truncation": False, "padding": "longest"} if len(samples) > extractor.n_samples else {}
    return extractor(samples, sampling_rate=RATE, return_tensors="pt", **whole).input_features


def segments_of(model, features, options):
    settings = {"return_timestamps" if name == "timestamps" else name: value for name, value in options.items()}
    [segments] = model.generate(features, return_segments=True, temperature=0.0, logprob_threshold=-10.0, **settings)["segments"]
    end = model.generation_config.eos_token_id
    described = [
        {
            "start": round(float(segment["start"]), 2),
            "end": round(float(segment["end"]), 2),
            "tokens": [token for token in segment["tokens"].tolist() if token < end],
        }
        for segment in segments
    ]
    return [segment for segment in described if segment["tokens"]]


def language_of(model, features):
    [token] = model.detect_language(features, num_segment_frames=2 * model.config.max_source_positions).tolist()
    return next(name[2:-2] for name, value in model.generation_config.lang_to_id.items() if value == token)


def make_tiny_checkpoint(folder):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in CONTROLS])
    ids = {name: tokenizer.token_to_id(f"<|{name}|>") for name in CONTROLS}
    end, positions = ids["endoftext"], 50 * WINDOW_SECONDS
    tokens = {f"{role}_token_id": end for role in ("bos", "eos", "pad")}
    tokens["decoder_start_token_id"] = ids["startoftranscript"]

    torch.manual_seed(1)
    config = WhisperConfig(
        vocab_size=ids["notimestamps"] + positions + 2,
        d_model=16,
        encoder_layers=2,
        encoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_layers=2,
        decoder_attention_heads=4,
        decoder_ffn_dim=48,
        max_source_positions=positions,
        max_target_positions=16,
        begin_suppress_tokens=None,
        **tokens,
    )
    model = WhisperForConditionalGeneration(config)
    # The usual tiny weights and zero biases would hide a wrong scale, mask or activation.
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if "layer_norm.weight" in name else 0.0, 0.1 if "bias" in name or "conv" in name else 0.4)
    # These keep greedy decoding out of loops, and give it a mix of text, times and early ends.
    decoder = model.model.decoder
    decoder.embed_positions.weight *= 8
    decoder.layer_norm.weight.normal_(0, 2)
    decoder.embed_tokens.weight[end] *= 1.4
    decoder.embed_tokens.weight[ids["notimestamps"] + 1 :] *= 0.8
    model.generation_config = GenerationConfig(
        is_multilingual=True,
        lang_to_id={f"<|{name}|>": ids[name] for name in LANGUAGES},
        task_to_id={name: ids[name] for name in ("transcribe", "translate")},
        forced_decoder_ids=[[1, None], [2, ids["transcribe"]]],
        no_timestamps_token_id=ids["notimestamps"],
        max_initial_timestamp_index=10,
        alignment_heads=[[0, 1], [1, 0], [1, 3]],
        # Random weights are never sure of a text, and the tests need the greedy one.
        logprob_threshold=-10.0,
        suppress_tokens=[*range(0, end, 9), ids["startoftranscript"], ids["translate"], ids["transcribe"]],
        begin_suppress_tokens=[*range(1, end, 2), end],
        max_length=config.max_target_positions,
        **tokens,
    )
    model.save_pretrained(folder)
    WhisperFeatureExtractor(chunk_length=WINDOW_SECONDS).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    for path in folder.glob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()), separators=(",", ":")) + "\n")


def record_case(folder, extractor, clip, case):
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    features = features_of(extractor, np.resize(clip, case["samples"]))
    if case.get("englishOnly"):
        generation, language = model.generation_config, "en"
        generation.is_multilingual = False
        generation.forced_decoder_ids = [[1, generation.no_timestamps_token_id]]
        del generation.lang_to_id, generation.task_to_id
    else:
        language = case["options"].get("language") or language_of(model, features)
    segments = segments_of(model, features, case["options"])
    nudged = segments_of(model, features + 1e-3 * torch.randn_like(features), case["options"])
    assert segments == nudged, "a near tie would let rounding choose a token"
    return case | {"language": language, "segments": segments}


def record_tiny(folder, clip):
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    extractor = WhisperFeatureExtractor.from_pretrained(folder)
    wide = WhisperFeatureExtractor(feature_size=128, chunk_length=WINDOW_SECONDS)
    features = torch.cat([features_of(extractor, clip[:24_000]), features_of(extractor, clip[24_000:56_000])])
    ids = torch.randint(model.config.vocab_size, (2, 6))
    spectrograms = [(extractor, 24_000), (extractor, 32_000), (extractor, 64_321), (wide, 24_000)]
    write(
        "tiny-whisper.expected.json",
        {
            "logMel": [
                {"mels": each.feature_size, "samples": count, **sample(features_of(each, np.resize(clip, count)), 1000)}
                for each, count in spectrograms
            ],
            "encoded": sample(model.model.encoder(features).last_hidden_state, 500),
            "ids": ids.tolist(),
            "logits": sample(model(features, decoder_input_ids=ids).logits, 700),
            "cases": [record_case(folder, extractor, clip, case) for case in CASES],
        },
    )


def record_published(hub_id, clip):
    model, processor = WhisperForConditionalGeneration.from_pretrained(hub_id), WhisperProcessor.from_pretrained(hub_id)
    features = features_of(processor.feature_extractor, clip)
    [tokens] = model.generate(features).tolist()
    text = processor.decode(tokens, skip_special_tokens=True).strip()
    write("whisper-tiny.expected.json", {"language": language_of(model, features), "tokens": tokens, "text": text})


with torch.no_grad():
    clip = speak(FIXTURES / "weaver.wav")
    make_tiny_checkpoint(FIXTURES / "tiny-whisper")
    record_tiny(FIXTURES / "tiny-whisper", clip)
    record_published("openai/whisper-tiny", clip)
