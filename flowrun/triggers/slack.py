"""Slack's events and button clicks, by signed HTTP or Socket Mode, for the flows of one app."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Sequence
from typing import Any

from flowrun.language.errors import InputError, StepError
from flowrun.language.limits import Limits
from flowrun.language.patience import patiently
from flowrun.language.values import Woven
from flowrun.runtime.events import Event
from flowrun.runtime.program import Program
from flowrun.runtime.worker import Worker
from flowrun.services.channels import slack_text
from flowrun.services.channels.slack import Slack
from flowrun.services.channels.slack_buttons import Click, read_click
from flowrun.services.channels.slack_events import SlackEvent, read_event, signature_is_valid
from flowrun.services.channels.socket_mode import SocketMode
from flowrun.triggers.bodies import read_body, read_json
from flowrun.triggers.http import Answer, Refusal, Request, answer

_IDENTIFY_SECONDS = 2.0

log = logging.getLogger(__name__)


class SlackTrigger:
    def __init__(self, slack: Slack, programs: Sequence[Program], limits: Limits) -> None:
        self.slack = slack
        # Each flow with the kinds of events that it takes.
        self.listeners = {program: program.trigger("slack").events for program in programs}
        self._limits = limits
        self._bot_user: str | None = None
        self._socket: SocketMode | None = None
        self._chores: set[asyncio.Task[None]] = set()

    async def start(self, worker: Worker) -> None:
        # While Slack's API is out of reach, events that come by HTTP can still be stored.
        await asyncio.wait([self._meanwhile(self._identify())], timeout=_IDENTIFY_SECONDS)
        if self.slack.app_token:
            self._socket = SocketMode(self.slack, lambda _, payload: self._take(worker, payload))
            await self._socket.start()

    async def stop(self) -> None:
        if self._socket:
            await self._socket.stop()
        for chore in self._chores:
            chore.cancel()

    def is_signed(self, request: Request) -> bool:
        secret = self.slack.signing_secret or ""
        return signature_is_valid(secret, request.headers, request.body, time.time())

    async def handle(self, worker: Worker, request: Request) -> Answer:
        if request.body.startswith(b"payload="):
            form = read_body(request, self._limits)
            if not isinstance(form, dict):
                raise Refusal(400, "a payload must come as a form")
            payload = read_json(str(form["payload"]).encode(), self._limits)
        else:
            payload = read_json(request.body, self._limits)
        match payload:
            case {"type": "url_verification", "challenge": str(challenge)}:
                return answer(200, {"challenge": challenge})
        await self._take(worker, payload)
        return answer(200)

    async def _take(self, worker: Worker, payload: Any) -> None:
        if click := read_click(payload):
            await self._decide(worker, click)
        elif event := read_event(payload, self._bot_user):
            listeners = self.listeners.items()
            # If one cannot be stored, Slack sends the event again, and the others know it.
            await asyncio.gather(
                *(_submit(worker, each, event) for each, kinds in listeners if event.kind in kinds)
            )

    async def _decide(self, worker: Worker, click: Click) -> None:
        try:
            await worker.store.approvals.decide(click.approval, click.approves, click.user)
            worker.wake()
        except InputError as error:
            text = slack_text.markup(Woven((f"That did not count: {error.message}.",)))
            if click.channel:
                self._meanwhile(self.slack.whisper(click.channel, click.user, text))

    async def _identify(self) -> None:
        self._bot_user = await patiently(self.slack.bot_user)

    def _meanwhile(self, work: Awaitable[None]) -> asyncio.Task[None]:
        async def chore() -> None:
            try:
                await work
            except StepError as error:
                log.warning("%s. %s", error.message, error.hint or "")

        task = asyncio.create_task(chore())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task


async def _submit(worker: Worker, program: Program, event: SlackEvent) -> None:
    # A mention comes as two events, which share only the message.
    names = filter(None, (event.message["id"], event.event_id))
    keys = [f"slack {program.flow.path} {name}" for name in names]
    await worker.submit(program, Event("slack", data=event.message), dedupe=keys)
