"""One line per record, which names the task and the cluster that it is about."""

import logging

from celery import current_task


def _printable(text: str) -> str:
    """Names from a cluster must not start a line of their own or drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class LineFormatter(logging.Formatter):
    """A record names its cluster with `extra={"cluster": name}`."""

    def format(self, record: logging.LogRecord) -> str:
        fields = [self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z"), record.levelname, record.name]
        if cluster := getattr(record, "cluster", None):
            fields.append(f"cluster={cluster}")
        if current_task and current_task.request.id:
            fields.append(f"task={current_task.name}[{current_task.request.id}]")
        lines = [" ".join([*fields, record.getMessage()])]
        if record.exc_info:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(_printable, lines))
