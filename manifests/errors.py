"""Bad input, told in one line."""

from engine.text import printable

_MAX_PART = 400


class InputError(ValueError):
    """A file, or one field of an object in it, cannot be read."""

    def __init__(self, problem: str, source: str = "", subject: str = "", field: str = "") -> None:
        self.problem, self.source, self.subject, self.field = problem, source, subject, field
        parts = (source, subject, field, problem)
        super().__init__(": ".join(printable(part[:_MAX_PART]) for part in parts if part))

    def within(self, source: str = "", subject: str = "") -> "InputError":
        return InputError(self.problem, self.source or source, self.subject or subject, self.field)
