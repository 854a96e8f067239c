"""Errors whose message is meant for the user, and so needs no traceback."""


class XlindyError(Exception):
    """Base of every error that names its cause and the way out."""


class UsageError(XlindyError):
    """A wrong call: a bad setting, flag or name."""


class UnreadableFileError(XlindyError):
    """Terminal: these bytes will not land. The message completes a sentence that starts with the file's name."""


class WarehouseError(XlindyError):
    """The warehouse cannot be opened or written."""


class WarehouseBusyError(WarehouseError):
    """Transient: another process holds the warehouse."""
