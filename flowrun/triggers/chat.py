"""A conversation with a flow, held in a terminal or by a program."""

from collections.abc import Callable

from flowrun.language.errors import InputError
from flowrun.language.inputs import check_inputs
from flowrun.language.loader import shown_path
from flowrun.language.triggers import MESSAGE_TRIGGERS
from flowrun.nodes.messages import CHAT_PREFIX
from flowrun.runtime.attendants import Watcher
from flowrun.runtime.events import Event
from flowrun.runtime.execution import Ending
from flowrun.runtime.foreground import finish_orphans
from flowrun.runtime.program import Program
from flowrun.runtime.worker import Worker
from flowrun.services.channels.protocol import Message
from flowrun.services.channels.terminal import next_ts


def chat_message(text: str, user: str, name: str | None, ts: str | None = None) -> Message:
    ts, channel = ts or next_ts(), CHAT_PREFIX + user
    return {
        "id": f"{channel}:{ts}",
        "text": text,
        "user": user,
        "user_name": name,
        "channel": channel,
        "thread": None,
        "ts": ts,
        "files": [],
        "via": "chat",
        "address": {"via": "chat", "channel": channel, "thread": None},
        "raw": {},
    }


class Conversation:
    """`on_reply` is given what the flow, or a run that it starts, sends to this person."""

    def __init__(
        self, program: Program, user: str, name: str | None, on_reply: Callable[[str], None]
    ) -> None:
        flow = program.flow
        if not flow.triggers.keys() & MESSAGE_TRIGGERS:
            raise InputError(
                f"{shown_path(flow.path)} takes no messages",
                hint="Give it `trigger: {chat: {}}`, or start it with `flowrun run`.",
            )
        if not user.strip():
            raise InputError("the user's id is empty", hint="Give any word that stands for them.")
        self._inputs = check_inputs(flow.inputs, {})
        self._program = program
        self._user = user
        self._name = name
        self._channel = CHAT_PREFIX + user
        self._family = f"{self._channel}:{flow.path}"
        self._on_reply = on_reply

    def attendant(self, id: str | None = None, flow: str | None = None) -> Watcher:
        return _Listener(self._channel, self._on_reply, id, flow)

    async def catch_up(self, worker: Worker) -> None:
        await finish_orphans(worker, self._family)

    async def say(
        self, worker: Worker, text: str, progress: Callable[[str], None] | None = None
    ) -> Ending:
        """Returns when the message's run has ended, or waits."""
        event = Event("chat", self._inputs, chat_message(text, self._user, self._name))
        listener = self.attendant()
        listener.progress = progress
        await worker.submit(self._program, event, listener, family=self._family)
        return await listener.ending


class _Listener(Watcher):
    def __init__(
        self, channel: str, on_reply: Callable[[str], None], id: str | None, flow: str | None
    ) -> None:
        super().__init__(id, flow, stays_for_waits=False)
        self._channel = channel
        self._on_reply = on_reply

    def show(self, channel: str, text: str) -> None:
        if channel == self._channel:
            self._on_reply(text)
        else:
            super().show(channel, text)
