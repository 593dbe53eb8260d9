from ninja import Router

from memories.api.base import REPORT, Request
from memories.ingest.checkpoints import CheckpointOut, NewCheckpoint, checkpoint

router = Router(tags=["Checkpoints"])


@router.post("/checkpoints", response=CheckpointOut, auth=REPORT)
def report_checkpoint(request: Request, sent: NewCheckpoint) -> CheckpointOut:
    """Report a work session's quality. A notable summary is kept as a reflection."""
    return checkpoint(request.auth, sent)
