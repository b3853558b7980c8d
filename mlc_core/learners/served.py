"""A model behind any server that speaks OpenAI's chat protocol. Needs the `openai` extra."""

import hashlib
import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Lock
from typing import Any

from mlc_core.errors import InputError
from mlc_core.interface import Output
from mlc_core.language.episodes import Task
from mlc_core.learners.language_model import MAX_NEW_TOKENS, PROMPT, check_settings, fill

SIDE_BY_SIDE = 8
RETRIES = 6  # the client waits longer each time, or as long as the server asks


class ServedModel:
    """Sends each query as a chat of its own. The client finds the server and the key."""

    sends_requests = True

    def __init__(
        self, name: str, prompt: str = PROMPT, max_new_tokens: int = MAX_NEW_TOKENS
    ) -> None:
        check_settings(prompt, max_new_tokens)
        if not name:
            raise InputError("openai: needs a model's name after it")
        try:
            import openai
        except ImportError as error:
            raise InputError("openai: learners need its client: run pip install openai") from error
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._key and not os.environ.get("OPENAI_BASE_URL"):
            raise InputError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own")
        # The client insists on a key, though a local server often has none.
        self._client = openai.OpenAI(api_key=self._key or "none", max_retries=RETRIES)
        self.name, self.prompt = name, prompt
        self._settings: dict[str, Any] = {"temperature": 0, "max_tokens": max_new_tokens}
        self._changing, self._reached = Lock(), False
        self._replies: dict[str, Output | str] = {}  # so that a failed call isn't paid for twice
        known = [str(self._client.base_url), name, prompt, max_new_tokens]
        self.fingerprint = hashlib.sha256(json.dumps(known).encode()).hexdigest()

    def predict(self, tasks: Sequence[Task]) -> list[list[Output | str]]:
        if not self._reached:
            self._reach()
        prompts = [[fill(self.prompt, task, query) for query in task.queries] for task in tasks]
        waiting = {prompt: None for row in prompts for prompt in row if prompt not in self._replies}
        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            list(pool.map(self._ask, waiting))  # at a failure, `map` cancels what hasn't begun
        replies = {p: self._replies.pop(p) for p in {prompt for row in prompts for prompt in row}}
        return [[replies[prompt] for prompt in row] for row in prompts]

    def _reach(self) -> None:
        """Names a wrong address at once, where retries would take a minute."""
        import openai

        try:
            with suppress(openai.APIStatusError):  # any answer will do
                self._client.with_options(max_retries=0, timeout=20).models.with_raw_response.list()
        except openai.APIConnectionError:
            raise InputError(f"no server answers at {self._host}: check OPENAI_BASE_URL") from None
        self._reached = True

    def _ask(self, prompt: str) -> None:
        import openai

        settings = self._settings
        try:
            completion = self._client.chat.completions.create(
                model=self.name, messages=[{"role": "user", "content": prompt}], **settings
            )
        except openai.APIError as error:
            if error.param in ("temperature", "max_tokens") and error.param in settings:
                self._do_without(error.param)
                return self._ask(prompt)
            cause = error.message.replace(self._key, "[the key]") if self._key else error.message
            raise InputError(f"openai:{self.name} at {self._host}: {cause[:300]}") from None
        if not getattr(completion, "choices", None):
            raise InputError(f"{self._host} sent no chat reply: does OPENAI_BASE_URL end in /v1?")
        choice = completion.choices[0]
        text = choice.message.content or ""  # reasoning in a field of its own is left there
        if choice.finish_reason == "length":
            self._replies[prompt] = Output((text,), "truncated")
        elif choice.finish_reason == "content_filter" or not text.strip():
            self._replies[prompt] = Output((text,), "unparseable")
        else:
            self._replies[prompt] = text

    def _do_without(self, refused: str) -> None:
        """OpenAI's reasoning models take no temperature, and have their own name for the limit."""
        with self._changing:
            if refused not in self._settings:
                return
            settings = dict(self._settings)
            value = settings.pop(refused)
            if refused == "max_tokens":
                settings["max_completion_tokens"] = value
            else:
                print(f"openai:{self.name} takes no temperature, so it samples", file=sys.stderr)
            self._settings = settings

    @property
    def _host(self) -> str:
        return self._client.base_url.netloc.decode()
