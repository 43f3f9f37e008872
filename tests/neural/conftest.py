import json

import pytest
from support import FILLER, TOPICS, write_vectors

WORDS = [*FILLER, *(word for words in TOPICS.values() for word in words)]


@pytest.fixture(scope="session")
def word_vectors(tmp_path_factory):
    return str(write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt", 16))


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    """Saves a tiny untrained transformer as the hub would hold it, and returns its folder and the network."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    def make(architecture="bert", **extra_config):
        folder = tmp_path_factory.mktemp("encoder")
        pieces = {piece: place for place, piece in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS])}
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

    return make
