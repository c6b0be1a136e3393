"""Check workspaces in the background, and keep the client's diagnostics up to date with its buffers and the disk."""

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcInternalError

from contenox_render.editor.lsp.diagnostics import Checked, check, failed_check
from contenox_render.editor.lsp.view import Buffer, View

Params = TypeVar("Params")

_DEBUG = "CONTENOX_RENDER_DEBUG"


def silence_logs() -> None:
    """Turn logging off unless debugging: pygls logs whole messages, with the user's text in them."""
    if not os.environ.get(_DEBUG):
        logging.disable()


def fault_in_words(fault: Exception) -> str:
    logging.getLogger(__name__).error("internal error", exc_info=fault)
    return f"internal error ({type(fault).__name__}); set {_DEBUG}=1 to see where"


def guarded(handler: Callable[[Params], Awaitable[Any]]) -> Callable[[Params], Awaitable[Any]]:
    @wraps(handler)
    async def answer(params: Params) -> Any:
        try:
            return await handler(params)
        except Exception as fault:
            raise JsonRpcInternalError(fault_in_words(fault)) from None

    return answer


T = TypeVar("T")

# Clients watch no file outside their folders, such as home's, and some watch none at all.
_SECONDS_BETWEEN_LOOKS = 1.0
_REST_FOR_EACH_SECOND_OF_LOOKING = 50


class _Superseded(Exception):
    """The text has changed since the work on it began."""


class Checker:
    """Runs one check at a time. Edits that come during one are checked together after it; no stale result is sent."""

    def __init__(self, view: View, publish: Callable[[types.PublishDiagnosticsParams], None]) -> None:
        self.view, self._publish = view, publish
        self.checked: dict[str, Checked] = {}
        self._stale: dict[str, None] = {}
        self._changes: Counter[str] = Counter()
        self._sent: dict[str, types.PublishDiagnosticsParams] = {}
        self._checking: asyncio.Task[None] | None = None
        # One thread, since the solver's caches are shared. The loop stays free for edits and completion.
        self._worker = ThreadPoolExecutor(max_workers=1)

    async def work(self, job: Callable[[], T]) -> T | None:
        """Run a job on the worker thread. Return None if an edit makes it pointless meanwhile."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._worker, job)
        except _Superseded:
            return None

    async def settled(self) -> None:
        """Wait until `checked` is up to date with `view`."""
        while self._checking and not self._checking.done():
            await asyncio.shield(self._checking)

    def refresh(self, roots: Iterable[str]) -> None:
        """Have these workspaces checked again, in this order."""
        fresh = dict.fromkeys(roots)
        self._stale = fresh | self._stale
        self._changes.update(fresh.keys())
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check_the_stale())

    def readers_of(self, buffer: Buffer) -> list[str]:
        """Return a file's own workspace, then any other that may have read it."""
        own = [os.path.realpath(buffer.role.root)] if buffer.role else []
        known = self.checked
        return own + [root for root in self.view.roots if root not in known or known[root].has_read(buffer.path)]

    def _check(self, view: View, root: str, changes: int) -> Checked:
        def stop_if_stale(status: str) -> None:
            if self._changes[root] != changes:
                raise _Superseded

        try:
            return check(view, root, stop_if_stale)
        except _Superseded:
            raise
        except Exception as fault:
            return failed_check(view, root, fault_in_words(fault))

    async def _check_one(self, root: str) -> None:
        view, changes = self.view, self._changes[root]
        self.checked.pop(root, None)
        checked = await self.work(lambda: self._check(view, root, changes)) if root in view.roots else None
        if checked and root not in self._stale:
            self.checked[root] = checked

    async def _check_the_stale(self) -> None:
        while self._stale:
            root = next(iter(self._stale))
            del self._stale[root]
            await self._check_one(root)
        self._send_what_changed()

    def _by_file(self) -> dict[str, list[types.Diagnostic]]:
        """Home's files are part of every workspace, and what several say of them is said once."""
        found: dict[str, dict[str, types.Diagnostic]] = {}
        for buffer in reversed(list(self.view.buffers.values())):
            if buffer.role:
                found[buffer.uri] = {}
        for checked in self.checked.values():
            for uri, _, sent in checked.placed:
                found.setdefault(uri, {}).setdefault(f"{sent.range} {sent.code} {sent.message}", sent)
        return {uri: list(each.values()) for uri, each in found.items()}

    def _send_what_changed(self) -> None:
        by_file, buffers = self._by_file(), self.view.buffers
        sent, self._sent = self._sent, {}
        for uri, diagnostics in by_file.items():
            version = buffers[uri].version if uri in buffers else None
            self._sent[uri] = types.PublishDiagnosticsParams(uri, diagnostics, version)
            if self._sent[uri] != sent.get(uri):
                self._publish(self._sent[uri])
        for uri in sent.keys() - by_file.keys():
            self._publish(types.PublishDiagnosticsParams(uri, []))

    async def watch_the_disk(self) -> None:
        rest = _SECONDS_BETWEEN_LOOKS
        while True:
            await asyncio.sleep(rest)
            started = time.process_time()
            for root, checked in list(self.checked.items()):
                if not await asyncio.to_thread(checked.is_as_on_disk):
                    self.refresh([root])
            rest = max(_SECONDS_BETWEEN_LOOKS, (time.process_time() - started) * _REST_FOR_EACH_SECOND_OF_LOOKING)
