"""Writes test/fixtures/tokenizers.json: tiny tokenizer folders of each kind, and what AutoTokenizer makes of awkward texts."""

import base64
import io
import json
import random
import tempfile
import unicodedata
from pathlib import Path

import sentencepiece
from recording import CORPUS, byte_level_tokenizer, write
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer, TokenizersBackend

LINES = [*CORPUS, "Tiếng Việt, café, 織物 οδοσ fi 12 34. It's new, don't"]
TEXTS = [
    "",
    " The loom , it 's  set .\r\n\tDon't ",
    unicodedata.normalize("NFD", "Tiếng Việt café") + " café İ ΟΔΟΣ ﬁ½",
    "𠮷織物🧵👩‍👧 1234",
    "a\x01b\u00a0c\u3000d\u200be\ufeff",
    "<s>the</s> [MASK] <mask> a<|endoftext|>[SEP]",
    "\ufeff<mask>\x85<new>\x85 \ufeffweft Weft wefts _weft <New>  <x>",
]
PAIR = ["the loom holds the warp", " the weaver passes the weft"]


def trained(model, trainer, pre_tokenizer, normalizer=None):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.train_from_iterator(LINES, trainer)
    return json.loads(tokenizer.to_str())


def charsmap():
    rules = {"e\u0301": "é", "e\u0302\u0301": "ế", "e\u0323\u0302": "ệ", "ﬁ": "fi", "½": "1⁄2", "\x01": ""}
    rules |= {space: " " for space in "\t\n\r\u00a0\u3000\u200b\ufeff"}
    spell = lambda text: " ".join(f"{ord(each):X}" for each in text)
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as table:
        table.writelines(f"{spell(old)}\t{spell(new)}\n" for old, new in rules.items())
        table.flush()
        model = io.BytesIO()
        settings = {"model_type": "char", "normalization_rule_tsv": table.name, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(LINES), model_writer=model, **settings)
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    return base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode()


def step(kind, **fields):
    return {"type": kind, **fields}


def replace(old, new, kind="String"):
    return step("Replace", pattern={kind: old}, content=new)


def split(pattern, behavior="Isolated"):
    return step("Split", pattern={"Regex": pattern}, behavior=behavior, invert=False)


def token(content, special=False, **flags):
    plain = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": not special}
    return {"content": content, "special": special} | plain | flags


def bases():
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=120, special_tokens=specials)
    words = trained(models.WordPiece(), trainer, pre_tokenizers.BertPreTokenizer())
    trainer = trainers.UnigramTrainer(vocab_size=70, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], unk_token="<unk>")
    unigram = trained(models.Unigram(), trainer, pre_tokenizers.Metaspace())
    unigram["normalizer"] = step("Precompiled", precompiled_charsmap=charsmap())
    unigram["model"]["vocab"] = [[piece, round(score, 2)] for piece, score in unigram["model"]["vocab"]]
    trainer = trainers.BpeTrainer(vocab_size=90, special_tokens=["<unk>", "<s>", "</s>"])
    pieces = trained(models.BPE(unk_token="<unk>"), trainer, pre_tokenizers.Metaspace(), normalizers.NFC())
    vocab = pieces["model"]["vocab"]
    vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    pieces["model"] |= {"byte_fallback": True, "fuse_unk": True}
    return {"words": words, "unigram": unigram, "pieces": pieces, "bytes": json.loads(byte_level_tokenizer([]).to_str())}


BASES = bases()
PLAIN = {"tokenizer_class": "PreTrainedTokenizerFast"}
BYTES = step("ByteLevel", add_prefix_space=False, trim_offsets=True, use_regex=False)
METASPACE = step("Metaspace", replacement="▁", prepend_scheme="first", split=True)
WORDS, PIECES = len(BASES["words"]["model"]["vocab"]), len(BASES["pieces"]["model"]["vocab"])
FLAGGED = [token("weft", single_word=True), token("<new>", rstrip=True), token("<mask>", True, lstrip=True)]


