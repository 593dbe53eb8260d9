"""Compare what the readers find with known facts: `python -m benchmarks.formats DATA_FOLDER`.

The folder holds agents' files under `formats/`, and `formats/facts.json` with what another script counted
in each. Nothing is stored, so no database is needed.
"""

import json
from pathlib import Path
from typing import Any

import click

from memories.formats.files import read_file
from memories.formats.messages import read_messages
from memories.formats.records import Record, Refused
from memories.formats.task import infer_task
from memories.transcript import ToolCall, ToolResult

COUNTS = ("tool_calls", "tool_results", "flagged_errors")


def measure(record: Record) -> dict[str, Any]:
    transcript = record.body.get("transcript") or read_messages(record.body["messages"])
    results = [step for step in transcript.steps if isinstance(step, ToolResult)]
    return {
        "tool_calls": sum(isinstance(step, ToolCall) for step in transcript.steps),
        "tool_results": len(results),
        "flagged_errors": sum(bool(result.is_error) for result in results),
        "task": " ".join((record.body.get("task") or infer_task(transcript)).split()),
    }


def differences(path: Path, fact: dict[str, Any]) -> list[str]:
    with path.open("rb") as data:
        items = list(read_file(path.name, data))
    runs = [item for item in items if isinstance(item, Record)]
    refusals = [f"refused: {item.reason[:80]}" for item in items if isinstance(item, Refused)][:1]
    if len(runs) < fact.get("line", 1):
        return refusals or ["no run"]
    found = measure(runs[fact.get("line", 1) - 1])
    notes = [f"{key} {found[key]}, not {fact[key]}" for key in COUNTS if fact[key] not in (None, found[key])]
    if not found["task"].startswith(fact["first_user_text"].strip()):
        notes.append(f"task {found['task'][:80]!r}, not {fact['first_user_text'][:40]!r}")
    return refusals + notes


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    facts = json.loads((data / "formats/facts.json").read_text(encoding="utf-8"))
    agreeing = 0
    for fact in facts:
        notes = differences(data / "formats" / fact["file"], fact)
        agreeing += not notes
        line = f":{fact['line']}" if "line" in fact else ""
        click.echo(f"{fact['file']}{line}: {'; '.join(notes) or 'agrees'}")
    click.echo(f"{agreeing} of {len(facts)} runs agree in task, calls, results and errors.")


if __name__ == "__main__":
    main()
