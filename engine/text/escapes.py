"""Text from outside, made safe to show in a terminal or a log."""


def printable(text: str) -> str:
    """The text with line breaks, escape sequences and other unseen characters written out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
