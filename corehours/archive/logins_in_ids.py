"""Where users choose their jobs' ids, a login may be in one: anywhere in their own, and as a part of anyone's."""

import re

from corehours.formats.personal import Personal, Record
from corehours.site.erased import Person, as_a_part, in_any_case


class LoginInIds:
    def __init__(self, person: Person, login: str, personal: Personal) -> None:
        self.person, self.login, self.personal = person, login, personal
        # Both patterns are empty if there is nothing to look for.
        self._anywhere = in_any_case(login) if login and personal.ids and not login.isdigit() else ""
        self._part = self._anywhere and as_a_part(self._anywhere)

    def places(self, data: bytes) -> list[int]:
        return [found.start() for found in re.finditer(self._part.encode(), data)] if self._part else []

    def is_part_of(self, text: str) -> bool:
        return bool(self._part and re.search(self._part, text))

    def hidden(self, record: Record, is_theirs: bool) -> dict[str, str]:
        """The record's ids that hold the login, each with its new value."""
        pattern = self._pattern(record, is_theirs)
        held = (name for name in self.personal.ids if pattern and re.search(pattern, record[name] or ""))
        return {name: self.hide(record[name], record, is_theirs) for name in held}

    def hide(self, job_id: str, record: Record, is_theirs: bool) -> str:
        return self.person.hide_in_id(job_id, self.login, self._pattern(record, is_theirs))

    def _pattern(self, record: Record, is_theirs: bool) -> str:
        """What the record's ids lose, if anything.

        In another's record the login stays within a longer word, if it has another meaning too, or if it is a part
        of that other's login.
        """
        if is_theirs:
            return self._anywhere
        is_anothers = any(self.is_part_of(record[name] or "") for name in self.personal.names)
        return "" if self.person.is_ordinary or is_anothers else self._part
