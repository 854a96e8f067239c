"""The logger of automatic runs: a line for what landed and one for each file that did not."""

import logging
import sys

import dagster as dg


class _Brief(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        meta = getattr(record, "dagster_meta", {})
        text = record.getMessage() if _event(record) else meta.get("orig_message", record.getMessage())
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {text}"


def _event(record: logging.LogRecord) -> dg.DagsterEvent | None:
    return getattr(record, "dagster_event", None)


def _is_news(record: logging.LogRecord) -> bool:
    """The run's own messages, and of Dagster's only a fault. A `Failure` has been explained, and needs no traceback."""
    event = _event(record)
    return event is None or (event.is_step_failure and event.step_failure_data.user_failure_data is None)


@dg.logger
def terminal(_context: dg.InitLoggerContext) -> logging.Logger:
    """Prints what landed and what failed. The UI has the full log."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Brief())
    handler.addFilter(_is_news)
    logger = logging.Logger("xlindy", logging.INFO)
    logger.addHandler(handler)
    return logger
