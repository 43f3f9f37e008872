"""All compatibility with fastText: its files, its arithmetic, its command line and its Python API.

The API, `from shallows import fasttext`, loads on first use, so that opening a model does not pay for it.
"""

from shallows.base.lazy import lazy_names

_API = "FastText BOW EOS EOW cbow load_model skipgram supervised tokenize train_supervised train_unsupervised"
__getattr__, __dir__, __all__ = lazy_names(__name__, {"FastText": _API.split(), "util": ["util"]})
