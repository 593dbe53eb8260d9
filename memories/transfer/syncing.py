"""Bringing a bank's lessons into step with the files that keep them.

A lesson is known by its key. One without a key gets one from its source's name and its place there. Each
import and export notes what a file said, so only the fields that somebody has edited since are revised: what
happened in the bank meanwhile is not undone by text that nobody touched.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID

from memories.access.actors import Actor, Permission
from memories.errors import Conflict
from memories.formats.records import Note, Refused
from memories.lessons.adding import add_memories, foresee_memories, set_source_tasks
from memories.lessons.editing import edit_memory
from memories.lessons.status import restore_memory, retire_memory
from memories.models import WORDING, Filing, Memory
from memories.rules.text import digest
from memories.schemas.inputs import Lesson, MemoryEdit, NewMemory
from memories.transfer.lesson_files import Filed, FiledLesson, as_filed, known_by, note_import, read_lesson
from memories.transfer.reports import Change, ImportOptions, Result, Taken

REVISABLE = (*WORDING, "always", "pinned", "source_tasks")


class Read(NamedTuple):
    place: str
    lesson: FiledLesson


def key_at(collection: str, path: str, anchor: str = "") -> str:
    return digest(collection, path, anchor)[:16]


class Sync:
    """Gathers one source's lessons, and acts once all are read."""

    def __init__(self, actor: Actor, source: str, options: ImportOptions) -> None:
        self.actor, self.options, self.source = actor, options, source
        self.read: list[Read] = []
        self._met: list[Filed] = []

    @property
    def collection(self) -> str:
        name, domain = self.options.source or self.source, self.options.domain
        return f"{name} in {domain}" if domain else name

    @property
    def why_retired(self) -> str:
        return f"Its source, “{self.collection}”, no longer has it."

    def add(self, body: dict[str, Any], *, place: str, path: str) -> None:
        anchor, skill = body.pop("anchor", ""), body.pop("skill", "")
        if skill and not path:
            self.source = f"the skill {skill}"  # every skill's file has the same name
        lesson = read_lesson(self.actor.bank, {"key": key_at(self.collection, path, str(anchor)), **body})
        if lesson.always or lesson.pinned:
            self.actor.require(Permission.CURATE)
        self.read.append(Read(place, lesson))

    def finish(self, *, is_whole: bool) -> Iterator[Result]:
        """`is_whole` is whether every file could be read. If not, a lesson may only seem to be missing."""
        keys = Counter(lesson.key for _, lesson in self.read)
        known = known_by(self.actor.bank, keys, self.collection)
        memories = [memory for memory, _ in known.values() if memory]
        stored = {file.memory.id: file for file in as_filed(memories, self.collection)}
        new = []
        for place, lesson in self.read:
            seen = known.get(lesson.key)
            if keys[lesson.key] > 1:
                yield Refused(place, "another file has the same key: remove the key from the copy")
            elif seen and seen.memory:
                yield from self._meet(place, lesson, stored[seen.memory.id], seen.edits(lesson))
            elif seen and not seen.edits(lesson):
                yield Note(f"The lesson of {place} was deleted with its runs, and is not added again.")
            else:
                new.append(lesson)
        yield from self._add(new)
        if self.options.retire_missing and not is_whole:
            yield Note("Nothing was retired, since something could not be read.")
        elif self.options.retire_missing:
            yield from self._retire_all_but({*stored, *(memory.id for memory, _ in self._met)})
        # An agent's key may add lessons, but not claim the keys that a reviewer's files would use.
        if self._met and self.actor.may(Permission.CURATE) and not self.options.dry_run:
            note_import(self.actor.bank, self.collection, self._met)

    def _add(self, lessons: list[FiledLesson]) -> Iterator[Taken | Change]:
        items, shared = [], {*Lesson.model_fields, "domain", "agent"}
        for lesson in lessons:
            fields: dict[str, Any] = lesson.model_dump(include=shared) | {
                "always": lesson.always or self.options.always
            }
            items += [
                (lesson, NewMemory.model_construct(**fields, source_task=t))
                for t in lesson.source_tasks or [""]
            ]
        take = foresee_memories if self.options.dry_run else add_memories
        firsts = defaultdict(list)
        for (lesson, _), added in zip(items, take(self.actor, [item for _, item in items]), strict=True):
            firsts[lesson.key].append(added)
        for lesson in lessons:
            memory, created = firsts[lesson.key][0]
            if lesson.pinned and not self.options.dry_run:
                memory = edit_memory(self.actor, memory.id, MemoryEdit(pinned=True))
            self._met.append(Filed(memory, lesson))
            yield Taken(memory, created)
            if created:
                yield Change(
                    action="added", title=memory.title, memory_id=None if self.options.dry_run else memory.id
                )

    def _meet(self, place: str, lesson: FiledLesson, stored: Filed, edits: set[str]) -> Iterator[Result]:
        """Act on a lesson that the bank knows. `edits` are the fields that have changed in its file."""
        memory, differences = stored.memory, _differences(lesson, stored.lesson)
        changes = {name: value for name, value in differences.items() if name in edits}
        is_back = memory.retired_reason == self.why_retired
        if (changes or is_back) and not self.options.update:
            yield Note(
                f"{place} differs from its lesson, which was left as it is. An update would revise it."
            )
            yield Taken(memory, changed=False)
            return
        if newer := ", ".join(sorted(differences.keys() - {*edits, "source_tasks"})):
            yield Note(f"The bank keeps its own {newer} for {place}, which has not changed that.")
        if memory.status in (Memory.Status.RETIRED, Memory.Status.MERGED) and not is_back:
            yield Note(f"The lesson of {place} stays {memory.status}. {memory.retired_reason}".strip())
        if self.options.always:
            changes.pop("always", None)
            changes |= {} if memory.always else {"always": True}
        try:
            if not self.options.dry_run:
                memory = self._revise(memory, changes, restore=is_back)
        except Conflict as refusal:
            yield Refused(place, str(refusal))
            return
        self._met.append(Filed(memory, lesson))
        yield Taken(memory, changed=bool(changes or is_back))
        if changes or is_back:
            action: Any = "restored" if is_back else "revised"
            yield Change(action=action, title=lesson.title, fields=list(changes), memory_id=memory.id)

    def _revise(self, memory: Memory, changes: dict[str, Any], *, restore: bool) -> Memory:
        if edit := {name: value for name, value in changes.items() if name != "source_tasks"}:
            memory = edit_memory(self.actor, memory.id, MemoryEdit.model_construct(**edit))
        if "source_tasks" in changes:
            set_source_tasks(self.actor, memory, changes["source_tasks"])
        return restore_memory(self.actor, memory.id) if restore else memory

    def _retire_all_but(self, present: set[UUID]) -> Iterator[Change | Note]:
        filed = Filing.of(self.actor.bank).filter(collection=self.collection)
        if not filed.exists():
            yield Note(
                f"Nothing was retired, since no earlier import or export was named “{self.collection}”."
            )
        serving = Memory.objects.filter(id__in=filed.values("memory"), status__in=["active", "pending"])
        for memory in serving.exclude(id__in=present).order_by("title"):
            if not self.options.dry_run:
                for duplicate in memory.duplicates.filter(id__in=present):  # it was served in their place
                    restore_memory(self.actor, duplicate.id)
                retire_memory(self.actor, memory.id, self.why_retired)
            yield Change(action="retired", title=memory.title, memory_id=memory.id)


def _differences(lesson: FiledLesson, stored: FiledLesson) -> dict[str, Any]:
    """The fields that a file gives, and that differ from the stored lesson's."""

    def plain(name: str, value: Any) -> Any:
        if name == "source_tasks":
            return {" ".join(task.split()) for task in value}
        return value.splitlines() if isinstance(value, str) else value

    given = [name for name in REVISABLE if name in lesson.model_fields_set]
    return {
        n: getattr(lesson, n) for n in given if plain(n, getattr(lesson, n)) != plain(n, getattr(stored, n))
    }
