"""Seeded conversations, and an agent that repeats each request until it is acknowledged."""

import json
import random
import time
from dataclasses import dataclass
from typing import Any

import httpx

RUNS_A_DOMAIN = 100
PATIENCE_SECONDS = 180
THINGS = ("invoice", "parcel", "ticket", "booking")


@dataclass(frozen=True)
class Story:
    """`receipt` is how the run claims its retrieval; `verdict` is when its outcome is reported.

    Every fifth run of a wave is one customer's, who is erased during the next wave. Runs that fail
    close the request, which is a pattern for mining to find.
    """

    number: int
    wave: int
    thing: str
    stumbles: bool
    outcome: str
    receipt: str
    verdict: str

    @property
    def name(self) -> str:
        return f"run-{self.number}"

    @property
    def subject(self) -> str:
        return f"customer-{self.number}" if self.number % 5 else leaver(self.wave)

    @property
    def domain(self) -> str:
        return f"shop{self.number // RUNS_A_DOMAIN}"

    @property
    def task(self) -> str:
        return f"Update the address on {self.thing} N{self.number}"

    @property
    def messages(self) -> list[dict[str, Any]]:
        update, found = f"update_{self.thing}", f"id_{self.number}7"
        calls = [(update, {"id": f"N{self.number}"}, f"Error: no such {self.thing}")] if self.stumbles else []
        calls.append((f"find_{self.thing}", {"number": f"N{self.number}"}, json.dumps({"id": found})))
        if self.outcome == "success":
            calls.append((update, {"id": found}, '{"status": "updated"}'))
        else:
            calls.append(("close_request", {"id": found}, '{"status": "closed"}'))
        messages: list[dict[str, Any]] = [{"role": "user", "content": self.task}]
        for index, (tool, arguments, result) in enumerate(calls):
            function = {"name": tool, "arguments": json.dumps(arguments)}
            call = {"id": f"c{index}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return [*messages, {"role": "assistant", "content": "That is all I can do."}]


def leaver(wave: int) -> str:
    return f"leaver-{wave}"


def stories(count: int, waves: int, chance: random.Random) -> list[Story]:
    return [
        Story(
            number,
            wave=number * waves // count,
            thing=chance.choice(THINGS),
            stumbles=chance.random() < 0.4,
            outcome=chance.choices(["success", "failure"], [3, 1])[0],
            receipt=chance.choice(["none", "by id", "by name"]),
            verdict=chance.choices(["none", "with", "before", "after", "corrected"], [2, 5, 1, 1, 1])[0],
        )
        for number in range(count)
    ]


class Agent:
    """Takes its servers in turn. `acknowledged` holds the id that each run was given."""

    def __init__(self, client: httpx.Client, urls: list[str], token: str) -> None:
        self.acknowledged: dict[Story, str] = {}
        self.erased: set[str] = set()
        self.repeats: list[str] = []
        self.stopped = False
        self._client, self._urls, self._headers = client, urls, {"Authorization": f"Bearer {token}"}

    def tell(self, story: Story) -> None:
        named, about = {"external_id": story.name}, {"domain": story.domain, "subject_id": story.subject}
        verdict = named | {"outcome": story.outcome}
        run: dict[str, Any] = {"messages": story.messages, **named, **about}
        # The tag keeps out learned lessons: which of them exist yet depends on the workers' pace.
        query = {"query": story.task, "tags": [f"given-{story.thing}"], "scope": "domain", **about}
        if story.receipt == "by id":
            run["retrieval_ids"] = [self._post(story.number, "/retrieve", query)["id"]]
        elif story.receipt == "by name":
            self._post(story.number, "/retrieve", query | named)
        if story.verdict == "before":
            self._post(story.number, "/verdicts", verdict)
        elif story.verdict == "with":
            run["outcome"] = story.outcome
        elif story.verdict == "corrected":
            run["outcome"] = "failure" if story.outcome == "success" else "success"
        self.acknowledged[story] = self._post(story.number, "/trajectories", run)["id"]
        if story.verdict in ("after", "corrected"):
            self._post(story.number, "/verdicts", verdict)

    def erase(self, wave: int) -> None:
        self._post(wave, "/erasures", {"subject_id": leaver(wave)})
        self.erased.add(leaver(wave))

    def kept(self) -> dict[str, str]:
        return {
            story.name: run for story, run in self.acknowledged.items() if story.subject not in self.erased
        }

    def _post(self, turn: int, path: str, body: dict[str, Any]) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self.stopped:
            url = f"{self._urls[turn % len(self._urls)]}/api/v1{path}"
            try:
                response = self._client.post(url, json=body, headers=self._headers)
            except httpx.TransportError:
                self.repeats.append("no answer")
            else:
                if response.status_code != 429 and not response.is_server_error:
                    return response.raise_for_status().json()
                self.repeats.append(str(response.status_code))
            turn += 1
            time.sleep(0.1)
        raise TimeoutError(f"{path} was never acknowledged: {body}")
