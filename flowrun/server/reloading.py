"""Noticing edits to the flows that are served. A flow keeps its last good version."""

import asyncio
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from flowrun.language.errors import FlowError, FlowrunError
from flowrun.language.loader import shown_path
from flowrun.runtime.discovery import flow_files, yaml_in
from flowrun.runtime.library import Library
from flowrun.runtime.plugins import PROJECT_FILE, plugin_files
from flowrun.runtime.program import Program
from flowrun.server.site import Site
from flowrun.services.environment import nearest

# Files are polled, since mounted and shared folders give no events.
_POLL_SECONDS = 0.25
_RETRY_POLLS = 4

Stamps = dict[Path, tuple[int, int] | None]

log = logging.getLogger(__name__)


class Reloader:
    def __init__(self, library: Library, paths: Sequence[Path]) -> None:
        self._library = library
        self._paths = paths
        self._reported: set[str] = set()

    async def next_site(self, site: Site) -> Site:
        """Returns once the files make a site that can be served, and that differs from this."""
        before: Stamps = {}
        while True:
            before = await self._next_change(site, before)
            errors: list[FlowrunError] = []
            try:
                self._library.reread_variables()
                programs = list(self._programs(site, errors))
                fresh = (
                    None if programs == list(site.programs) else Site(programs, site.services.home)
                )
            except FlowrunError as error:
                fresh = None
                errors.append(error)
            self._report(errors)
            if fresh:
                return fresh

    async def _next_change(self, site: Site, before: Stamps) -> Stamps:
        """What is broken may lack a file that nothing names yet, so it is tried now and then."""
        last, polls = before, 0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            stamps, polls = await asyncio.to_thread(self._stamps, site), polls + 1
            is_due = stamps != before or (self._reported and polls >= _RETRY_POLLS)
            # An editor may save in several writes.
            if is_due and stamps == last:
                return stamps
            last = stamps

    def _stamps(self, site: Site) -> Stamps:
        files = {
            file for path in self._paths for file in (yaml_in(path) if path.is_dir() else [path])
        }
        files |= {Path(file) for program in site.programs for file in program.files}
        for folder in {program.flow.path.parent for program in site.programs}:
            files.update(_project_files(folder))
        return {file: _stamp(file) for file in files}

    def _programs(self, site: Site, errors: list[FlowrunError]) -> Iterator[Program]:
        served = {program.flow.path: program for program in site.programs}
        named = (Path(os.path.abspath(file)) for file in flow_files(self._paths))  # noqa: PTH100
        # A file that has been emptied no longer looks like a flow, but is only broken.
        for path in dict.fromkeys([*filter(Path.exists, served), *named]):
            old = served.get(path)
            try:
                new = self._library.load(path)
                Site([new], site.services.home)
            except FlowrunError as error:
                errors.append(error)
                yield from [self._with_new_variables(old, errors)] if old else []
            else:
                yield old if old and _is_same(old, new) else new

    def _with_new_variables(self, old: Program, errors: list[FlowrunError]) -> Program:
        """A secret that was replaced must not live on in a flow that happens to be broken."""
        try:
            services = self._library.services_near(old.flow.path.parent)
            kept = old if services is old.services else Program(old.flow, services)
            Site([kept], old.services.home)
        except FlowrunError as error:
            message = f"{shown_path(old.flow.path)} keeps its old variables: {error.message}"
            errors.append(FlowrunError(message))
            return old
        return kept

    def _report(self, errors: list[FlowrunError]) -> None:
        each = (p for e in errors for p in (e.problems if isinstance(e, FlowError) else [e]))
        lines = {_line(problem) for problem in each}
        for line in sorted(lines - self._reported):
            log.error("%s", line)
        if lines - self._reported:
            log.warning("the last good version goes on serving")
        elif self._reported and not lines:
            log.info("all the flows are good again")
        self._reported = lines


def changes(old: Site, new: Site) -> Iterator[str]:
    before, after = ({program.flow.path: program for program in s.programs} for s in (old, new))
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) is not after.get(path):
            what = "added" if path not in before else "reloaded" if path in after else "dropped"
            yield f"{what} {shown_path(path)}"


def _is_same(old: Program, new: Program) -> bool:
    before, after = ([flow.nodes for flow in each.flow.with_linked()] for each in (old, new))
    return old.files == new.files and old.services is new.services and before == after


def _project_files(folder: Path) -> Iterator[Path]:
    yield from filter(None, [nearest(".env", folder), project := nearest(PROJECT_FILE, folder)])
    try:
        yield from plugin_files(project) if project else ()
    except FlowrunError:  # loading will say why
        return


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _line(error: FlowrunError) -> str:
    place = f"{error.position}: " if error.position else ""
    return f"{place}{error.headline()}" + (f". {error.hint}" if error.hint else "")
