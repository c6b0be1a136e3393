"""Suggest allowing what is asked about most, with the questions that this would save and the abilities it opens."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from attrs import evolve

from contenox_render.edit.edits import edited
from contenox_render.edit.grants import change_grant, envelope_of
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import MISSING
from contenox_render.files.text_file import saved_lines
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.credentials import holds_credential
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.policy import WILDCARDS, Call, Condition, Policy, Rule, Tool, list_entries
from contenox_render.model.policy_tests import Ability
from contenox_render.project import Project, is_path
from contenox_render.reach.questions import abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import LOOSENESS, Level
from contenox_render.reach.subjects import Subject
from contenox_render.read.places import CONFIG_NAME
from contenox_render.replay.logged_calls import HookJudges
from contenox_render.replay.questions import Questions, Words, every_command, lacks_its_subcommand, stopped_by
from contenox_render.replay.tally import PastCall
from contenox_render.runtimes.contenox.history import UNKNOWN_TOOLSET
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tools import MISSING_TOOLSETS, built_in_tools, built_in_toolsets
from contenox_render.syntax.toml_file import MAX_TOML_BYTES

LEAST_SUPPORT = 3
_LONGEST_PREFIX = 8


class Candidate(NamedTuple):
    """A command prefix or a tool that may be worth allowing."""

    tool: Tool
    prefix: Words
    """Of a command; empty for any other tool."""
    support: int
    """How often a person approved it, or the hook asked about it."""

    @property
    def entry(self) -> str:
        return " ".join(self.prefix) or ".".join(self.tool)

    @property
    def setting(self) -> Literal["shell.prefix_allowlist", "tools"]:
        return "shell.prefix_allowlist" if self.prefix else "tools"


def _prefixes(support: Counter[Words], refused: set[Words]) -> Iterator[Candidate]:
    """Longest first. What is too rare to stand alone counts towards the words that it shares with others."""
    left = support.copy()
    for length in range(max(map(len, left), default=0), 0, -1):
        for prefix in [each for each in left if len(each) == length and each not in refused]:
            if left[prefix] < LEAST_SUPPORT:
                left[prefix[:-1]] += left[prefix]
            elif not lacks_its_subcommand(prefix):
                yield Candidate(SHELL_TOOL, prefix, left[prefix])


def _has_no_axis(tool: Tool) -> bool:
    is_connected = tool[0] not in (*built_in_toolsets(), *MISSING_TOOLSETS, UNKNOWN_TOOLSET)
    if set(tool) & set(WILDCARDS):  # A model may send any name, and an entry for this one would allow every tool.
        return False
    return (is_connected or tool in built_in_tools()) and tool not in (*READ_TOOLS, *WRITE_TOOLS, SHELL_TOOL)


def candidates(questions: Questions, refused: Sequence[PastCall]) -> list[Candidate]:
    """Return what was approved or logged often enough and never refused, the most frequent first."""
    refused_tools: set[Tool] = set()
    refused_prefixes: set[Words] = set()
    for call in (each.call for each in refused):
        refused_tools.add((call.tools, call.tool))
        for words in every_command(call) if call[:2] == SHELL_TOOL else ():
            refused_prefixes.update(words[:length] for length in range(1, _LONGEST_PREFIX))
    commands: Counter[Words] = Counter()
    found = []
    for (tool, prefix), calls in questions.by_topic.items():
        support = sum(each.asked if each.logged else each.approved for each in calls)
        was_refused = tool in refused_tools or (UNKNOWN_TOOLSET, tool[1]) in refused_tools
        if prefix:
            commands[prefix] = support
        elif support >= LEAST_SUPPORT and _has_no_axis(tool) and not was_refused:
            found.append(Candidate(tool, (), support))
    found += _prefixes(commands, refused_prefixes)
    showable = (each for each in found if not holds_credential(each.entry))
    return sorted(showable, key=lambda each: (-each.support, each.entry))


class Paste(NamedTuple):
    """Text to put into a file."""

    file: str
    line: int
    """Where the text starts, counted from 1."""
    replaces: int
    """How many lines it takes the place of."""
    text: str


def _edits(project: Project, envelope: str, candidate: Candidate) -> list[Edit]:
    if not candidate.prefix:
        return [SetValue(project.places.state(CONFIG_NAME), ("envelopes", envelope, "tools", candidate.entry), "allow")]
    build, entry = project.build(), {"prefix_allowlist": [candidate.entry]}
    # With no shell grant, it was the default action that asked.
    action = None if build.envelopes[envelope].envelope.shell else "approve"
    return change_grant(build, ("envelopes", envelope, "shell"), action=action, add=entry)


def _lines_in_common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))


def _paste(file: str, before: list[str], after: list[str]) -> Paste:
    start = _lines_in_common(before, after)
    kept = _lines_in_common(before[start:][::-1], after[start:][::-1])
    text = "".join(f"{line}\n" for line in after[start : len(after) - kept])
    return Paste(file, start + 1, len(before) - start - kept, text)


def _with_entry(project: Project, edited_as: Project, envelope: str, candidate: Candidate) -> tuple[Project, Paste]:
    """The project with the candidate allowed in the `agents.toml` of `edited_as`, and the text that does it."""
    file, fs = edited_as.places.state(CONFIG_NAME), project.fs
    before = b"" if fs.kind(file) == MISSING else fs.read(file, MAX_TOML_BYTES)
    files = edited(fs, _edits(edited_as, envelope, candidate))
    paste = _paste(project.places.label(file), saved_lines(before), saved_lines(files.get(file, before)))
    return evolve(project.with_files(files), progress=lambda status: None), paste


def _keeps_restrictions(old: Policy, new: Policy) -> bool:
    return {rule for rule in old.rules if rule.when and rule.action != "allow"} <= set(new.rules)


def allowing_rule(candidate: Candidate) -> Rule:
    when = (Condition("command", "command_prefix_allowlist", candidate.entry),) if candidate.prefix else ()
    return Rule(*candidate.tool, "allow", when)


def with_rule(policy: Policy, rule: Rule) -> tuple[Policy, int]:
    """Insert a rule into a hand-written policy, after every conditional rule that could match the same call."""
    own = [(index, each) for index, each in enumerate(policy.rules) if each.covers(rule.tools, rule.tool)]
    place = next((index for index, each in own if not each.when), len(policy.rules))
    return evolve(policy, rules=(*policy.rules[:place], rule, *policy.rules[place:])), place


MOST_TRIED = 20


class NewRule(NamedTuple):
    """A rule to insert into a hand-written policy."""

    position: int
    rule: Rule


class Suggestion(NamedTuple):
    """A candidate that was tried on a copy of the workspace, and what came of it."""

    candidate: Candidate
    saves: int
    approved: int
    """How many of the saved questions a person answered with yes."""
    logged: int
    """How many are from the hook's log, which does not record the answers."""
    opens: dict[Ability, Level]
    """Each ability that gets looser, with what it becomes."""
    already_runs_anything: bool
    """Then nothing is left to open, which does not make the entry harmless."""
    change: Paste | NewRule
    also_changes: list[str]
    """The other policies that inherit it."""
    overrides_ask_always: bool
    stopped_by: str | None
    """The setting of `tools_policies` that refuses the command all the same."""


