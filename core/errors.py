"""The one exception that reaches users."""


class UserError(Exception):
    """Something the user can put right. Shown without a traceback; the command exits 2."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(f"{cause} {cure}")
        self.cause = cause
        self.cure = cure
