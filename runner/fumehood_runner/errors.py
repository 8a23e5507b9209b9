"""Every error that Fumehood reports. A message names the cause and the next step."""


class FumehoodError(Exception):
    http_status = 500


class InvalidInput(FumehoodError):
    http_status = 422


class Unauthorized(FumehoodError):
    http_status = 401


class Forbidden(FumehoodError):
    """The token is good, and lacks the scope."""

    http_status = 403


class NotFound(FumehoodError):
    http_status = 404


class Conflict(FumehoodError):
    http_status = 409


class TooLarge(FumehoodError):
    http_status = 413


class Busy(FumehoodError):
    http_status = 429


class NoRoom(FumehoodError):
    http_status = 507


class EngineError(FumehoodError):
    """The engine is missing, unfit or broken. Never the fault of the change."""

    http_status = 503


class SandboxLost(EngineError):
    """A sandbox stopped answering, which is not the same as a command that failed."""


class ControllerUnreachable(FumehoodError):
    pass


class ModelFailed(FumehoodError):
    """The provider refused or failed, or the job's budget is spent."""

    http_status = 502


class Cancelled(FumehoodError):
    pass


class SetupFailed(FumehoodError):
    """An image or a project's dependencies could not be installed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output
