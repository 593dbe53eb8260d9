from ninja import Router

from memories.access.banks import configure
from memories.api.base import ADMINISTER, Request
from memories.models import Bank
from memories.models.bank_settings import BankSettings

router = Router(tags=["Bank"])


class BankOut(BankSettings):
    name: str
    experiment: int


def _show(bank: Bank) -> BankOut:
    return BankOut(**bank.settings.model_dump(), name=bank.name, experiment=bank.experiment)


@router.get("/bank", response=BankOut)
def get_bank(request: Request) -> BankOut:
    return _show(request.auth.bank)


@router.patch("/bank", response=BankOut, auth=ADMINISTER)
def patch_bank(request: Request, changes: BankSettings) -> BankOut:
    """Change the settings that are named. Changing `holdout_rate` starts a new experiment."""
    return _show(configure(request.auth, changes.model_dump(exclude_unset=True)))
