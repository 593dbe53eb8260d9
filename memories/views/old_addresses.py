"""URLs that name no bank: `/`, and every page's URL in release 0.1.0."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from memories.access.addresses import bank_path
from memories.models import ApiKey, Bank, Contradiction, Member, Memory, Trajectory
from memories.rules.text import ROW_ID

# This cookie only picks where such a URL redirects. It never decides which bank a form acts on.
LAST_BANK = "reasoningbank_last_bank"


def lead_into_a_bank(request: HttpRequest, memberships: list[Member]) -> HttpResponse:
    """Redirect to the same page in the bank that owns the id in the URL, or else in the last bank opened."""
    banks = {str(member.bank_id): member.bank for member in memberships}
    address = request.get_full_path()
    bank = _holder(address, banks) or banks.get(request.COOKIES.get(LAST_BANK, ""), memberships[0].bank)
    return redirect(bank_path(bank.name) + address.removeprefix("/"))


def remember(request: HttpRequest, response: HttpResponse, bank: Bank) -> None:
    if request.COOKIES.get(LAST_BANK) != str(bank.id):
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(LAST_BANK, str(bank.id), secure=secure, httponly=True, samesite="Lax")


def _holder(address: str, banks: dict[str, Bank]) -> Bank | None:
    for row_id in ROW_ID.findall(address)[:1]:
        for model in (Memory, Trajectory, Contradiction, ApiKey):
            if row := model.objects.filter(id=row_id, bank__in=list(banks)).values("bank").first():
                return banks[str(row["bank"])]
    return None
