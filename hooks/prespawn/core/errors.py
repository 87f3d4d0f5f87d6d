"""The one exception that callers are meant to catch."""


class UsageError(Exception):
    """The user must change something: a flag, a task file, a folder. The message says what; the exit code is 2."""
