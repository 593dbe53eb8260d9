"""Importing the runs and memories of a file or a folder. A bad record does not stop the good ones."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from django.conf import settings
from pydantic_core import to_jsonable_python

from memories.access.actors import Actor, Permission
from memories.errors import Refusal, Unavailable
from memories.formats.api_records import LENIENT_FIELDS
from memories.formats.files import read_file
from memories.formats.folders import unzip_markdown
from memories.formats.records import Note, Record, Refused
from memories.ingest.runs import claimable_receipts, record_run
from memories.lessons.adding import add_memories, foresee_memories
from memories.models import Matts, Memory, Trajectory
from memories.rules.text import digest
from memories.schemas.inputs import NewMemory, NewRun, parse
from memories.transfer.reports import ImportOptions, Result, Taken
from memories.transfer.restoring import restore_bank
from memories.transfer.syncing import Sync

MEMORIES_AT_ONCE = 200
DEFAULTS = ImportOptions()
RESTORE_UNTRIED = "This is the export of a whole bank. It would be restored, if this bank is empty."


class File(NamedTuple):
    place: str
    """What messages call it."""
    path: str
    """Where it is in its folder, or "" if it came alone."""
    data: BinaryIO


def import_file(
    actor: Actor, name: str, data: BinaryIO, options: ImportOptions = DEFAULTS
) -> Iterator[Result]:
    """Import a file, or a zip of Markdown files. Importing it again changes nothing."""
    own_name = PurePosixPath(name).name
    if not (members := unzip_markdown(data, max_bytes=settings.MAX_BODY_BYTES)):
        return import_files(actor, own_name, [File(name, "", data)], options)
    files = (File(f"{name}/{path}", path, BytesIO(content)) for path, content in members.items())
    return import_files(actor, own_name.removesuffix(".zip"), files, options)


def import_files(
    actor: Actor, source: str, files: Iterable[File | Refused], options: ImportOptions = DEFAULTS
) -> Iterator[Result]:
    """Import what one folder or file, named `source`, holds."""
    if options.update or options.always:
        actor.require(Permission.CURATE)
    sync, is_whole = Sync(actor, source, options), True
    for file in files:
        for result in [file] if isinstance(file, Refused) else _import(actor, file, options, sync):
            is_whole = is_whole and not isinstance(result, Refused)
            yield result
    yield from sync.finish(is_whole=is_whole)


def _import(actor: Actor, file: File, options: ImportOptions, sync: Sync) -> Iterator[Result]:
    if PurePosixPath(file.path).name.lower() == "readme.md":
        return
    batch: list[NewMemory] = []
    occurrences: Counter[str] = Counter()
    limits = {"max_line_bytes": settings.MAX_BODY_BYTES, "max_depth": settings.MAX_NESTING}
    records = read_file(file.place, file.data, encoding=options.encoding, **limits)
    for record in records:
        if not isinstance(record, Record):
            yield record
            continue
        if record.kind == "export":
            rest = (item for item in records if not isinstance(item, Note))
            yield from [Note(RESTORE_UNTRIED)] if options.dry_run else _restore(actor, record, rest)
            break
        actor.bank.require_whole()
        body = record.body | {"domain": record.body.get("domain") or options.domain}
        if batch and (record.kind != "memory" or len(batch) == MEMORIES_AT_ONCE):
            yield from _flush(actor, batch, options)
        try:
            if record.kind == "lesson":
                sync.add(body, place=record.place, path=file.path)
            elif record.kind == "memory":
                batch.append(_memory(actor, body, options))
            else:
                run = parse(NewRun, body)
                run.external_id = run.external_id or _stable_id(record, occurrences)
                yield _take_run(actor, run, options)
        except Unavailable:
            raise
        except Refusal as refusal:
            yield Refused(record.place, str(refusal))
    yield from _flush(actor, batch, options)


def _memory(actor: Actor, body: dict[str, object], options: ImportOptions) -> NewMemory:
    memory = parse(NewMemory, body | {"always": True} if options.always else body)
    if memory.always:
        actor.require(Permission.CURATE)
    return memory


def _take_run(actor: Actor, run: NewRun, options: ImportOptions) -> Taken:
    if options.dry_run:
        known = Trajectory.of(actor.bank).filter(external_id=run.external_id).first()
        return Taken(known or Trajectory(), changed=not known)
    recorded = record_run(actor, _drop_foreign_references(actor, run), bulk=True)
    return Taken(recorded.run, recorded.changed)


def _drop_foreign_references(actor: Actor, run: NewRun) -> NewRun:
    """Drop the receipts and MaTTS group that the run cannot claim, since it may come from another bank."""
    if run.retrieval_ids:
        known = claimable_receipts(actor.bank, run)
        run.retrieval_ids = [receipt_id for receipt_id in run.retrieval_ids if receipt_id in known]
    if run.matts_id and not Matts.of(actor.bank).filter(id=run.matts_id).exists():
        run.matts_id = None
    return run


def _restore(actor: Actor, header: Record, rest: Iterator[Record | Refused]) -> Iterator[Result]:
    try:
        notes = restore_bank(actor, header, rest)
    except Unavailable:
        raise
    except Refusal as refusal:
        yield Refused(header.place, str(refusal))
        return
    changed = notes is not None
    yield from map(Note, notes or ())
    for model in (Trajectory, Memory):
        yield from (Taken(row, changed) for row in model.of(actor.bank).only("id").iterator())


def _flush(actor: Actor, batch: list[NewMemory], options: ImportOptions) -> list[Taken]:
    take = foresee_memories if options.dry_run else add_memories
    taken = [Taken(memory, created) for memory, created in take(actor, batch)] if batch else []
    batch.clear()
    return taken


def _stable_id(record: Record, occurrences: Counter[str]) -> str:
    """Derive an id from a run's content. Equal runs in one file get different ids."""
    # Release 0.1.0 read none of these fields, and a file that it imported must get the same ids.
    body = {name: value for name, value in record.body.items() if name not in LENIENT_FIELDS}
    content = digest(json.dumps(body, sort_keys=True, default=to_jsonable_python))[:24]
    occurrences[content] += 1
    return f"import:{content}:{occurrences[content]}"
