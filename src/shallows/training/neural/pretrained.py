"""Reading a sentence encoder from a folder or the Hugging Face Hub, as Sentence Transformers would run it.

Only JSON and safetensors files are read, never code or pickle. What cannot be followed is refused.
"""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from shallows.base.errors import DataError, ShallowsError
from shallows.base.progress import log
from shallows.models.recipes.neural import EncoderRecipe
from shallows.models.scorer import Float32
from shallows.models.scorers.head import Dense
from shallows.models.scorers.transformer import ARCHITECTURES, SETTINGS, Config, SentenceEncoder, empty_network
from shallows.text.vectors.hub import Tensors
from shallows.text.vectors.repository import Repository, is_name

_SHORT_NAMES = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "first", "cls_token": "first"}
_POOLINGS |= {"max": "max", "max_tokens": "max"}
_SKIPPED_POSITIONS = {"mpnet": 2, "roberta": 2, "xlm-roberta": 2}
_IS_TANH = {"Tanh": True, "Identity": False}


class _Files:
    """One encoder's files, by their paths inside it."""

    def __init__(self, source: str) -> None:
        self.source, self._folder = source, Path(source).expanduser()
        self._repository = None if self._folder.is_dir() else Repository(source)
        if self._repository:
            if not is_name(source):
                raise DataError(f"{source}: no such encoder. Give a model's folder, or a Hugging Face name.")
            log.info(f"Fetching {source} from Hugging Face, unless it is cached.")

    def find(self, *parts: str) -> Path | None:
        name = PurePosixPath(*parts)
        if name.is_absolute() or ".." in name.parts:
            raise self.refusal(f"it names {name}, which is outside its folder")
        if self._repository:
            return self._repository.fetch(str(name))
        return self._folder / name if (self._folder / name).is_file() else None

    def path(self, *parts: str) -> Path:
        if (path := self.find(*parts)) is None:
            raise DataError(f"{self.source}: found no {PurePosixPath(*parts)} in it. Check the name, or use another.")
        return path

    def json(self, *parts: str, optional: bool = False) -> Any:
        path = self.find(*parts) if optional else self.path(*parts)
        return json.loads(path.read_bytes()) if path else {}

    def refusal(self, reason: str) -> DataError:
        return DataError(f"{self.source}: cannot run this encoder as it was trained, as {reason}. Choose another.")


def read_encoder(recipe: EncoderRecipe) -> SentenceEncoder:
    """The recipe's pooling, length and prompt, where it has them, replace the encoder's own."""
    try:
        return _parse(recipe, _Files(_SHORT_NAMES.get(recipe.encoder, recipe.encoder)))
    except ShallowsError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise unusable(recipe.encoder, error) from error


def build_encoder(encoder: SentenceEncoder, source: str, device: Any) -> tuple[Any, Any]:
    """Its tokeniser and network, or an error that names where it came from."""
    try:
        return encoder.build(device)
    except ShallowsError:
        raise
    except Exception as error:  # tokenizers raises a bare one.
        raise unusable(source, error) from error


def unusable(source: str, error: Exception) -> DataError:
    return DataError(
        f"{source}: cannot read the encoder ({type(error).__name__}: {error!s:.200}). "
        "It needs a whole config.json, tokenizer.json and model.safetensors."
    )


def _parse(recipe: EncoderRecipe, files: _Files) -> SentenceEncoder:
    home, pooling_home, layer_homes = _modules(files)
    architecture, config = _configuration(files, home)
    reading = files.json(home, "sentence_bert_config.json", optional=True)
    pooling = {"pooling_mode": "mean"} if pooling_home is None else files.json(pooling_home, "config.json")
    prompt = _default_prompt(files) if recipe.prompt is None else recipe.prompt
    if prompt and not pooling.get("include_prompt", True):
        raise files.refusal("its pooling leaves out the prompt")
    positions = int(config["max_position_embeddings"]) - _SKIPPED_POSITIONS.get(architecture, 0)
    length = recipe.max_tokens or reading.get("max_seq_length")
    length = length or files.json(home, "tokenizer_config.json", optional=True).get("model_max_length") or positions
    layers = [_dense(files, folder) for folder in layer_homes]
    return SentenceEncoder(
        architecture,
        config,
        pooling=recipe.pooling or _pooling(files, pooling),
        max_tokens=int(min(length, positions)),
        prompt=prompt,
        lower_case=bool(reading.get("do_lower_case")),
        layers=tuple(layer for layer, _ in layers),
        tanh_after=tuple(tanh for _, tanh in layers),
        tokeniser=np.fromfile(files.path(home, "tokenizer.json"), np.uint8),
        weights=_weights(architecture, config, files.path(home, "model.safetensors")),
    )


