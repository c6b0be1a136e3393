"""The one judge behind every hook. `audit`, `diff` and `replay` put their calls to it too.

It never runs anything. Where it cannot tell what a call would do, the answer is at best to ask.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from contenox_render.engine.conditions import Arguments
from contenox_render.model.call import WILDCARDS, Tool
from contenox_render.runtimes.hooks.judge_files import FileJudge
from contenox_render.runtimes.hooks.requests import Request, Ruling, Traits, strictest
from contenox_render.runtimes.hooks.rules import HookPolicy, code

if TYPE_CHECKING:
    from contenox_render.runtimes.hooks.judge_line import LineJudge

# A browser's parser finds a host in much else: without //, behind a backslash, in other scripts, as one number.
_NAME = r"(?:[a-z0-9_-]+\.)*(?!0x)[0-9]*[a-z_-][a-z0-9_-]*"
_ADDRESS = r"(?:(?:0|[1-9][0-9]{0,2})\.){3}(?:0|[1-9][0-9]{0,2})"
_PLAIN_URL = rf"(?ais)(https?://(?:[\w.~:-]*@)?(?:{_NAME}|{_ADDRESS}))\.?((?::[0-9]*)?(?:[/?#].*)?)"
# A name in the DNS has at most 253 characters. The rest is room for a scheme, a user and a port.
_MAX_AUTHORITY_CHARACTERS = 1024
_SHOW_CONTENT = ("read_file", "grep", *WILDCARDS)


class Judge:
    """Decides requests by one policy, for one runtime.

    `sandboxed` says whether the policy's sandbox, if it has one, confines commands; `why_not` goes into the reason.
    With `files`, the disk is not looked at: the project holds just those files, and no link or worktree.
    `project` is the folder that paths count from, if that is not the policy's workspace.
    `left_out` has the indexes of the deny rules whose files the runtime's searches skip. By default those are all
    that depend on a path alone, if the runtime skips any.
    """

    def __init__(
        self,
        policy: HookPolicy,
        traits: Traits,
        *,
        sandboxed: bool = True,
        why_not: str = "",
        files: Collection[str] | None = None,
        project: str = "",
        left_out: Iterable[int] | None = None,
    ) -> None:
        self.policy, self.traits = policy, traits
        self._files = FileJudge(policy, project or policy.workspace, files)
        self._unconfined = "" if sandboxed or not policy.has_sandbox else why_not or "it is not known to be on"
        if left_out is None:
            denies = (at for at, rule in enumerate(policy.rules) if rule.action == "deny" and rule.is_on_path)
            left_out = (at for at in denies if len(policy.rules[at].when) == 1 and traits.search_skips_denied)
        self._left_out = {policy.rules[at].when for at in left_out if policy.rules[at].tool in _SHOW_CONTENT}
        self._subagent = policy.subagent and Judge(
            policy.subagent,
            traits,
            sandboxed=sandboxed and policy.has_sandbox,
            why_not=why_not,
            files=files,
            project=project,
            # The runtime has the deny rules of the session's policy, not those of a subagent's.
            left_out=[at for at, rule in enumerate(policy.subagent.rules) if rule.when in self._left_out],
        )

    def decide(self, *requests: Request, cwd: str | None = None) -> Ruling | None:
        """Return the strictest ruling on the requests of one call, or None if the hook gives no answer."""
        judged = [each for each in requests if not each.if_named or self._is_named(each)]
        judged = judged or [each for each in requests[:1] if each.kind == "connected"]
        rulings = [ruling for each in judged for ruling in self._rulings(each, cwd or self._files.folders.top)]
        if self._subagent and (inner := self._subagent.decide(*requests, cwd=cwd)):
            why = f"{inner.why}, by the subagent's envelope {self._subagent.policy.name}"
            rulings += [inner._replace(why=why, rule=None)] if rulings or inner.action != "allow" else []
        return self._final(strictest(*rulings)) if rulings else None

    def commands(self, line: str, cwd: str | None = None) -> list[tuple[Sequence[str], Ruling]]:
        """Return the words of each command that a line runs, with the policy's ruling on those words alone."""
        return [(words, self._final(ruling)) for words, ruling in self._read(line, cwd).commands]

    def _final(self, ruling: Ruling) -> Ruling:
        if ruling.action == "approve" and self.policy.never_asks:
            return ruling._replace(action="deny", why=f"{ruling.why}, and this policy never asks")
        return ruling

    def _is_named(self, request: Request) -> bool:
        toolset, tool = request.tool
        is_enough = request.kind == "connected"
        return any(
            each.tools == toolset and (is_enough or each.tool in (tool, *WILDCARDS)) for each in self.policy.rules
        )

    def _read(self, line: str, cwd: str | None) -> "LineJudge":
        from contenox_render.runtimes.hooks.judge_line import LineJudge  # A call of a file tool does without it.

        judge = LineJudge(self._files, self._unconfined)
        judge.read(line, cwd or self._files.folders.top)
        return judge

    def _rulings(self, request: Request, cwd: str) -> Iterator[Ruling]:
        policy, (toolset, tool) = self.policy, request.tool
        if policy.toolboxes and not any(_offers(toolbox, request.tool) for toolbox in policy.toolboxes.value):
            yield policy.toolboxes.ruling("deny", f"{code(f'{toolset}.{tool}')}, which the agent lacks,")
        if request.kind == "run":
            yield from self._read(request.target, cwd).rulings
        elif request.kind == "fetch":
            yield from self._fetch_rulings(request.target)
        elif request.kind in ("connected", "other"):
            yield policy.decide(policy.rules_for(request.tool), Arguments(request.arguments), code(request.target))
        else:
            yield from self._file_rulings(request, cwd)
        if request.caveat:
            yield Ruling("approve", request.caveat)

    def _file_rulings(self, request: Request, cwd: str) -> Iterator[Ruling]:
        paths = self._files.tool_paths(request.target)
        ruling = strictest(*(self._files.judge(request.kind, path, cwd, request.arguments) for path in paths))
        yield ruling
        if request.kind in ("search", "list") and ruling.action != "deny":
            from contenox_render.runtimes.hooks.judge_search import SearchJudge

            judge = SearchJudge(self._files, self.traits, self._left_out)
            for root in dict.fromkeys(self._files.real(os.path.join(cwd, path)) for path in paths):
                yield from judge.rulings(request, root, walks=ruling.action == "allow")

    def _fetch_rulings(self, url: str) -> Iterator[Ruling]:
        from contenox_render.engine.host import host_entries, url_is_at

        policy, subject = self.policy, f"fetching {code(url.partition('?')[0])}"
        if len(re.split(r"(?<![:/])/|[?#]", url, maxsplit=1)[0]) > _MAX_AUTHORITY_CHARACTERS:
            yield Ruling("deny", "the URL's host is too long to be a real one")
            return
        plain = re.fullmatch(_PLAIN_URL, url)
        # A final dot names the same host.
        for spelling in dict.fromkeys((url, plain[1] + plain[2] if plain else url)):
            yield policy.decide(policy.rules_for(Request("fetch", url).tool), Arguments({"url": spelling}), subject)
            for host in policy.deny_hosts:
                if url_is_at(spelling, host_entries(host.value)).holds:
                    yield host.ruling("deny", subject)
        if policy.network_read:
            yield policy.network_read.ruling(policy.network_read.value, subject)
        if plain is None:
            yield Ruling("approve", "the URL's host cannot be read reliably")


def _offers(toolbox: Sequence[Collection[str]], tool: Tool) -> bool:
    toolsets, hidden = toolbox
    has_toolset = f"!{tool[0]}" not in toolsets and (tool[0] in toolsets or "*" in toolsets)
    return has_toolset and ".".join(tool) not in hidden and tool[1] not in hidden
