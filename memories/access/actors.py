"""Who is acting, in which bank, and what they may do there."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self, TypedDict

from memories.errors import Forbidden
from memories.models import ApiKey, Bank, Member, Procedure

COMMAND_LINE = "command line"


class Permission(StrEnum):
    READ = "read"
    REPORT = "retrieve, add or report"
    CURATE = "edit, overrule or decide"
    ADMINISTER = "configure or delete"


PERMISSIONS = {
    "read": {Permission.READ},
    "viewer": {Permission.READ},
    "agent": {Permission.READ, Permission.REPORT},
    "reviewer": {Permission.READ, Permission.REPORT, Permission.CURATE},
    "admin": set(Permission),
}


class Stamp(TypedDict):
    bank: Bank
    author: str
    key: ApiKey | None


@dataclass(frozen=True)
class Actor:
    bank: Bank
    role: str
    name: str
    key: ApiKey | None = None

    @classmethod
    def for_key(cls, key: ApiKey) -> Self:
        return cls(key.bank, key.role, key.label, key)

    @classmethod
    def for_member(cls, member: Member) -> Self:
        return cls(member.bank, member.role, member.user.get_username())

    @classmethod
    def operator(cls, bank: Bank) -> Self:
        """The actor for commands that are run on the server."""
        return cls(bank, "admin", COMMAND_LINE)

    @classmethod
    def system(cls, bank: Bank, stage: str) -> Self:
        """The actor for a background stage. It has the agent role, so what it writes may need approval."""
        return cls(bank, "agent", stage)

    @classmethod
    def behind(cls, procedure: Procedure) -> Self:
        """The admin who asked for a procedure, also when a worker finishes it."""
        return cls(procedure.bank, "admin", procedure.author, procedure.key)

    @property
    def stamp(self) -> Stamp:
        """The fields that mark a row as this actor's."""
        return Stamp(bank=self.bank, author=self.name, key=self.key)

    def may(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise Forbidden(f"The {self.role} role may not {permission}.")