def case(base, settings=None, *, model_type=None, steps=None, older=False, **files):
    """`steps` amend the base's tokenizer.json. With `older`, the folder has vocab.txt, or vocab.json and merges.txt, instead."""
    files = {f"{name}.json": content for name, content in files.items()}
    files |= {"tokenizer_config.json": settings} if settings else {}
    files |= {"config.json": {"model_type": model_type}} if model_type else {}
    return {"base": base, "steps": steps or {}, "older": older, "files": files}


def named(name, **settings):
    return {"tokenizer_class": f"{name}Tokenizer", **settings}


def listed(base, first, tokens):
    known = {each["id"]: token(each["content"], True) for each in BASES[base]["added_tokens"]}
    return {"added_tokens_decoder": known | dict(enumerate(tokens, first))}


CASES = {
    "BERT": case("words", named("Bert", model_max_length=512, clean_up_tokenization_spaces=True)),
    "cased BERT from vocab.txt and model_type": case("words", {"do_lower_case": False, "max_len": 64}, model_type="bert", older=True),
    "DistilBERT, cut and padded on the left": case("words", named("DistilBert", truncation_side="left", padding_side="left")),
    "MPNet": case("words", model_type="mpnet", older=True),
    "added_tokens_decoder": case("words", named("Bert", **listed("words", WORDS, FLAGGED))),
    "added_tokens.json and special_tokens_map.json": case(
        "words",
        named("Bert", image_token="<x>"),
        older=True,
        added_tokens={"<new>": WORDS, "wefts": WORDS + 1},
        special_tokens_map={"eos_token": {"content": "</s>", "lstrip": True}, "additional_special_tokens": ["<s>"]},
    ),
    "GPT-2 from vocab.json, with add_bos_token": case("bytes", named("GPT2", add_bos_token=True, pad_token="<pad>"), older=True),
    "GPT-2, whose tokenizer.json outranks add_eos_token": case("bytes", named("GPT2", add_eos_token=True, clean_up_tokenization_spaces=True)),
    "RoBERTa": case("bytes", {"mask_token": {"__type": "AddedToken", **token("<mask>", True, lstrip=True)}}, model_type="roberta", older=True),
    "RoBERTa with add_prefix_space": case("bytes", named("Roberta", add_prefix_space=True)),
    "Qwen2": case("bytes", model_type="qwen2"),
    "Llama 3": case(
        "bytes",
        PLAIN | {"pad_token": "<|endoftext|>"},
        steps={
            "pre_tokenizer": step("Sequence", pretokenizers=[split(r"(?i:'s|'t)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s+(?!\S)|\s+"), BYTES]),
            "post_processor": step("Sequence", processors=[BYTES, step("BertProcessing", cls=["!", 0], sep=["#", 2])]),
        },
    ),
    "Llama 2": case("pieces", named("Llama", pad_token="</s>")),
    "Llama 2 with legacy": case("pieces", named("Llama", legacy=True)),
    "Llama 2 without a prefix space": case("pieces", named("Llama", add_prefix_space=False)),
    "Gemma": case("pieces", model_type="gemma3_text"),
    "Phi-3": case(
        "pieces",
        named("Llama", **listed("pieces", PIECES, FLAGGED)),
        model_type="phi3",
        steps={
            "normalizer": step("Sequence", normalizers=[step("Prepend", prepend="▁"), replace(" ", "▁")]),
            "pre_tokenizer": None,
            "decoder": step("Sequence", decoders=[replace("▁", " "), step("ByteFallback"), step("Fuse"), step("Strip", content=" ", start=1, stop=0)]),
        },
    ),
    "XLM-RoBERTa": case("unigram", model_type="xlm-roberta"),
    "T5": case("unigram", named("T5", extra_ids=0, clean_up_tokenization_spaces=True)),
    "ALBERT's steps": case(
        "unigram",
        PLAIN | {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]},
        steps={
            "normalizer": step("Sequence", normalizers=[step("Nmt"), step("NFKD"), step("StripAccents"), step("Lowercase"), replace(" {2,}", " ", "Regex")]),
            "pre_tokenizer": METASPACE,
            "decoder": METASPACE,
        },
    ),
    "rarer steps": case(
        "pieces",
        PLAIN,
        steps={
            "normalizer": step("Sequence", normalizers=[step("NFKC"), step("Strip", strip_left=True, strip_right=True)]),
            "pre_tokenizer": step("Sequence", pretokenizers=[step("CharDelimiterSplit", delimiter="f"), step("Whitespace"), step("Digits", individual_digits=False), step("FixedLength", length=3)]),
            "decoder": step("BPEDecoder", suffix="e"),
        },
    ),
}


