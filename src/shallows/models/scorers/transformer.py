"""A pretrained sentence encoder, held whole in the model file. PyTorch is imported only when it runs.

The file can run no code: it names one of `ARCHITECTURES`, and only `SETTINGS` reach that class's configuration.
(Other keys of a Hugging Face configuration can name code to fetch.)
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shallows.base.clock import clock
from shallows.base.errors import ModelFileError, ShallowsError
from shallows.base.parts import UnknownPartError, require, require_shape
from shallows.base.pytorch import import_extra, torch_threads
from shallows.base.ragged import offsets_of
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import TextEncoder
from shallows.models.scorers.head import Dense, product
from shallows.models.scorers.padding import padded_positions, similar_lengths
from shallows.text.inputs import Texts

ARCHITECTURES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "mpnet": "MPNet",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}
SETTINGS = frozenset(
    {"vocab_size", "type_vocab_size", "max_position_embeddings", "pad_token_id", "layer_norm_eps"}
    | {"hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "hidden_act"}
    | {"relative_attention_num_buckets", "dim", "n_layers", "n_heads", "hidden_dim", "activation"}
)
_ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu")
_WORD_TABLE = "embeddings.word_embeddings.weight"
_CPU_PLACES, _GPU_PLACES = 1024, 16_384  # In a batch, which on a CPU should stay in cache.
_building = threading.RLock()  # transformers imports its modules lazily, which two threads cannot do at once.

Config = dict[str, int | float | str]


@dataclass(frozen=True, eq=False)
class SentenceEncoder(TextEncoder, kind="sentence-encoder"):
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
        require_shape("the word table", self.weights[_WORD_TABLE], None, None)
        require(0 < self.max_tokens <= int(self.config["max_position_embeddings"]), "a position for each token")
        require(self._widths[:-1] == [len(layer.weights) for layer in self.layers], "layers that fit each other")
        require(len(self.tanh_after) == len(self.layers), "an activation for each layer")

    @property
    def _widths(self) -> list[int]:
        return [self.weights[_WORD_TABLE].shape[1], *(len(layer.bias) for layer in self.layers)]

    @property
    def width(self) -> int:
        return self._widths[-1]

    @property
    def parameters(self) -> int:
        dense = sum(layer.weights.size + layer.bias.size for layer in self.layers)
        return dense + sum(array.size for array in self.weights.values())

    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        with torch_threads(1):
            vectors = self.embed(block.array.to_pylist(), self._on_cpu)
        return vectors, np.count_nonzero(vectors, axis=1) > 0

    @computed_once
    def _on_cpu(self) -> tuple[Any, Any]:
        try:
            return self.build("cpu")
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
            network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()}, assign=True)
            # These two are constants, which a state leaves out.
            positions = torch.arange(int(self.config["max_position_embeddings"]))[None]
            for name, values in (("position_ids", positions), ("token_type_ids", torch.zeros_like(positions))):
                network.embeddings.register_buffer(name, values, persistent=False)
            tokeniser = Tokenizer.from_str(self.tokeniser.tobytes().decode())
            require(tokeniser.get_vocab_size() <= len(self.weights[_WORD_TABLE]), "a vector for each piece")
            tokeniser.no_padding()
            tokeniser.enable_truncation(self.max_tokens)
            return tokeniser, network.to(device).eval()

    def embed(self, texts: Sequence[str], built: tuple[Any, Any], check: Callable[[], None] = lambda: None) -> Float32:
        """Unit vectors, or zeros for a text with no piece of its own. `check` is called between batches."""
        torch, (tokeniser, network) = import_extra(), built
        blank, *pieces = (tokeniser.encode(self._prompted(text)).ids for text in ["", *texts])
        pieces = [[] if own == blank else own for own in pieces]
        lengths = np.array([len(own) for own in pieces], np.int64)
        ids, offsets = np.array([piece for own in pieces for piece in own], np.int64), offsets_of(lengths)
        vectors = np.zeros((len(texts), self.width), np.float32)
        places = _CPU_PLACES if network.device.type == "cpu" else _GPU_PLACES
        for batch in similar_lengths(lengths, places):
            check()
            positions, mask = padded_positions(offsets, batch)
            padded = np.where(mask, ids[positions], network.config.pad_token_id or 0)
            inputs, real = (torch.tensor(array, dtype=torch.int64, device=network.device) for array in (padded, mask))
            with torch.no_grad():
                states = network(input_ids=inputs, attention_mask=real).last_hidden_state
                vectors[batch] = self._projected(self._pooled(states, real[:, :, None]).cpu().numpy())
        return vectors

    def _prompted(self, text: str) -> str:
        return (self.prompt + text).lower() if self.lower_case else self.prompt + text

    def _pooled(self, states: Any, real: Any) -> Any:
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


def empty_network(architecture: str, config: Config) -> Any:
    """The layers with no weights yet, so that making them takes no memory and no random numbers."""
    with _building:
        torch, transformers, stem = import_extra(), import_extra("transformers"), ARCHITECTURES[architecture]
        network_type, config_type = getattr(transformers, f"{stem}Model"), getattr(transformers, f"{stem}Config")
        with torch.device("meta"):
            network = network_type(config_type(**config))
    network.pooler = None
    return network
