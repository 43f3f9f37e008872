"""Reading a sentence encoder from a folder or the Hugging Face hub: three files, none of them code or pickle."""

import json
from pathlib import Path

import numpy as np

from shallows.base.errors import DataError, ShallowsError
from shallows.base.progress import log
from shallows.models.recipes.neural import Transformer
from shallows.models.scorers.transformer import ARCHITECTURES, SETTINGS, SentenceEncoder, empty_network
from shallows.text.vectors.hub import Tensors, is_name

_FILES = "config.json", "tokenizer.json", "model.safetensors"


def read_encoder(recipe: Transformer) -> SentenceEncoder:
    paths = _locate(recipe.encoder)
    try:
        return _parse(recipe, *paths)
    except ShallowsError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise unusable(recipe.encoder, error) from error


def unusable(source: str, error: Exception) -> DataError:
    return DataError(
        f"{source}: cannot read the encoder ({type(error).__name__}: {error!s:.200}). "
        f"It needs a whole {', '.join(_FILES)}."
    )


def _locate(source: str) -> list[Path]:
    folder = Path(source).expanduser()
    if folder.is_dir():
        return [folder / name for name in _FILES]
    if not is_name(source):
        raise DataError(f"{source}: no such encoder. Give a model's folder, or a Hugging Face owner/name.")
    from huggingface_hub import hf_hub_download

    log.info(f"Fetching {source} from Hugging Face, unless it is cached.")
    try:
        return [Path(hf_hub_download(source, name)) for name in _FILES]
    except Exception as error:  # The client passes on the errors of whichever HTTP library it is built on.
        raise DataError(
            f"{source}: cannot download {', '.join(_FILES)} from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, or give a folder that holds them."
        ) from error


def _parse(recipe: Transformer, config_path: Path, tokeniser_path: Path, weights_path: Path) -> SentenceEncoder:
    given = json.loads(config_path.read_bytes())
    architecture = given.get("model_type")
    if architecture not in ARCHITECTURES or given.get("position_embedding_type", "absolute") != "absolute":
        raise DataError(
            f"{recipe.encoder}: its type is {architecture!r}. "
            f"Choose an encoder with absolute positions, of one of these types: {', '.join(ARCHITECTURES)}."
        )
    config = {name: value for name, value in given.items() if name in SETTINGS and value is not None}
    network, tensors = empty_network(architecture, config), Tensors(weights_path)
    # A file saved with a task's head prefixes the names, and old ones call a norm's arrays gamma and beta.
    stored = {
        name.removeprefix(f"{network.base_model_prefix}.").replace(".gamma", ".weight").replace(".beta", ".bias"): name
        for name in tensors
    }
    weights = {name: tensors[stored[name]] for name in network.state_dict()}
    longest = min(recipe.max_tokens, config["max_position_embeddings"] - 2)  # RoBERTa's positions start at 2.
    return SentenceEncoder(
        architecture, config, np.fromfile(tokeniser_path, np.uint8), weights, recipe.pooling, longest
    )
