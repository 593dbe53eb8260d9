"""What an import is asked to do, what it yields as it goes, and the report that sums that up."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from pydantic import Field, field_validator, model_validator

from memories.formats.records import Note, Refused
from memories.models import Memory, Trajectory
from memories.rules.redaction import clean
from memories.schemas.fields import Domain, Name
from memories.schemas.inputs import Input
from memories.schemas.outputs import Output

MAX_IDS = 1000
MAX_REFUSALS = 100


class ImportOptions(Input):
    domain: Domain = Field("", description="For the records that name none.")
    encoding: str = Field("", description="Such as `windows-1254`. By default, a table's is guessed.")
    update: bool = Field(
        False, description="Revise each lesson whose key is known, and whose file has changed."
    )
    retire_missing: bool = Field(
        False, description="With `update`: retire the lessons that the source has lost."
    )
    always: bool = Field(False, description="Make the lessons standing rules.")
    source: Name = Field(
        "", description="What these files are known by. By default, their folder's or file's name."
    )
    dry_run: bool = Field(False, description="Change nothing, and report what would change.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            b"a".decode(name or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise ValueError("It is not the name of an encoding, such as windows-1252.") from None
        return name

    @model_validator(mode="after")
    def _retires_only_in_an_update(self) -> "ImportOptions":
        if self.retire_missing and not self.update:
            raise ValueError("missing lessons are retired only in an update: ask for that too")
        return self


@dataclass(frozen=True)
class Taken:
    """In a dry run, a `row` that would be new is unsaved."""

    row: Trajectory | Memory
    changed: bool


class Change(Output):
    """What happened to one lesson of a file."""

    action: Literal["added", "revised", "restored", "retired"]
    title: str
    fields: list[str] = Field([], description="Those that were revised.")
    memory_id: UUID | None = Field(description="Null for one that a dry run would add.")

    def __str__(self) -> str:
        return f"{self.action}: {self.title}" + (f" ({', '.join(self.fields)})" if self.fields else "")


Result = Taken | Change | Refused | Note


class RefusalOut(Output):
    place: str = Field(description="The file's name, with a line number or an index.")
    reason: str


class ImportOut(Output):
    trajectories: int = 0
    memories: int = 0
    unchanged: int = Field(0, description="How many of those the bank already had.")
    refused: int = 0
    trajectory_ids: list[UUID] = Field([], description=f"The first {MAX_IDS}.")
    memory_ids: list[UUID] = Field([], description=f"The first {MAX_IDS}.")
    refusals: list[RefusalOut] = Field([], description=f"The first {MAX_REFUSALS}.")
    revised: int = Field(0, description="Lessons that an update revised or restored.")
    retired: int = 0
    changes: list[Change] = Field([], description=f"To the lessons of Markdown files: the first {MAX_IDS}.")
    notes: list[str] = Field(
        [],
        description="Such as ignored columns, lessons left as they were, or what a restore changed.",
    )

    def add(self, item: Result) -> None:
        match item:
            case Refused():
                self.refused += 1
                if self.refused <= MAX_REFUSALS:
                    self.refusals.append(RefusalOut(place=clean(item.place), reason=clean(item.reason)))
            case Note():
                self.notes.append(clean(item.text))
            case Change():
                self.revised += item.action in ("revised", "restored")
                self.retired += item.action == "retired"
                self.changes += [item][: MAX_IDS - len(self.changes)]
            case Taken():
                is_run = isinstance(item.row, Trajectory)
                self.trajectories += is_run
                self.memories += not is_run
                self.unchanged += not item.changed
                ids = self.trajectory_ids if is_run else self.memory_ids
                if len(ids) < MAX_IDS and not item.row._state.adding:
                    ids.append(item.row.id)
