"""Writes the fixtures for audio formats, and what transformers gives for word times, prompts and thresholds.

    apt install espeak-ng ffmpeg
    pip install torch transformers soundfile
    python packages/models/scripts/make-speech-fixtures.py

It reads what make-whisper-fixtures.py writes. The Spanish clip is our own sentence, spoken by eSpeak NG.
"""

import subprocess
from types import SimpleNamespace

import numpy as np
import soundfile
import torch
from recording import FIXTURES, write
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, pipeline
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE, _combine_tokens_into_words

RATE = 16000
AUDIO = FIXTURES / "audio"
SPANISH = "Buenos días, hoy hace mucho calor en la ciudad y no queremos trabajar."
# A rising tone shows a shift of a single sample. The test knows this formula.
SWEEP = "sin(2*PI*(200+1000*t)*t)"
SWEEPS = {
    "stereo.mp3": ([0.6, 0.2], 44100, "-b:a 128k -metadata title=Sweep"),
    "mono.mp3": ([0.4], 16000, "-q:a 2"),
    "low.mp3": ([0.4], 8000, "-b:a 32k -id3v2_version 0"),
    "unnoted.mp3": ([0.4], 48000, "-b:a 64k -write_xing 0 -id3v2_version 0"),
    "mirrored.mp3": ([0.4, -0.4], 22050, "-b:a 64k"),
    "stereo.flac": ([0.6, 0.2], 8000, "-sample_fmt s16 -frame_size 1024"),
    "deep.flac": ([0.4], 8001, "-sample_fmt s32"),
    "stereo.ogg": ([0.6, 0.2], 22050, "-c:a libvorbis -q:a 6 -page_duration 100000"),
    "stereo.opus": ([0.6, 0.2], 48000, "-b:a 96k -page_duration 100000"),
    "three.opus": ([0.6, 0.2, 0.4], 48000, "-b:a 144k -mapping_family 255"),
    "flac.oga": ([0.4], 8000, "-c:a flac -sample_fmt s16"),
    "tracks.ogg": ([0.4], 8000, "-map 0 -map 0 -c:a libopus -b:a 6k -page_duration 100000"),
    "speex.ogg": ([0.4], 8000, "-c:a libspeex"),
}


def ffmpeg(source, flags, name, sound=None):
    exact = ["-fflags", "+bitexact", "-flags", "+bitexact", "-metadata_header_padding", "0"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *source, *flags.split(), *exact, AUDIO / name], input=sound, check=True)


def make_audio():
    AUDIO.mkdir(exist_ok=True)
    for name, (levels, rate, flags) in SWEEPS.items():
        channels = "|".join(f"{level}*{SWEEP}" for level in levels)
        ffmpeg(["-f", "lavfi", "-i", f"aevalsrc={channels}:s={rate}:d=0.5"], flags, name)
    speech = subprocess.run(["espeak-ng", "-v", "es-419", "-s", "150", "--stdout", SPANISH], capture_output=True, check=True)
    ffmpeg(["-i", "-"], f"-ar {RATE} -b:a 32k", "spanish.mp3", speech.stdout)


def hiss(seconds, level=0.006):
    """The same noise as the tests make."""
    state, samples = 1, []
    for _ in range(seconds * RATE):
        state = state * 48271 % 2147483647
        samples.append((state / 2147483647 - 0.5) * level)
    return np.array(samples, np.float32)


