"""The page's conclusions, each computed from the figures."""

import math
from typing import NamedTuple

from benchmarks.reproduction import experiments as of
from benchmarks.reproduction.data import SOURCES
from benchmarks.reproduction.experiments import Experiment, is_deep
from benchmarks.reproduction.figures import NOT_RUN, Cache, table

_SHORT, _NBSVM_TOLERANCE = 2.0, 0.5


class Claim(NamedTuple):
    """That `model` less `other` lies between `low` and `high` points on each of `sets`.

    It is `uneven` if, short of the papers' whole grids, one of the two gets less of a search than the other.
    """

    words: str
    experiment: Experiment
    model: str
    other: str
    sets: tuple[str, ...]
    low: float = 0.0
    high: float = math.inf
    uneven: bool = False


_CLAIMS = (
    Claim("NBSVM beats the SVM", of.BAGS, "NBSVM, bigrams", "SVM, bigrams", of.BAGS.sets),
    Claim("Bigrams help NBSVM", of.BAGS, "NBSVM, bigrams", "NBSVM, unigrams", of.BAGS.sets),
    Claim("Tuned TTBB beats fastText", of.LINEAR, "Tuned TTBB", "fastText", of.LINEAR.sets),
    Claim("Tuned TTBB beats static TTBB", of.LINEAR, "Tuned TTBB", "TTBB", of.LINEAR.sets, uneven=True),
    Claim("Tuned TTBB is at most 1 point behind the LSTM", of.LINEAR, "Tuned TTBB", "LSTM", of.LINEAR.sets, -1),
    Claim("The gradient update beats the lazy one", of.LINEAR, "Tuned TTBB", "Lazy update", of.LINEAR.sets),
    Claim(
        "The exact update costs over 5 points", of.LINEAR, "Tuned TTBB", "Exact update", of.LINEAR.sets, 5, uneven=True
    ),
    Claim("Concat beats max on sentences", of.SENTENCES, "SWEM-concat", "SWEM-max", of.SENTENCES.sets),
    Claim("Hier beats concat on sentiment", of.SENTIMENT, "SWEM-hier", "SWEM-concat", of.SENTIMENT.sets),
    Claim("Hier beats concat on Chinese", of.CHINESE, "SWEM-hier", "SWEM-concat", of.CHINESE.sets),
    Claim("A linear head costs under 1 point", of.HEADS, "SWEM-concat, linear head", "SWEM-concat", of.HEADS.sets, -1),
    Claim("Shuffling costs the LSTM under 1 point", of.ORDER, "LSTM, shuffled", "LSTM", ("yahoo", "snli"), -1),
    Claim("Shuffling hurts the LSTM on sentiment", of.ORDER, "LSTM", "LSTM, shuffled", ("yelp_p",)),
)


def claims(cache: Cache) -> str:
    rows = []
    for claim in _CLAIMS:
        verdicts: dict[str, list[str]] = {"holds": [], "unsettled": [], "does not hold": []}
        for name in claim.sets:
            gap = cache.gap(claim.experiment, name, claim.model, claim.other)
            same = cache.figure(claim.experiment, claim.model, name).like_for_like
            verdict = gap.verdict(claim.low, claim.high) if gap else "unsettled"
            verdicts[verdict].append(f"{SOURCES[name].title}{'' if same else ' †'} ({gap or NOT_RUN})")
        mark = " ‡" if (claim.uneven or is_deep(claim.other)) and not cache.effort.whole_grids else ""
        rows.append((claim.words + mark, *("<br>".join(sets) for sets in verdicts.values())))
    return table(("Published claim", "Holds", "Unsettled", "Does not hold"), rows)


def nbsvm(cache: Cache) -> str:
    figures = [cache.figure(of.BAGS, "NBSVM, bigrams", name) for name in of.BAGS.sets]
    if not all(figure.done for figure in figures):
        return f"**NBSVM:** {NOT_RUN} in full."
    gaps = {SOURCES[f.set].title: f.mean - of.BAGS.figure("NBSVM, bigrams", f.set) for f in figures}
    close = sum(abs(gap) <= _NBSVM_TOLERANCE for gap in gaps.values())
    listed = ", ".join(f"{title} {gap:+.2f}" for title, gap in gaps.items())
    return f"**Bigram NBSVM** is within {_NBSVM_TOLERANCE} of the paper on {close} of {len(gaps)} sets ({listed})."


def spaces(cache: Cache) -> str:
    misses: list[list[float]] = [[], []]
    for split in of.SPACES.published:
        for found, model in zip(misses, (split.rpartition(", ")[0], split), strict=True):
            if not (figure := cache.figure(of.BAGS, model, "imdb")).done:
                return f"The experiment is {NOT_RUN} in full."
            found.append(abs(figure.mean - of.SPACES.figure(split, "imdb")))
    return (
        f"The three unigram models miss the published figures by up to {max(misses[0]):.2f} points with our tokeniser, "
        f"and by up to {max(misses[1]):.2f} split at spaces."
    )


