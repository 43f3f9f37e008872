"""The corpus that a bag recipe trains on, shared by every trial with the same features."""

from shallows.data.examples import Examples
from shallows.models.recipes.bags import BagRecipe
from shallows.text.corpus import Corpus, learn_corpus
from shallows.text.features import Features
from shallows.text.spilled import SpilledTexts
from shallows.text.spilled_corpus import SpilledCorpus, spill_corpus
from shallows.training.run import Run

BagCorpus = Corpus | SpilledCorpus


def bag_corpus(recipe: BagRecipe, examples: Examples, run: Run) -> BagCorpus:
    """Its ids stay where the texts are: in memory, or on disk. Outside a trial it is the caller's own, to overwrite."""
    features, min_count = Features(recipe.ngrams, recipe.chars, recipe.subwords), recipe.min_count or 1

    def learn() -> BagCorpus:
        texts, max_rows = examples.inputs.joined(), recipe.max_rows
        if isinstance(texts, SpilledTexts):
            return spill_corpus(texts, features, min_count, max_rows, run.threads, run.check)
        return learn_corpus(texts, features, distinct=True, min_count=min_count, max_rows=max_rows, threads=run.threads)

    return examples.remember(("bag", features, min_count, recipe.max_rows), learn) if run.trial else learn()
