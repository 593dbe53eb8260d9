from typing import BinaryIO, cast

from ninja import File, Form, Router, UploadedFile
from pydantic import Field

from memories.api.base import REPORT, Request
from memories.fields import Domain
from memories.importing.summary import ImportOut
from memories.importing.uploads import take_upload
from memories.inputs import Input

router = Router(tags=["Imports"])


class ImportOptions(Input):
    domain: Domain = Field("", description="For the records that name none.")


@router.post("/imports", response=ImportOut, auth=REPORT)
def import_upload(request: Request, file: File[UploadedFile], options: Form[ImportOptions]) -> ImportOut:
    """Bring in a file of runs or memories, in any supported format. Good records are kept if others fail."""
    report = ImportOut()
    for item in take_upload(request.auth, file.name or "file", cast(BinaryIO, file), domain=options.domain):
        report.add(item)
    return report
