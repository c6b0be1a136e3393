"""`not-enforced`: a grant or an entry that contenox does not act on."""

from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.edit.grants import add_denies, is_shared, standing_rule
from contenox_render.emit.build import Build
from contenox_render.engine.calls import call_in_words
from contenox_render.engine.evaluator import Evaluator
from contenox_render.lint.finding import Finding, Remedy, finding, place_of, removing
from contenox_render.lint.subject import Subject, allowed_entries
from contenox_render.model.axes import MISSION_START, SHELL_TOOL
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Related
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.envelope import NetworkGrant
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES, Action, Call, Condition, Tool, is_wider, list_entries
from contenox_render.model.text import listing, quote
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, ALLOWED_HOSTS, program_refusal, refusal
from contenox_render.runtimes.contenox.tools import built_in_toolsets, is_gated

CODE: Code = "not-enforced"

_WEB = "native-web"


class _Unmet(NamedTuple):
    """What one envelope lets `native-web` do although its network grant says otherwise."""

    envelope: str
    tools: dict[Tool, tuple[Call, Action]]
    hosts: dict[str, tuple[Call, Action, Origin]]


def _web_tools(axis: str) -> list[Tool]:
    tools = built_in_toolsets()[_WEB].tools
    return [(_WEB, name) for name, facts in tools.items() if ("sends" in facts.effects) == (axis == "network.write")]


def _request(tool: Tool, host: str) -> Call:
    return Call(*tool, {"url": f"https://{f'[{host}]' if host.count(':') > 1 else host}/"})


def _unmet(subject: Subject, name: str, evaluator: Evaluator, axis: str, grant: NetworkGrant) -> _Unmet:
    def wider(call: Call, than: Action) -> Action | None:
        action = evaluator.decide(call).action
        return action if is_wider(action, than) and any(not refusal(a, call) for a in subject.accesses(name)) else None

    unmet = _Unmet(name, {}, {})
    listed = [host for access in subject.accesses(name) for host in access.entries(_WEB, ALLOWED_HOSTS)]
    for tool in _web_tools(axis):
        conditions = (each for _, rule in evaluator.reachable(*tool) if rule.action != "deny" for each in rule.when)
        named = [host for each in conditions if each.op == "host" for host in list_entries(each.value)]
        for call in (_request(tool, host) for host in ("example.com", *named, *listed)):
            if action := wider(call, grant.grant.value):
                unmet.tools.setdefault(tool, (call, action))
        for host, origin in grant.deny_hosts:
            if subject.concerns(origin) and (action := wider(_request(tool, host), "deny")):
                unmet.hosts.setdefault(host, (_request(tool, host), action, origin))
    if not subject.concerns(grant.grant.origin):
        unmet.tools.clear()
    return unmet


def _as_rules(subject: Subject, build: Build, axis: str, grant: NetworkGrant, unmet: _Unmet) -> Iterator[Edit]:
    owner, why = ("envelopes", unmet.envelope), f"contenox does not enforce {axis}, so these rules on {_WEB} do."
    if grant.grant.origin.source.layer != "home":
        for number, tool in enumerate(unmet.tools):
            path = (*owner, "tools", ".".join(tool))
            yield SetValue(subject.config_file, path, grant.grant.value, "" if number else why)
    hosts = [each.value for each in grant.deny_hosts if each.value in unmet.hosts and is_shared(build, each)]
    if hosts and grant.grant.value != "deny":
        when = Condition("url", "host", ",".join(dict.fromkeys(hosts)))
        yield from add_denies(build, owner, [standing_rule(tool, when) for tool in _web_tools(axis)], why)


def _network_finding(subject: Subject, build: Build, axis: str, grant: NetworkGrant, found: list[_Unmet]) -> Finding:
    names = {each.envelope for each in found}
    tops = [each for each in found if not names & set(build.envelopes[each.envelope].lineage[1:])]
    first, origin = tops[0], grant.origin
    if first.tools:
        call, action = next(iter(first.tools.values()))
        patterns = listing(quote(".".join(tool)) for tool in first.tools)
        help = f'give {patterns} the grant "{grant.grant.value}" under the envelope\'s tools'
    else:
        call, action, origin = next(iter(first.hosts.values()))
        help = f'add always_deny rules for {_WEB} with when_op = "host"; to cover redirects too, set its _denied_hosts'
    message = (
        f"contenox does not enforce {axis}: under {first.envelope}, {call_in_words(call)} is {PARTICIPLES[action]}"
    )
    edits = tuple(edit for each in tops for edit in _as_rules(subject, build, axis, grant, each))
    remedy = Remedy(f"add the same rules for the {_WEB} tools", edits, is_what_was_meant=True)
    return finding(CODE, origin, message, help, cause=place_of(grant.origin), remedy=remedy)


def _network(subject: Subject, build: Build) -> Iterator[Finding]:
    found: dict[tuple[str, NetworkGrant], list[_Unmet]] = {}
    for name, resolved in build.envelopes.items():
        evaluator = None if name in build.inputs.hand_written else subject.evaluator(name)
        for axis, grant in resolved.envelope.grants():
            if evaluator and isinstance(grant, NetworkGrant) and subject.concerns(grant.origin):
                unmet = _unmet(subject, name, evaluator, axis, grant)
                if unmet.tools or unmet.hosts:
                    found.setdefault((axis, grant), []).append(unmet)
    return (_network_finding(subject, build, *key, unmet) for key, unmet in found.items())


def _missions(subject: Subject) -> Iterator[Finding]:
    for rule, origin in subject.written_rules:
        if rule.action != "allow" and (not is_gated(rule.tools) or rule.tool == MISSION_START[1]):
            message = "contenox never checks calls of the mission toolset against the policy, so this stops nothing"
            help = (
                f"a run cannot start a mission anyway; for a session, add disallowedTools: {'.'.join(MISSION_START)} "
                "to its agent in ~/.contenox/agents/"
            )
            yield finding(CODE, origin, message, help)


def _refused_entries(subject: Subject) -> Iterator[Finding]:
    for use, (entry, origin) in allowed_entries(subject):
        program = entry.split()[0]
        accesses = [each for each in subject.accesses(use.name) if each.offers(SHELL_TOOL)]
        keys = [program_refusal(each, program) for each in accesses]
        if keys and all(keys) and (key := keys[0]) and (stated := accesses[0].stated(SHELL_TOOL[0], key)):
            message = f"{quote(entry)} never runs: {key} makes the shell tool refuse {quote(program)}"
            change = "with it added" if key == ALLOWED_COMMANDS else "without it"
            help = f"restate {key} under [tools_policies.local_shell] {change}, or remove the entry"
            related = [Related(stated.origin, f"{key} is set here")]
            yield finding(CODE, origin, message, help, opens=False, related=related, remedy=removing(origin, entry))


def check(subject: Subject) -> Iterator[Finding]:
    if subject.build:
        yield from _network(subject, subject.build)
    yield from _missions(subject)
    yield from _refused_entries(subject)
