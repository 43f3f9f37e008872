"""A pretrained sentence encoder, held whole in the model file. PyTorch is imported only when it runs.

The file can run no code: it names one of `ARCHITECTURES`, and only `SETTINGS` reach that class's configuration.
(Other keys of a Hugging Face configuration can name code to fetch.)
"""

import threading
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shallows.base.clock import clock
from shallows.base.errors import ModelFileError, ShallowsError
from shallows.base.parts import UnknownPartError, require, require_shape
from shallows.base.pytorch import TorchPart, import_extra, torch_threads
from shallows.base.ragged import Indices, Ragged, offsets_of
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import TextEncoder
from shallows.models.scorers.head import Dense, product
from shallows.models.scorers.padding import padded_positions, places_in_a_batch, similar_lengths
from shallows.text.inputs import Texts

ARCHITECTURES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "modernbert": "ModernBert",
    "mpnet": "MPNet",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}
SETTINGS = frozenset(
    {"vocab_size", "type_vocab_size", "max_position_embeddings", "pad_token_id", "layer_norm_eps"}
    | {"hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "hidden_act"}
    | {"relative_attention_num_buckets", "dim", "n_layers", "n_heads", "hidden_dim", "activation"}
    | {"hidden_activation", "norm_eps", "norm_bias", "attention_bias", "mlp_bias", "local_attention"}
    | {"global_attn_every_n_layers", "global_rope_theta", "local_rope_theta"}
)
_ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu")
# An encoder never uses these, but transformers warns where its defaults lie past the vocabulary.
_NO_SPECIAL_PIECES = dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"))
_building = threading.RLock()  # transformers imports its modules lazily, which two threads cannot do at once.

Config = dict[str, int | float | str]


@dataclass(frozen=True, eq=False)
class SentenceEncoder(TextEncoder, TorchPart, kind="sentence-encoder"):
    """`tokeniser` is the UTF-8 of a Hugging Face tokenizer.json, and `weights` the network's state by name.

    The pooled vector passes through `layers`, each followed by tanh where `tanh_after` says so.
    """

    architecture: str
    config: Config
    tokeniser: NDArray[np.uint8]
    weights: dict[str, Float32]
    pooling: Literal["mean", "first", "max"]
    max_tokens: int
    prompt: str = ""
    lower_case: bool = False
    layers: tuple[Dense, ...] = ()
    tanh_after: tuple[bool, ...] = ()

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise UnknownPartError(f"a transformer of type {self.architecture!r}")
        require(self.config.keys() <= SETTINGS, "only a transformer's sizes and activation")
        require(all(v in _ACTIVATIONS for v in self.config.values() if isinstance(v, str)), "a common activation")
        layers = self.config.get("num_hidden_layers", self.config.get("n_layers"))
        require(isinstance(layers, int) and layers < len(self.weights), "weights for each layer")
        require_shape("the word table", self.weights[self.word_table], None, None)
        require(0 < self.max_tokens <= int(self.config["max_position_embeddings"]), "a position for each token")
        require(self._widths[:-1] == [len(layer.weights) for layer in self.layers], "layers that fit each other")
        require(len(self.tanh_after) == len(self.layers), "an activation for each layer")

    @property
    def word_table(self) -> str:
        """The name of the weights that have a row for each piece."""
        return f"embeddings.{'tok' if self.architecture == 'modernbert' else 'word'}_embeddings.weight"

    @property
    def _widths(self) -> list[int]:
        return [self.weights[self.word_table].shape[1], *(len(layer.bias) for layer in self.layers)]

    @property
    def width(self) -> int:
        return self._widths[-1]

    @property
    def parameters(self) -> int:
        dense = sum(layer.weights.size + layer.bias.size for layer in self.layers)
        return dense + sum(own.size for own in self.weights.values())

    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        with torch_threads(1):
            vectors = self.embed(block.array.to_pylist(), self.built)
        return vectors, np.count_nonzero(vectors, axis=1) > 0

    @computed_once
    def built(self) -> tuple[Any, Any]:
        try:
            return self.build(self.device)
        except ShallowsError:
            raise
        except Exception as error:  # tokenizers raises a bare one.
            raise ModelFileError(
                f"The model's transformer cannot be rebuilt ({error!s:.200}). Train it again."
            ) from error

    def build(self, device: Any) -> tuple[Any, Any]:
        """The tokeniser and the network, for `embed`."""
        from tokenizers import Tokenizer

        with clock.paused():
            torch, network = import_extra(), empty_network(self.architecture, self.config)
            network.load_state_dict({name: torch.tensor(own) for name, own in self.weights.items()}, assign=True)
            _restore_constants(network)
            tokeniser = Tokenizer.from_str(self.tokeniser.tobytes().decode())
            require(tokeniser.get_vocab_size() <= len(self.weights[self.word_table]), "a vector for each piece")
            tokeniser.no_padding()
            tokeniser.enable_truncation(self.max_tokens)
            return tokeniser, network.to(device).eval()

    def embed(self, texts: Sequence[str], built: tuple[Any, Any], check: Callable[[], None] = lambda: None) -> Float32:
        """Unit vectors, or zeros for a text with no piece of its own. `check` is called between batches."""
        tokeniser, network = built
        pieces = self.split(tokeniser, texts)
        return self._projected(self.pooled(network, pieces, check)) * (pieces.lengths > 0)[:, None]

    def split(self, tokeniser: Any, *columns: Sequence[str]) -> Ragged:
        """The pieces of one list of texts, or of two whose pairs are read as one input.

        A piece's value is its segment: 1 in the second text of a pair. An input with no piece of its own gets none.
        """
        ids, segments, lengths = array("I"), array("b"), []
        blank = tokeniser.encode(*self._prompted(*[""] * len(columns))).ids
        for texts in zip(*columns, strict=True):
            encoding = tokeniser.encode(*self._prompted(*texts))
            length = 0 if encoding.ids == blank else len(encoding)
            ids.extend(encoding.ids[:length])
            segments.extend(encoding.type_ids[:length])
            lengths.append(length)
        return Ragged(np.array(ids, np.uint32), np.array(segments, np.float32), offsets_of(lengths))

    def _prompted(self, first: str, *others: str) -> list[str]:
        return [text.lower() if self.lower_case else text for text in (self.prompt + first, *others)]

    def pooled(self, network: Any, pieces: Ragged, check: Callable[[], None] = lambda: None) -> Float32:
        """The network's pooled states for each input, before any dense layer."""
        vectors = np.zeros((len(pieces.lengths), self._widths[0]), np.float32)
        for batch in similar_lengths(pieces.lengths, places_in_a_batch(network.device)):
            check()
            ids, segments, real = padded(pieces, batch, network.config.pad_token_id or 0, network.device)
            with import_extra().no_grad():
                vectors[batch] = self.forward(network, segments, real, input_ids=ids).cpu().numpy()
        return vectors

    def forward(self, network: Any, segments: Any, real: Any, **words: Any) -> Any:
        """One padded batch, pooled. `words` gives the network its `input_ids` or its `inputs_embeds`."""
        if getattr(network.config, "type_vocab_size", 1) > 1:
            words["token_type_ids"] = segments
        states, real = network(attention_mask=real, **words).last_hidden_state, real[:, :, None]
        if self.pooling == "first":
            return states[:, 0]
        if self.pooling == "max":
            return states.masked_fill(real == 0, -np.inf).amax(dim=1)
        return (states * real).sum(dim=1) / real.sum(dim=1)

    def _projected(self, vectors: Float32) -> Float32:
        for layer, tanh in zip(self.layers, self.tanh_after, strict=True):
            vectors = product(np.ascontiguousarray(vectors), layer.weights) + layer.bias
            vectors = np.tanh(vectors) if tanh else vectors
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def padded(pieces: Ragged, rows: Indices, padding: int, device: Any) -> list[Any]:
    """Three tensors with a row for each of `rows`: the ids, the segments, and 1 where a piece is real."""
    torch = import_extra()
    positions, real = padded_positions(pieces.offsets, rows)
    arrays = np.where(real, pieces.ids[positions], padding), pieces.values[positions], real
    return [torch.tensor(own.astype(np.int64), device=device) for own in arrays]


def empty_network(architecture: str, config: Config) -> Any:
    """The layers with no weights yet, so that making them takes no memory and no random numbers."""
    with _building:
        torch, transformers, stem = import_extra(), import_extra("transformers"), ARCHITECTURES[architecture]
        network_type, config_type = getattr(transformers, f"{stem}Model"), getattr(transformers, f"{stem}Config")
        with torch.device("meta"):
            network = network_type(config_type(**config, **_NO_SPECIAL_PIECES))
    network.pooler = None
    return network


def _restore_constants(network: Any) -> None:
    """A state leaves out what follows from the configuration."""
    if hasattr(network, "rotary_emb"):
        network.rotary_emb = type(network.rotary_emb)(network.config)
        return
    torch = import_extra()
    positions = torch.arange(network.config.max_position_embeddings)[None]
    for name, values in (("position_ids", positions), ("token_type_ids", torch.zeros_like(positions))):
        network.embeddings.register_buffer(name, values, persistent=False)
