"""One chat server, through OpenAI's client: its address and key, retries, rate limits, and what was spent."""

import os
import threading
from collections import Counter
from importlib.util import find_spec
from typing import Any

from shallows.base.addresses import without_secrets
from shallows.base.errors import MissingExtraError, SettingError, TeacherError

TIMEOUT_SECONDS = 180.0
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0
_RATE_LIMIT_PATIENCE_SECONDS = 900.0
_TRIES = 3
# Newer models refuse a temperature, and simpler servers a schema. A complaint with one of these words drops it.
_OPTIONAL_SETTINGS = {"temperature": ("temperature",), "response_format": ("response_format", "schema", "grammar")}


class Refusal(Exception):
    """The model declined to judge a text."""


class Failure(Exception):
    """One text got no reply, though others may."""


class ChatServer:
    """`spent` counts requests and tokens. Setting `stopping` ends every wait. Threads may share one."""

    def __init__(self, model: str) -> None:
        if find_spec("openai") is None:
            raise MissingExtraError.naming("A language model as --teacher", "openai")
        import openai

        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key or os.environ.get("OPENAI_BASE_URL")):
            raise SettingError(
                f"--teacher openai:{model} needs a server. Set OPENAI_API_KEY for OpenAI's own, or OPENAI_BASE_URL "
                "for another, such as http://localhost:11434/v1 for Ollama."
            )
        # The client insists on a key, which a local server ignores. Its own retries cannot be counted or cut short.
        self._client = openai.OpenAI(api_key=self._key or "none", max_retries=0, timeout=TIMEOUT_SECONDS)
        self.model = model
        self.address = without_secrets(str(self._client.base_url)).rstrip("/")
        self.spent: Counter[str] = Counter()
        self.stopping = threading.Event()
        self._dropped: set[str] = set()
        self._lock = threading.Lock()

    def reply(self, messages: list[dict[str, str]], schema: dict[str, Any]) -> str:
        """Raises `Refusal` or `Failure` for this text, and `TeacherError` where no other would fare better."""
        import openai

        failures, limits, waited = 0, 0, 0.0
        while not self.stopping.is_set():
            settings = self._settings(schema)
            try:
                return self._request(messages, settings)
            except openai.RateLimitError as error:
                wait = _asked_wait(error) or min(FIRST_WAIT_SECONDS * 2**limits, _LONGEST_WAIT_SECONDS)
                limits, waited = limits + 1, waited + wait
                if error.code == "insufficient_quota" or waited > _RATE_LIMIT_PATIENCE_SECONDS:
                    raise self.error(f"its limit is used up ({self.quoted(error)})", "Raise it, or wait") from None
            except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
                # Its message may quote part of the key.
                raise self.error(f"it denied access (status {error.status_code})", "Check OPENAI_API_KEY") from None
            except openai.NotFoundError as error:
                advice = "Check the model's name, and that OPENAI_BASE_URL ends as the server expects, usually in /v1"
                raise self.error(f"it found no such model or path ({self.quoted(error)})", advice) from None
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not self._drop_refused(settings, error):
                    raise Failure(self.quoted(error)) from None
                wait = 0.0
            except openai.APIError as error:
                wait = _asked_wait(error) or FIRST_WAIT_SECONDS * 2**failures
                failures = failures + 1
                if failures == _TRIES and type(error) is openai.APIConnectionError:
                    raise self.error("there is no connection", "Check OPENAI_BASE_URL and the server") from None
                if failures == _TRIES:
                    raise Failure(self.quoted(error)) from None
            self.stopping.wait(wait)
        raise Failure("the run was stopped")

    def error(self, problem: str, advice: str) -> TeacherError:
        return TeacherError(
            f"Cannot ask {self.model} at {self.address}, as {problem}. {advice}, then run this again: "
            "any answers so far are kept."
        )

    def quoted(self, said: object) -> str:
        """What the server said, fit to print."""
        words = str(said).replace(self._key, "[the key]") if self._key else str(said)
        return repr(" ".join(words.split())[:200])

    def _settings(self, schema: dict[str, Any]) -> dict[str, Any]:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        settings = {"temperature": 0, "response_format": form}
        return {name: value for name, value in settings.items() if name not in self._dropped}

    def _drop_refused(self, settings: dict[str, Any], error: Exception) -> bool:
        refused = {name for name in settings if any(word in str(error).lower() for word in _OPTIONAL_SETTINGS[name])}
        self._dropped.update(refused)
        return bool(refused)

    def _request(self, messages: Any, settings: dict[str, Any]) -> str:
        self._count(requests=1)
        try:
            completion = self._client.chat.completions.create(model=self.model, messages=messages, **settings)
            choice, usage = completion.choices[0], completion.usage
            if usage:
                self._count(input_tokens=usage.prompt_tokens or 0, output_tokens=usage.completion_tokens or 0)
            if choice.message.refusal or choice.finish_reason == "content_filter":
                raise Refusal
            return str(choice.message.content or "")
        except (AttributeError, LookupError, TypeError, ValueError):  # The client hands on whatever came with a 200.
            raise Failure("the reply is not a chat completion") from None

    def _count(self, **amounts: int) -> None:
        with self._lock:
            self.spent.update(amounts)


def _asked_wait(error: Any) -> float:
    """The seconds in the reply's Retry-After header, or zero."""
    try:
        return max(0.0, float(error.response.headers["retry-after"]))
    except (AttributeError, KeyError, ValueError):
        return 0.0