class TinyWhisper:
    def __init__(self, clip):
        folder = FIXTURES / "tiny-whisper"
        self.clip = clip
        self.model = WhisperForConditionalGeneration.from_pretrained(folder)
        self.model.generation_config.logprob_threshold = None
        self.extractor = WhisperFeatureExtractor.from_pretrained(folder)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.end = self.model.generation_config.eos_token_id

    def inputs(self, samples):
        whole = {"truncation": False, "padding": "longest"} if samples > self.extractor.n_samples else {}
        sound = np.resize(self.clip, samples)
        return self.extractor(sound, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True, **whole)

    def words(self, samples):
        timed = {"return_timestamps": True, "return_token_timestamps": True, "return_segments": True}
        [segments] = self.model.generate(**self.inputs(samples), language="en", **timed)["segments"]
        speller = SimpleNamespace(decode=lambda ids, **_: self.tokenizer.decode(ids), eos_token_id=self.end)
        words = []
        for segment in segments:
            tokens, times = segment["tokens"].tolist(), [round(time, 2) for time in segment["token_timestamps"].tolist()]
            places = [place for place, token in enumerate(tokens) if token < self.end]
            texts, _, groups = _combine_tokens_into_words(speller, [tokens[place] for place in places], "english")
            for text, group in zip(texts, groups):
                words.append({"text": text, "start": times[places[group[0]] - 1], "end": times[places[group[-1]]]})
        return {"samples": samples, "words": words}

    def prompted(self, samples, prompt):
        previous = self.model.generation_config.no_timestamps_token_id - 2
        ids = torch.tensor([previous, *self.tokenizer.encode(f" {prompt}").ids])
        [tokens] = self.model.generate(**self.inputs(samples), language="en", prompt_ids=ids).tolist()
        return {"samples": samples, "prompt": prompt, "tokens": [token for token in tokens if token < self.end]}

    def measures(self, samples, language):
        """What the thresholds are compared with."""
        inputs, config = self.inputs(samples), self.model.generation_config
        output = self.model.generate(**inputs, language=language, return_dict_in_generate=True, output_scores=True)
        scores = [score[0] for score in output.scores]
        tokens = output.sequences[0, -len(scores) :]
        logits = self.model(inputs.input_features, decoder_input_ids=output.sequences[:, :1]).logits
        return {
            "samples": samples,
            "language": language,
            "tokens": [token for token in tokens.tolist() if token < self.end],
            "logprob": float(self.model._retrieve_avg_logprobs(scores, tokens, 0)),
            "compressionRatio": self.model._retrieve_compression_ratio(tokens, self.model.config.vocab_size),
            "noSpeech": float(logits[0, 0].softmax(-1)[config.no_timestamps_token_id - 1]),
        }


def record_published(hub_id, clip):
    recognise = pipeline("automatic-speech-recognition", hub_id)
    spanish, _ = soundfile.read(AUDIO / "spanish.mp3", dtype="float32")

    def hear(*parts, **settings):
        result = recognise(np.concatenate(parts), return_timestamps="word", generate_kwargs={"num_beams": 1, **settings})
        words = [{"text": word["text"], "start": word["timestamp"][0], "end": word["timestamp"][1]} for word in result["chunks"]]
        return {"text": result["text"].strip(), "words": words}

    whole = {"sampling_rate": RATE, "return_tensors": "pt", "truncation": False, "padding": "longest"}
    late = recognise.feature_extractor(np.concatenate([hiss(31), spanish]), **whole)
    second_window = torch.nn.functional.pad(late.input_features[..., 3000:], (0, 3000))[..., :3000]
    detected = recognise.tokenizer.decode(recognise.model.detect_language(second_window))
    assert detected == "<|es|>", f"the synthetic voice is taken for {detected}"

    prompt = "The Weaver Counts The Threads"
    thresholds = {"no_speech_threshold": 0.6, "logprob_threshold": -1.0, "temperature": (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)}
    return {
        "weaver": hear(clip),
        "prompted": {"prompt": prompt, **hear(clip, prompt_ids=recognise.tokenizer.get_prompt_ids(prompt, return_tensors="pt"))},
        "between": hear(clip, hiss(27), clip, **thresholds),
        # Left to itself, transformers would take its language from the noise.
        "spanishAfterNoise": hear(hiss(31), spanish, language="es", **thresholds),
    }


with torch.no_grad():
    make_audio()
    clip, _ = soundfile.read(FIXTURES / "weaver.wav", dtype="float32")
    tiny = TinyWhisper(clip)
    write(
        "speech.expected.json",
        {
            "languages": TO_LANGUAGE_CODE,
            "words": [tiny.words(samples) for samples in (24_001, 32_000, 100_123)],
            "prompted": [tiny.prompted(samples, "weft") for samples in (24_000, 50_000)],
            "measures": [tiny.measures(32_000, "fr")],
            "published": record_published("openai/whisper-tiny", clip),
        },
    )
