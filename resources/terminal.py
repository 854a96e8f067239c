"""The logger of automatic runs: a line for what landed and one for each file that did not."""

import logging
import re
import sys

import dagster as dg

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # a file's name may hold a terminal's escapes
NEWS = {"is_news": True}  # the `extra` of a message for the terminal


class _Brief(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Dagster puts the job, the run and the step before the message.
        text = record.getMessage().split(" - ", 3)[-1]
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {_CONTROL.sub('?', text)}"


def _is_news(record: logging.LogRecord) -> bool:
    """The run's own messages, which explain each failure, and none of Dagster's."""
    return getattr(record, "is_news", False)


@dg.logger
def terminal(_context: dg.InitLoggerContext) -> logging.Logger:
    """Prints what landed and what failed. The UI has the full log."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Brief())
    handler.addFilter(_is_news)
    logger = logging.Logger("xlindy", logging.INFO)
    logger.addHandler(handler)
    return logger