class _Trial(NamedTuple):
    policy: Policy
    subjects: list[Subject]
    change: Paste | NewRule
    also_changes: list[str]
    hook: HookJudges


class Suggester:
    """Tries candidates on one policy."""

    def __init__(self, project: Project, name: str, policy: Policy, accesses: Sequence[ToolAccess]) -> None:
        self.project, self.name, self.policy, self.accesses = project, name, policy, accesses

    @cached_property
    def _reach(self) -> Reach:
        """One for all trials, as they differ in one tool's rules and can share the work on the others."""
        return Reach(self.project)

    @cached_property
    def _subjects(self) -> list[Subject]:
        return self._reach.subjects.of(self.name)

    def _levels(self, subjects: list[Subject]) -> dict[Ability, Level]:
        return {name: self._reach.answer_for(subjects, question).action for name, question in abilities().items()}

    def _edited_projects(self, envelope: str) -> Iterator[Project]:
        """The workspace; then home as a workspace, since what only home states is never restated elsewhere."""
        if envelope_of(self.project.build(), envelope):
            yield self.project
        if self.project.places.home:
            at_home = evolve(self.project, workspace=self.project.places.real_home)
            yield from [at_home] if envelope in at_home.build().envelopes else ()

    def _in_envelope(self, envelope: str, candidate: Candidate) -> _Trial | None:
        edits = (_with_entry(self.project, each, envelope, candidate) for each in self._edited_projects(envelope))
        sound = (each for each in edits if _keeps_restrictions(self.policy, each[0].build().policy(self.name)))
        if (found := next(sound, None)) is None:
            return None
        changed, paste = found
        old, new = self.project.build(), changed.build()
        others = (name for name in old.names if name != self.name and name not in old.inputs.hand_written)
        heirs = [name for name in others if old.policy(name).rules != new.policy(name).rules]
        subjects = [
            each._replace(policy=changed.build("runtime" if each.runtime_only else "default").policy(self.name))
            for each in self._subjects
        ]
        return _Trial(new.policy(self.name), subjects, paste, heirs, HookJudges(changed, self.name))

    def _as_a_rule(self, candidate: Candidate) -> _Trial:
        rule = allowing_rule(candidate)
        policy, position = with_rule(self.policy, rule)
        subjects = [each._replace(policy=with_rule(each.policy, rule)[0]) for each in self._subjects]
        return _Trial(policy, subjects, NewRule(position, rule), [], HookJudges(self.project, self.name, policy))

    def _overrides_ask_always(self, candidate: Candidate) -> bool:
        lists = (each.value for rule in self.policy.rules for each in rule.when if each.op == "command_ask_always")
        return bool(candidate.prefix) and any(candidate.prefix[0] in list_entries(value) for value in lists)

    def _tried(self, candidate: Candidate, questions: Questions, refused: Sequence[PastCall]) -> Suggestion | None:
        is_file = is_path(self.name) or self.name in self.project.build().inputs.hand_written
        envelope = None if is_file else next(iter(self.project.build().lineage(self.name)), None)
        try:
            trial = self._in_envelope(envelope, candidate) if envelope else self._as_a_rule(candidate)
        except Invalid:  # No envelope can hold it: a model may send any name for a tool.
            return None
        if trial is None:
            return None
        decide, hook = Evaluator(trial.policy).decide, trial.hook

        def is_allowed(past: PastCall) -> bool:
            answer = hook.decide(past.logged.entry) if past.logged else decide(past.call)
            return answer is not None and answer.action == "allow"

        saved = list(filter(is_allowed, questions.under(candidate.tool, candidate.prefix)))
        if not saved or any(is_allowed(each) for each in refused if each.decision.action == "approve"):
            return None
        saves, logged = sum(map(questions.about, saved)), sum(each.count for each in saved if each.logged)
        before, after = self._levels(self._subjects), self._levels(trial.subjects)
        opens = {name: level for name, level in after.items() if LOOSENESS[level] > LOOSENESS[before[name]]}
        bare = Call(*candidate.tool, {"command": candidate.prefix[0]}) if candidate.prefix and logged < saves else None
        overrides, stopper = self._overrides_ask_always(candidate), stopped_by(self.accesses, bare) if bare else None
        is_open = before["run-anything"] == "allow"
        return Suggestion(
            candidate,
            saves,
            sum(each.approved for each in saved),
            logged,
            opens,
            is_open,
            trial.change,
            trial.also_changes,
            overrides,
            stopper,
        )

    def suggestions(
        self, candidates: Sequence[Candidate], questions: Questions, refused: Sequence[PastCall]
    ) -> list[Suggestion]:
        """Try the candidates. Return those that open nothing first, and then by the questions that they save."""
        found = []
        for number, candidate in enumerate(candidates[:MOST_TRIED], 1):
            self.project.progress(f"trying suggestion {number} of {min(len(candidates), MOST_TRIED)}")
            if suggestion := self._tried(candidate, questions, refused):
                found.append(suggestion)
        return sorted(found, key=lambda each: (bool(each.opens), -each.saves, each.candidate.entry))
