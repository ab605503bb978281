"""Records what transformers' pipelines give, for the tiny checkpoints and for published models.

Needs transformers 4.52. Version 5 has no pipelines for questions or for text-to-text, and late releases of 4 add up the scores
of answers that are spelt alike, which can then pass 1.

    pip install torch transformers==4.52.4 sentencepiece
    python packages/models/scripts/make-pipeline-fixtures.py [tiny] [published]
"""

import json
import sys
from pathlib import Path

from recording import CORPUS, FIXTURES, write
from transformers import AutoTokenizer, pipeline

ESSAY = " ".join((Path(__file__).parent / "weaving.txt").read_text().split())
PLACES = "Joseph Marie Jacquard showed his loom in Lyon, and Ada Lovelace wrote of it in London for the Royal Society."
WIDE = "🧵 Zoë O'Neill of Médecins Sans Frontières flew from São Paulo to the U.S. with 織 cloth."
REVIEWS = ["The cloth is soft and beautifully made.", "It fell apart in a week.", "", "Not bad, though the dye ran a little."]
STRATEGIES = ["none", "simple", "first", "max", "average"]
PASSAGES = ["Berlin is known for its museums.", "About 3.7 million people live in Berlin.", "A loom holds the warp."]


def plain(value):
    """As JSON has it, with the places in a text still counted in code points."""
    return json.loads(json.dumps(value, default=lambda number: round(number.item(), 6)))


def recorder(task, model, **settings):
    run = pipeline(task, model=model, **settings)

    def record(inputs, options=None, python=None):
        """`python` has the options that transformers needs to do what we do by default."""
        arguments = {**(options or {}), **(python or {})}
        if task == "question-answering":
            result = run(question=inputs[0], context=inputs[1], **arguments)
        else:
            result = run(*inputs, **arguments)
        return {"task": task, "inputs": inputs, "options": options or {}, "result": plain(result)}

    return record


def tiny():
    def local(task, name):
        tokenizer = AutoTokenizer.from_pretrained(FIXTURES / name)
        return recorder(task, str(FIXTURES / name), tokenizer=tokenizer)

    classify = local("text-classification", "tiny-bert-sequence")
    judge = local("zero-shot-classification", "tiny-bert-sequence")
    tag = local("token-classification", "tiny-bert-token")
    answer = local("question-answering", "tiny-bert-span")
    texts = [CORPUS[0], "The weft.", "", CORPUS[2]]
    long = " ".join(CORPUS)
    pairs = [{"text": "The loom", "text_pair": text} for text in [CORPUS[1], "weft", long * 2]]
    labels = ["cloth", "$& numbers", "the warp"]
    cut = {"truncation": True}
    question = "What holds the warp?"
    windows = {"max_seq_len": 48, "doc_stride": 8}
    return {
        "tiny-bert-sequence": [
            classify([texts]),
            classify([long * 2], {"top_k": 2}, cut),
            classify([pairs], {"top_k": None, "function_to_apply": "sigmoid"}, cut),
            judge([[CORPUS[0], long * 2], labels]),
            judge([CORPUS[0], labels], {"multi_label": True, "hypothesis_template": "It is {}"}),
            judge([CORPUS[0], labels[:1]]),
        ],
        "tiny-bert-token": [
            tag([[CORPUS[2], "Looms 🧵 weave"]], {"aggregation_strategy": way}) for way in STRATEGIES
        ] + [tag([texts[1]], {"ignore_labels": []})],
        "tiny-bert-span": [
            answer([question, CORPUS[0]]),
            answer([question, CORPUS[0]], {"top_k": 3, "align_to_words": False, "max_answer_len": 2}),
            answer([question, long * 2], windows),
            answer([question, long * 2]),
            answer([question, "Weft"], {"handle_impossible_answer": True, "top_k": 2, "align_to_words": False}),
        ],
    }


def published():
    sentiment = recorder("text-classification", SENTIMENT := "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    rerank = recorder("text-classification", RERANKER := "cross-encoder/ms-marco-MiniLM-L6-v2")
    tag = recorder("token-classification", TAGGER := "dslim/bert-base-NER")
    answer = recorder("question-answering", READER := "distilbert/distilbert-base-cased-distilled-squad")
    judge = recorder("zero-shot-classification", JUDGE := "cross-encoder/nli-MiniLM2-L6-H768")
    rewrite = recorder("text2text-generation", WRITER := "google/flan-t5-small")
    pairs = [{"text": "How many people live in Berlin?", "text_pair": passage} for passage in PASSAGES]
    requests = ["Translate to German: The weaver makes a fine cloth.", "What is the capital of France?"]
    return {
        SENTIMENT: [sentiment([REVIEWS]), sentiment([REVIEWS[3]], {"top_k": None})],
        RERANKER: [rerank([pairs]), rerank([pairs], {"function_to_apply": "none"})],
        JUDGE: [judge([REVIEWS[0], ["textiles", "sport", "praise"]], {"multi_label": flag}) for flag in [False, True]],
        TAGGER: [tag([[PLACES, WIDE]], {"aggregation_strategy": way}) for way in STRATEGIES]
        + [tag([f"{PLACES} {ESSAY[:2300]} {WIDE} {ESSAY[2300:]} {PLACES}"], {"aggregation_strategy": "first", "stride": 128})],
        READER: [
            answer(["Where did Jacquard show his loom?", PLACES]),
            answer(["Where did she fly from?", WIDE]),
            answer(["Who wrote of the loom in London?", f"{ESSAY[:2400]} {PLACES}"]),
        ],
        WRITER: [rewrite([requests], {"max_new_tokens": 20}, {"num_beams": 1, "do_sample": False})],
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tiny", "published"]:
        write(f"pipeline-{name}.expected.json", {"calls": globals()[name]()})
