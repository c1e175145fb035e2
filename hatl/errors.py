"""The errors that are the user's to fix. Each message is one line that names the cause."""


class HatlError(ValueError):
    """The request was refused, and nothing was changed."""


class NotFound(HatlError):
    """The project, item, ticket or person does not exist."""


class Conflict(HatlError):
    """The request clashes with what has already happened."""


class Unavailable(HatlError):
    """The store cannot be read or written now, as on a full disk. The same request may succeed later."""
