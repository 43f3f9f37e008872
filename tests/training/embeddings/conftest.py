import numpy as np
import pytest
from support import FILLER, TOPICS

UNSEEN = {"food": "risotto", "sport": "referee", "weather": "drizzle"}


@pytest.fixture(scope="session")
def word_vectors():
    """Twelve values for each word of `support.topics`, near its topic's centre, and for one more of each topic."""
    random = np.random.default_rng(0)
    shared = random.normal(0, 0.3, 12)
    vectors = {word: shared + random.normal(0, 0.2, 12) for word in FILLER}
    for topic, words in TOPICS.items():
        centre = shared + random.normal(0, 0.5, 12)
        vectors |= {word: centre + random.normal(0, 0.15, 12) for word in [*words, UNSEEN[topic]]}
    return {word: vector.round(4) for word, vector in vectors.items()}


@pytest.fixture(scope="session")
def glove(word_vectors, tmp_path_factory):
    path = tmp_path_factory.mktemp("glove") / "glove.txt"
    path.write_text("".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in word_vectors.items()))
    return str(path)