def save(folder, base, steps, older, files):
    definition = BASES[base] | steps
    vocab, merges = definition["model"]["vocab"], definition["model"].get("merges")
    if not older:
        files = files | {"tokenizer.json": definition}
    elif merges:
        files = files | {"vocab.json": vocab, "merges.txt": "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges)}
    else:
        files = files | {"vocab.txt": "".join(f"{word}\n" for word in sorted(vocab, key=vocab.get))}
    for name, content in files.items():
        (Path(folder) / name).write_text(content if isinstance(content, str) else json.dumps(content))


def window(encoded, row, texts):
    """Offsets are in UTF-16 units, and flat. Only a pair records its types and sequences."""
    sequences = encoded.sequence_ids(row)
    units = lambda text, end: len(text[:end].encode("utf-16-le")) // 2
    offsets = [units(texts[which or 0], end) for which, ends in zip(sequences, encoded["offset_mapping"][row]) for end in ends]
    found = {"ids": encoded["input_ids"][row], "offsets": offsets, "wordIds": encoded.word_ids(row)}
    types = encoded["token_type_ids"][row] if "token_type_ids" in encoded else [0] * len(sequences)
    return found | ({"sequenceIds": sequences, "tokenTypeIds": types} if len(texts) == 2 else {})


def record(description):
    with tempfile.TemporaryDirectory() as folder:
        save(folder, **description)
        tokenizer = AutoTokenizer.from_pretrained(folder)
    encode = lambda *texts, **options: tokenizer(*[[text] for text in texts], return_offsets_mapping=True, **options)
    decode = lambda ids, skip=False: TokenizersBackend._decode(tokenizer, ids, skip_special_tokens=skip)
    encodings = [window(encode(text), 0, [text]) for text in TEXTS]
    limit = len(tokenizer(*PAIR)["input_ids"]) - 4
    windows = encode(*PAIR, truncation="only_second", max_length=limit, stride=1, return_overflowing_tokens=True)
    strategies = {"longestFirst": "longest_first", "onlyFirst": "only_first", "onlySecond": "only_second"}
    chance = random.Random(0)
    scrambled = [chance.randrange(len(tokenizer) + 30) for _ in range(24)]
    batch = tokenizer.pad_token and tokenizer(["the", PAIR[0]], padding=True)
    roles = {role: getattr(tokenizer, f"{role}_token_id") for role in "bos eos pad unk cls sep mask".split()}
    return description | {
        "size": len(tokenizer.get_vocab()),
        "maxLength": tokenizer.model_max_length if tokenizer.model_max_length < 1e20 else None,
        "roles": {role: id for role, id in roles.items() if id is not None},
        "encodings": [each | {"text": decode(each["ids"]), "plain": decode(each["ids"], True)} for each in encodings],
        "scrambled": {"ids": scrambled, "text": decode(scrambled)},
        "limit": limit,
        "cut": {ours: encode(*PAIR, truncation=theirs, max_length=limit)["input_ids"][0] for ours, theirs in strategies.items()},
        "windows": [window(windows, row, PAIR) for row in range(len(windows["input_ids"]))],
        "batch": batch and {"ids": batch["input_ids"], "attentionMask": batch["attention_mask"]},
    }


if __name__ == "__main__":
    write("tokenizers.json", {"texts": TEXTS, "pair": PAIR, "bases": BASES, "cases": {name: record(each) for name, each in CASES.items()}})
