"""A language model's answers: asked side by side, and kept on disk as they arrive. The texts are not kept."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from shallows.base.errors import TeacherError
from shallows.base.files import reporting_failure
from shallows.base.phrases import counted
from shallows.base.progress import Update, log
from shallows.text.vectors.cache import cache_folder
from shallows.training.teaching.language_model.question import BadAnswer, Question
from shallows.training.teaching.language_model.server import ChatServer, Failure, Refusal

SIDE_BY_SIDE = 8
_MOST_IN_VAIN = 24  # In a row. Past these, the fault is not with the texts.

Status = Literal["answered", "none", "refused", "invalid", "failed"]
_LEFT_OUT: dict[Status, str] = {
    "none": "that no label fits",
    "refused": "refused",
    "invalid": "with an invalid answer",
    "failed": "with no reply",
}


class Answer(NamedTuple):
    status: Status
    value: Any = None


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


class Answers:
    """One model's answers to one question. The cache is a file with a line for each."""

    def __init__(self, server: ChatServer, question: Question) -> None:
        self.server, self.question = server, question
        asked = json.dumps([server.address, server.model, question.prompt])
        self._path = cache_folder().with_name("answers") / f"{digest(asked)}.jsonl"
        self._known = dict(self._recall())
        self._lock = threading.Lock()
        self._failures_in_a_row, self._last_complaint = 0, ""
        self.newly_asked = 0

    def get(self, text: str) -> Answer | None:
        """None if it has not been asked about."""
        return self._known.get(digest(text))

    def ask(self, texts: Iterable[str], update: Update = lambda done, note: None) -> None:
        """Ask about those that have no answer yet. `update` hears how many this object has asked about."""
        new = [text for text in dict.fromkeys(texts) if self.get(text) is None]
        if not new:
            return
        if not self.newly_asked:
            self._keep({})  # Fail before anything is paid for.
            log.warning(f"Sending texts to {self.server.model} at {self.server.address}.")
        failed = {}
        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            try:
                asks = {pool.submit(self._ask, text): text for text in new}
                for ask in as_completed(asks):
                    if ask.result().status == "failed":
                        failed[digest(asks[ask])] = ask.result()
                    self.newly_asked += 1
                    update(self.newly_asked, counted(self.server.spent["requests"], "request"))
            except BaseException:
                self.server.stopping.set()  # The requests that are under way finish, and are kept.
                raise
        self._require_some_use()
        if len(failed) < len(new):  # The server was not at fault, so a rerun would fare no better.
            self._keep(failed)

    def summary(self, texts: Sequence[str]) -> str:
        statuses = Counter(answer.status for answer in map(self.get, texts) if answer)
        left_out = [f"{statuses[status]:,} {reason}" for status, reason in _LEFT_OUT.items() if statuses[status]]
        spent = self.server.spent
        return (
            f"{self.server.model} labelled {statuses['answered']:,} of {counted(statuses.total(), 'text')}"
            f"{'; left out are ' * bool(left_out)}{', '.join(left_out)}. "
            f"This run used {counted(spent['requests'], 'request')}, {spent['input_tokens']:,} input tokens "
            f"and {spent['output_tokens']:,} output tokens."
        )

    def _ask(self, text: str) -> Answer:
        try:
            reply = self.server.reply(self.question.messages(text), self.question.schema)
            value = self.question.read(reply)
            answer = Answer("none") if value is None else Answer("answered", value)
        except Refusal:
            answer, self._last_complaint = Answer("refused"), "a refusal"
        except BadAnswer:
            answer = Answer("invalid")
            self._last_complaint = f"the reply {self.server.quoted(reply)}"
        except Failure as failure:
            return self._failed(failure)
        self._failures_in_a_row = 0
        self._keep({digest(text): answer})
        if len(self._known) >= _MOST_IN_VAIN:
            self._require_some_use()
        return answer

    def _failed(self, failure: Failure) -> Answer:
        with self._lock:
            if not self.server.stopping.is_set():
                self._failures_in_a_row = self._failures_in_a_row + 1
                self._last_complaint = str(failure)
            if self._failures_in_a_row >= _MOST_IN_VAIN:
                raise self.server.error(f"every request fails ({failure})", "Check the server")
        return Answer("failed")

    def _require_some_use(self) -> None:
        """Where nothing is of use, the cache goes too, so that a mended server is asked again."""
        with self._lock:
            if any(answer.status in ("answered", "none") for answer in self._known.values()):
                return
            self.server.stopping.set()
            self._path.unlink(missing_ok=True)
        raise TeacherError(
            f"{self.server.model} at {self.server.address} gave no usable answer. The last outcome was: "
            f"{self._last_complaint}. Check the server and the prompt, or try a larger model."
        )

    def _recall(self) -> Iterable[tuple[str, Answer]]:
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # A killed run may leave half a line.
                    key, status, value = json.loads(line)
                    yield key, Answer(status, value)

    def _keep(self, answers: dict[str, Answer]) -> None:
        lines = "".join(f"\n{json.dumps([key, *answer])}" for key, answer in answers.items())
        with self._lock, reporting_failure(f"{self._path} (set by SHALLOWS_CACHE)"):
            self._known.update(answers)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(lines)
