"""One line per record, which names the task and the cluster that it is about."""

import logging

from celery import current_task

from engine.text import printable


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
        # Names from a cluster must not start a line of their own or drive a terminal.
        return "\n".join(map(printable, lines))
