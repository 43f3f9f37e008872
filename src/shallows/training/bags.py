"""The corpus that a bag recipe trains on, shared by every trial with the same features."""

from shallows.examples import Examples
from shallows.recipes.bags import BagRecipe
from shallows.text.corpus import Corpus, learn_corpus
from shallows.text.features import Features
from shallows.training.run import Run


def bag_corpus(recipe: BagRecipe, examples: Examples, run: Run) -> Corpus:
    features, min_count = Features(recipe.ngrams, recipe.chars, recipe.subwords), recipe.min_count or 1
    return examples.remember(
        ("bag", features, min_count, recipe.max_rows),
        lambda: learn_corpus(
            examples.inputs.joined(),
            features,
            distinct=True,
            min_count=min_count,
            max_rows=recipe.max_rows,
            threads=run.threads,
        ),
    )