def _modules(files: _Files) -> tuple[str, str | None, list[str]]:
    """The folders of the transformer, of its pooling and of the dense layers after that."""
    if not (modules := files.json("modules.json", optional=True)):
        return "", None, []
    own = "sentence_transformers."
    kinds = [m["type"].rpartition(".")[2] if m["type"].startswith(own) else m["type"] for m in modules]
    layers = kinds[2:-1] if kinds[-1] == "Normalize" else kinds[2:]  # Every vector gets unit length in the end.
    if kinds[:2] != ["Transformer", "Pooling"] or set(layers) - {"Dense"}:
        raise files.refusal(f"its modules are {', '.join(kinds)}")
    folders = [module["path"] for module in modules]
    return folders[0], folders[1], folders[2 : 2 + len(layers)]


def _configuration(files: _Files, home: str) -> tuple[str, Config]:
    given = files.json(home, "config.json")
    architecture = given.get("model_type")
    if architecture not in ARCHITECTURES:
        raise DataError(
            f"{files.source}: its type is {architecture!r}. Choose one of these types: {', '.join(ARCHITECTURES)}."
        )
    if given.get("position_embedding_type", "").startswith("relative"):
        raise files.refusal("its positions are relative")
    if architecture == "modernbert":
        given |= _attention_pattern(files, given)
    return architecture, {name: value for name, value in given.items() if name in SETTINGS and value is not None}


def _attention_pattern(files: _Files, given: dict[str, Any]) -> Config:
    """ModernBERT's newer files nest what older ones give as three numbers, which is how a model file holds it."""
    pattern: Config = {}
    if kinds := given.get("layer_types"):
        seeing_all = [depth for depth, kind in enumerate(kinds) if kind == "full_attention"]
        period = seeing_all[1] if len(seeing_all) > 1 else len(kinds)
        if seeing_all != list(range(0, len(kinds), period)):
            raise files.refusal("its layers of full attention are unevenly spaced")
        pattern["global_attn_every_n_layers"] = period
    for reach, kind in (("global", "full_attention"), ("local", "sliding_attention")):
        rotation = (given.get("rope_parameters") or {}).get(kind) or {}
        if given.get("rope_scaling") or rotation.get("rope_type", "default") != "default":
            raise files.refusal("it rescales its rotary positions")
        if "rope_theta" in rotation:
            pattern[f"{reach}_rope_theta"] = rotation["rope_theta"]
    return pattern


def _weights(architecture: str, config: Config, path: Path) -> dict[str, Float32]:
    network, tensors = empty_network(architecture, config), Tensors(path)
    # A file saved with a task's head prefixes the names, and old ones call a norm's arrays gamma and beta.
    stored = {
        name.removeprefix(f"{network.base_model_prefix}.").replace(".gamma", ".weight").replace(".beta", ".bias"): name
        for name in tensors
    }
    return {name: tensors[stored[name]] for name in network.state_dict()}


def _pooling(files: _Files, config: dict[str, Any]) -> Any:
    """Newer files name their modes, and older ones have a flag for each."""
    flagged = [key.removeprefix("pooling_mode_") for key, on in config.items() if on and "pooling_mode_" in key]
    modes = np.atleast_1d(config.get("pooling_mode") or flagged).tolist()
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise files.refusal(f"it pools by {' and '.join(modes) or 'no known mode'}")
    return _POOLINGS[modes[0]]


def _default_prompt(files: _Files) -> str:
    config = files.json("config_sentence_transformers.json", optional=True)
    return config["prompts"][config["default_prompt_name"]] if config.get("default_prompt_name") else ""


def _dense(files: _Files, folder: str) -> tuple[Dense, bool]:
    """A layer, and whether tanh follows it."""
    config = files.json(folder, "config.json")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _IS_TANH:
        raise files.refusal(f"a layer of it ends in {activation}")
    reads = config.get("module_input_name", "sentence_embedding")
    if config.get("use_residual") or reads != "sentence_embedding":
        raise files.refusal(f"{folder} is not a plain layer on the text's vector")
    tensors = Tensors(files.path(folder, "model.safetensors"))
    weights = np.ascontiguousarray(tensors["linear.weight"].T)
    bias = tensors["linear.bias"] if "linear.bias" in tensors else np.zeros(weights.shape[1], np.float32)
    return Dense(weights, bias), _IS_TANH[activation]
