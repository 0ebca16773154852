"""Nodes that tell the flow's operator something."""

from typing import Literal

from pydantic import Field

from flowrun.language.errors import StepError
from flowrun.language.nodes import Effect, Node, NodeOptions
from flowrun.nodes.context import Context


class LogOptions(NodeOptions):
    shorthand = "message"

    message: str | None = Field(description="The line.")
    level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="How grave it is."
    )


class Log(Node[LogOptions, str]):
    """Write a line to the log. Yields the message."""

    name = "log"
    example = """
        - log: {level: warning, message: "Nothing came on {{ now | date }}"}
    """
    effect = Effect.PURE

    async def run(self, options: LogOptions, ctx: Context) -> str:
        message = options.message or ""
        if not ctx.run.host.is_catching_up:
            ctx.run.listener.log(options.level, ctx.services.secrets.mask(message))
        return message


class FailOptions(NodeOptions):
    shorthand = "message"

    message: str = Field(description="What went wrong.")
    status: int | None = Field(None, description="What `on_error` sees as `error.status`.")


class Fail(Node[FailOptions, None]):
    """Fail, with a message."""

    name = "fail"
    example = """
        - if: now.day == 31
          fail: There is no report for the 31st.
    """
    effect = Effect.PURE

    async def run(self, options: FailOptions, ctx: Context) -> None:
        raise StepError(options.message, status=options.status)
