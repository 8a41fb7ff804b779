"""Sets that grow by joining."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Generic, TypeVar

Member = TypeVar("Member", bound=Hashable)


class Sets(Generic[Member]):
    def __init__(self) -> None:
        self._leads: dict[Member, Member] = {}

    def __contains__(self, member: Member) -> bool:
        return member in self._leads

    def lead(self, member: Member) -> Member:
        leads = self._leads
        leads.setdefault(member, member)
        while leads[member] != member:
            leads[member] = leads[leads[member]]
            member = leads[member]
        return member

    def join(self, one: Member, other: Member) -> bool:
        """Whether they were apart."""
        first, second = self.lead(one), self.lead(other)
        self._leads[second] = first
        return first != second

    def groups(self) -> list[list[Member]]:
        found: dict[Member, list[Member]] = defaultdict(list)
        for member in list(self._leads):
            found[self.lead(member)].append(member)
        return list(found.values())
