"""A chat model behind any OpenAI-compatible server, with its replies kept on disk."""

import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from openai import OpenAI

Json = dict[str, Any]


class Said(NamedTuple):
    text: str
    input_tokens: int
    output_tokens: int
    seconds: float


@dataclass
class Model:
    client: OpenAI
    name: str
    cache: Path
    reply_tokens: int = 200

    def reply(self, messages: list[Json], *, stop: list[str]) -> Said:
        """At temperature 0, a request is worth sending once."""
        request: Json = {"model": self.name, "messages": messages, "stop": stop}
        request |= {"temperature": 0, "max_tokens": self.reply_tokens}
        file = self.cache / f"{hashlib.sha256(json.dumps(request).encode()).hexdigest()}.json"
        if not file.exists():
            started = time.monotonic()
            done = self.client.chat.completions.create(**request)
            tokens = (done.usage.prompt_tokens, done.usage.completion_tokens)
            said = Said(done.choices[0].message.content or "", *tokens, time.monotonic() - started)
            self.cache.mkdir(parents=True, exist_ok=True)
            (partial := file.with_suffix(".partial")).write_text(json.dumps(said))
            partial.rename(file)
        return Said(*json.loads(file.read_text()))
