"""What an import came to."""

from uuid import UUID

from pydantic import Field

from memories.formats.records import Refused
from memories.importing.stage import Taken
from memories.models import Bank, Trajectory
from memories.outputs import Output
from memories.rules.redaction import clean

MAX_IDS = 1000
MAX_REFUSALS = 100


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
    notes: list[str] = Field([], description="After a restore, each setting that changed or was kept.")

    def add(self, item: Taken | Refused) -> None:
        if isinstance(item, Refused):
            self.refused += 1
            if self.refused <= MAX_REFUSALS:
                self.refusals.append(RefusalOut(place=clean(item.place), reason=clean(item.reason)))
            return
        if isinstance(item.row, Bank):
            self.notes += item.notes
            return
        self.unchanged += not item.changed
        if isinstance(item.row, Trajectory):
            self.trajectories += 1
            ids = self.trajectory_ids
        else:
            self.memories += 1
            ids = self.memory_ids
        if len(ids) < MAX_IDS:
            ids.append(item.row.id)
