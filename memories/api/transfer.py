from typing import BinaryIO, cast

from django.http import FileResponse
from ninja import File, Form, Router, UploadedFile

from memories.access.actors import Permission
from memories.api.base import ADMINISTER, BearerKey, Request
from memories.transfer.exporting import FORMS, FormName, download
from memories.transfer.reports import ImportOptions, ImportOut
from memories.transfer.uploads import take_upload

router = Router(tags=["Import and export"])

_FILE = {"description": "The file.", "content": {form.media_type: {} for form in FORMS.values()}}


@router.get("/export", auth=ADMINISTER, openapi_extra={"responses": {200: _FILE}})
def export_bank(request: Request, format: FormName = "jsonl") -> FileResponse:
    """Export the bank. `jsonl` is complete and can be imported. `skill` and `lessons` are zips of files."""
    return download(request.auth, format)


@router.post("/imports", response=ImportOut, auth=BearerKey(Permission.REPORT, while_restoring=True))
def import_upload(request: Request, file: File[UploadedFile], options: Form[ImportOptions]) -> ImportOut:
    """Bring in a file of runs or memories, in any supported format. Good records are kept if others fail."""
    report = ImportOut()
    for item in take_upload(request.auth, file.name or "file", cast(BinaryIO, file), options):
        report.add(item)
    return report