def centring(cache: Cache) -> str:
    question = "**Does centring explain static TTBB's published score on AG News?**"
    if (gap := cache.gap(of.CENTRING, "ag2", "TTBB", "TTBB, centred")) is None:
        return f"{question} The experiment is {NOT_RUN} in full."
    theirs = of.CENTRING.figure("Linear embedding", "ag2") - of.CENTRING.figure("TTBB, centred", "ag2")
    plain, centred = (cache.figure(of.CENTRING, model, "ag2").mean for model in ("TTBB", "TTBB, centred"))
    return (
        f"{question} {_explains(gap.verdict(), gap.size / theirs)} TTBB scores {plain:.2f} as the paper defines it, "
        f"and {centred:.2f} centred, as in the authors' code. The published deficit to a mean is {theirs:.2f} points."
    )


def truncation(cache: Cache) -> str:
    question = "**Does truncation explain the lead of bag-of-words on IMDB?**"
    pairs = (
        ("Sparse BoW", "fastText"),
        ("Sparse BoW", "fastText, whole"),
        ("Sparse BoW, cut", "fastText"),
        ("fastText, whole", "fastText"),
    )
    unequal, whole, cut, gain = gaps = [cache.gap(of.TRUNCATION, "imdb", *pair) for pair in pairs]
    if None in gaps:
        return f"{question} The experiment is {NOT_RUN} in full."
    has_lead = unequal.verdict() == "holds"
    answer = _explains(gain.verdict(), gain.size / unequal.size) if has_lead else "We find no clear lead to explain."
    return (
        f"{question} {answer} Its lead over fastText is "
        f"{unequal.size:+.2f} points when only fastText's texts are cut, as in the authors' code; {whole.size:+.2f} "
        f"when neither's are, and {cut.size:+.2f} when both are."
    )


def _explains(verdict: str, share: float) -> str:
    if verdict != "holds":
        return "Not confirmed: it does no clear harm."
    return (
        "Confirmed: it accounts for over three quarters." if share > 0.75 else f"In part: it accounts for {share:.0%}."
    )


def trec(cache: Cache) -> str:
    figures = {
        (model, control): cache.figure(of.SENTENCES, f"{model}, {control}" if control else model, "trec")
        for model in of.CONTROLLED
        for control in ("", *of.CONTROLS)
    }
    if not all(figure.done for figure in figures.values()):
        return f"The controls are {NOT_RUN} in full."

    def moves(control: str) -> str:
        return " and ".join(f"{figures[m, control].mean - figures[m, ''].mean:+.1f}" for m in of.CONTROLLED)

    drawn = [each["test"] for m in of.CONTROLLED for run in figures[m, "grid"].runs for each in run["candidates"]]
    left = max(min(of.SENTENCES.figure(m, "trec") - figures[m, c].mean for c in of.CONTROLS) for m in of.CONTROLLED)
    found = (
        f"The separate implementation moves the two scores by {moves('in PyTorch')} points, and marking case by "
        f"{moves('case marked')}. None of the grid's {len(drawn)} candidates, chosen or not, passes {max(drawn):.1f}. "
        f"Refitting moves them by {moves('refitted')}, the released settings by {moves('released settings')}, "
        f"and other vectors by {moves('other vectors')}."
    )
    if left <= _SHORT:
        return found
    return (
        f"{found} **Even after the most favourable control, up to {left:.1f} points remain.** Two differences are "
        "untested: the paper's GloVe, which we did not have, and how it chose its settings, as TREC has no "
        f"development set. Each point is {figures[of.CONTROLLED[0], ''].runs[0]['rows'][2] / 100:g} questions."
    )


def shortfalls(cache: Cache) -> str:
    short, compared, waiting = [], 0, 0
    for experiment in (of.BAGS, of.LINEAR, of.SENTENCES, of.DOCUMENTS, of.PAIRS):
        for model in experiment.published:
            for name in experiment.sets:
                ours, theirs = cache.figure(experiment, model, name), experiment.figure(model, name)
                if theirs is None or is_deep(model) or not ours.like_for_like:
                    continue
                compared, waiting = compared + ours.done, waiting + (not ours.done)
                if ours.done and theirs - ours.mean > _SHORT:
                    short.append(f"{model} on {SOURCES[name].title} ({ours.mean:.2f} against {theirs})")
    return (
        f"**More than {_SHORT:g} points short:** {len(short)} of the {compared} shallow figures on complete data"
        + (f": {'; '.join(short)}." if short else ".")
        + (f" Figures {NOT_RUN} in full: {waiting}." if waiting else "")
    )
