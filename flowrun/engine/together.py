"""Running branches at once."""

import asyncio
from collections.abc import Awaitable, Callable

from flowrun.language.errors import StepError, Suspended, Uncertain


async def together(
    work: Callable[[int], Awaitable[None]], count: int, at_once: int, *, in_turn: bool = False
) -> None:
    """Do `work` for each index below `count`.

    A failure cancels nothing that has begun, so what a run writes does not depend on which branch
    was quicker. It starts nothing more, and is raised once the rest have ended. With `in_turn`
    the same work is done, but one piece after another.
    """
    failures: dict[int, Exception] = {}
    indexes = iter(range(count))
    first = [next(indexes) for _ in range(min(count, at_once))]

    async def worker(index: int | None, goes_on: bool = True) -> None:
        while index is not None:
            try:
                await work(index)
            except Exception as error:
                failures[index] = error
            index = next(indexes, None) if goes_on and not failures else None

    if in_turn or len(first) < 2:
        for index in first:
            await worker(index, goes_on=index == first[-1])
    else:
        workers = [asyncio.create_task(worker(index)) for index in first]
        try:
            await asyncio.gather(*workers, return_exceptions=True)
        except asyncio.CancelledError:
            if not failures or not isinstance(_gravest(failures), Uncertain):
                raise
    if failures:
        raise _gravest(failures)


def _gravest(failures: dict[int, Exception]) -> Exception:
    """The first that `on_error` cannot take, else the first it can, else the shortest wait."""

    def rank(index: int) -> tuple[int, float]:
        failure = failures[index]
        if isinstance(failure, Suspended):
            return 2, failure.until
        return isinstance(failure, StepError), index

    return failures[min(failures, key=rank)]
