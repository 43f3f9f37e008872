"""fastText's Python API, and all other compatibility with it: its files, its arithmetic and its command line.

Write `from shallows import fasttext` in place of `import fasttext`, and start from `train_supervised` or `load_model`.
"""

from typing import TYPE_CHECKING

from shallows.base.lazy import lazy_names

if TYPE_CHECKING:
    from shallows.fasttext import FastText as FastText
    from shallows.fasttext import util as util
    from shallows.fasttext.FastText import BOW as BOW
    from shallows.fasttext.FastText import EOS as EOS
    from shallows.fasttext.FastText import EOW as EOW
    from shallows.fasttext.FastText import cbow as cbow
    from shallows.fasttext.FastText import load_model as load_model
    from shallows.fasttext.FastText import skipgram as skipgram
    from shallows.fasttext.FastText import supervised as supervised
    from shallows.fasttext.FastText import tokenize as tokenize
    from shallows.fasttext.FastText import train_supervised as train_supervised
    from shallows.fasttext.FastText import train_unsupervised as train_unsupervised
else:
    # The API loads on first use, so that opening a model does not pay for it.
    _API = "FastText BOW EOS EOW cbow load_model skipgram supervised tokenize train_supervised train_unsupervised"
    __getattr__, __dir__, __all__ = lazy_names(__name__, {"FastText": _API.split(), "util": ["util"]})
