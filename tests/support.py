"""Made-up data that any model can learn, and a way to start the real command."""

import json
import os
import shlex
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import shallows

SHALLOWS = [sys.executable, "-m", "shallows"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's permissions, signals or shell")

TOPICS = {
    "food": ["bread", "cheese", "soup", "apple", "pasta", "butter", "rice", "onion"],
    "sport": ["goal", "match", "team", "coach", "league", "tennis", "race", "score"],
    "weather": ["rain", "cloud", "storm", "wind", "snow", "fog", "sunny", "frost"],
}
FILLER = ["the", "a", "today", "very", "some", "we", "saw", "that", "was", "with", "and", "more"]


def topics(rows, labels=3, seed=0, noise=0.0):
    """Texts and labels. A share `noise` of the labels is drawn at random."""
    random, names = np.random.default_rng(seed), list(TOPICS)[:labels]
    texts, answers = [], []
    for row in range(rows):
        name = names[row % labels]
        words = [*random.choice(TOPICS[name], 3), *random.choice(FILLER, random.integers(2, 8))]
        texts.append(" ".join(random.permutation(words)))
        answers.append(str(random.choice(names)) if random.random() < noise else name)
    return texts, answers


def write_tickets():
    """The files that the manual's examples begin with, in the current folder."""
    names = dict(zip(TOPICS, ("billing", "delivery", "login"), strict=True))
    words = {"billing": "invoice charged refund", "delivery": "parcel courier late", "login": "password sign account"}
    tickets = [(f"{words[names[label]]} {text}", names[label]) for text, label in zip(*topics(900), strict=True)]
    rows = [f"{text},{label}\n" for text, label in tickets]
    Path("tickets.csv").write_text("text,label\n" + "".join(rows[:300]))
    Path("new-tickets.csv").write_text("text,label\n" + "".join(rows[300:600]))
    Path("inbox.csv").write_text("text\n" + "".join(f"{text}\n" for text, _ in tickets[600:]))
    shallows.train("tickets.csv", out="model.safetensors")


def advised(message):
    """The arguments of each command that an error offers."""
    return [shlex.split(line)[1:] for line in message.splitlines() if line.startswith("  shallows ")]


def write_vectors(path, dim=12):
    """A GloVe file in which each topic's words lie near one another."""
    random = np.random.default_rng(0)
    groups = [(words, random.normal(size=dim)) for words in TOPICS.values()] + [(FILLER, np.zeros(dim))]
    rows = [(word, 1 + centre + random.normal(0, 0.3, dim)) for words, centre in groups for word in words]
    path.write_text("".join(f"{word} {' '.join(f'{value:.4f}' for value in vector)}\n" for word, vector in rows))
    return str(path)


def write_encoder(folder, architecture="bert", **extra_config):
    """Saves a tiny untrained transformer as the hub would hold it, and returns its folder and the network."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    folder.mkdir(exist_ok=True)
    pieces = {
        piece: place
        for place, piece in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *FILLER, *chain(*TOPICS.values())])
    }
    tokeniser = Tokenizer(models.WordLevel(pieces, "[UNK]"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    tokeniser.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokeniser.save(str(folder / "tokenizer.json"))
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    if architecture == "distilbert":
        sizes = {"dim": 48, "n_layers": 1, "n_heads": 2, "hidden_dim": 16}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(pieces), max_position_embeddings=40, pad_token_id=1, **sizes
    )
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(folder)
    saved = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(saved | extra_config))
    return folder, network
