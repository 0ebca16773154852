"""Letting time pass."""

import time
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from flowrun.language.durations import Duration, duration_text
from flowrun.language.nodes import Answer, Effect, Node, NodeOptions
from flowrun.nodes.context import Context


def _moment(value: Any) -> Any:
    if not isinstance(value, str | datetime):
        raise ValueError("it must be a time, or text such as 2027-03-01T09:00+01:00")
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    if moment.tzinfo is None:
        raise ValueError("the time names no zone: end it with Z, or add `| time(zone='…')`")
    return moment


class WaitOptions(NodeOptions):
    shorthand = "for"
    one_of = (("for", "until"),)

    seconds: Duration = Field(0.0, alias="for", description="How long.")
    until: Annotated[datetime, BeforeValidator(_moment, str | datetime)] | None = Field(
        None, description="A time, with its zone."
    )


class Wait(Node[WaitOptions, None]):
    """Go on later. The wait survives restarts, and holds no memory meanwhile."""

    name = "wait"
    example = """
        - wait: 10m
        - wait: {until: "{{ now | shift('1d') }}"}
    """
    effect = Effect.READ
    journals_itself = True

    async def run(self, options: WaitOptions, ctx: Context) -> None:
        end = options.until.timestamp() if options.until else await deadline(options.seconds, ctx)
        await ctx.read(options, partial(ctx.run.host.pause, end))

    async def rehearse(self, options: WaitOptions, ctx: Context, answer: Answer) -> None:
        ctx.scope.advance(options.until or ctx.scope.now + timedelta(seconds=options.seconds))

    def shown(self, options: WaitOptions) -> dict[str, Any]:
        return (
            {"until": options.until} if options.until else {"for": duration_text(options.seconds)}
        )


async def deadline(seconds: float, ctx: Context) -> float:
    """The epoch time so long after the step was first reached."""

    async def from_now() -> float:
        return time.time() + seconds

    return await ctx.read(seconds, from_now, "deadline")
