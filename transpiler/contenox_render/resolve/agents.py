"""Work out each declared agent's settings, tools and posture (the envelope that it starts from)."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from attrs import evolve

from contenox_render.model.config import POSTURES, AgentSettings, Config, PolicySettings, Reading
from contenox_render.model.declaration import Declaration, DeclaredAgent, TreeNode
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note, warning
from contenox_render.model.edit import respelt
from contenox_render.model.origin import Source, Stated, value_or
from contenox_render.model.text import asking_if, listing, nearest, quote, toml_key
from contenox_render.read.discovery import FoundAgents, refusal
from contenox_render.resolve.envelopes import overlay, stated_rules
from contenox_render.resolve.tools import Toolbox, ToolNames

_NEEDED_CHAIN_KEYS = ("token_limit", "main_rounds", "recovery_rounds")


class Agent(NamedTuple):
    declared: DeclaredAgent
    settings: AgentSettings
    """The root's, with the agent's section merged over them."""
    posture: Stated[str]
    toolboxes: Mapping[Declaration, Toolbox]
    remarks: list[Diagnostic]

    @property
    def is_mission(self) -> bool:
        return not self.declared.is_tree and self.declared.root.declaration.is_mission

    @property
    def toolsets(self) -> list[str]:
        return list(dict.fromkeys(toolset for toolbox in self.toolboxes.values() for toolset in toolbox.toolsets))

    @property
    def hidden_tools(self) -> list[str]:
        return list(dict.fromkeys(tool for toolbox in self.toolboxes.values() for tool in toolbox.hidden))

    @property
    def max_turns(self) -> Stated[int] | None:
        return None if self.declared.is_tree else self.declared.root.declaration.max_turns


def _settings(config: Config, section: AgentSettings | None, reading: Reading) -> AgentSettings:
    """Merge an agent's section over the root's. Standing rules add up, and all else is replaced."""
    settings = overlay(config, section) if section else config
    if settings.policy is None:
        return settings
    parts = [each.policy for each in (config, section) if each and each.policy]
    denies = tuple(rule for part in parts for rule in stated_rules(part.always_deny, reading))
    allows = tuple(rule for part in parts for rule in stated_rules(part.always_allow, reading))
    origin = settings.policy.origin
    policy: PolicySettings = evolve(
        settings.policy, always_deny=Stated(denies, origin), always_allow=Stated(allows, origin)
    )
    return evolve(settings, policy=policy)


def _tree_posture(agent: DeclaredAgent, remarks: list[Diagnostic]) -> Stated[str]:
    by_posture = {leaf.declaration.posture.value: leaf for leaf in reversed(list(agent.root.leaves()))}
    chosen = next(by_posture[word] for word in ("read_only", "auto_edit", "ask_always") if word in by_posture)
    posture = chosen.declaration.posture
    if len(by_posture) > 1:
        leaves = listing(f"{quote(leaf.label)} is {word}" for word, leaf in sorted(by_posture.items()))
        message = (
            f"all of the tree {quote(agent.id)} runs as {posture.value}, since a tree has one policy, though {leaves}"
        )
        help = "set the same posture in each leaf, or make them separate agents"
        remarks.append(note("mixed-postures", posture.origin, message, help))
    return posture


def _nodes(node: TreeNode) -> Iterator[TreeNode]:
    yield node
    for branch in node.branches:
        yield from _nodes(branch)


def _working_declarations(node: TreeNode, prefix: str) -> Iterator[tuple[Declaration, str]]:
    """Yield the declarations whose tasks call tools, each with the prefix of its tasks."""
    for branch in node.branches:
        yield from _working_declarations(branch, f"{prefix}-{branch.label}")
    if not node.branches:
        yield from dict.fromkeys((each, prefix) for each in (node.declaration, node.recovery) if each)


def _tree_remarks(agent: DeclaredAgent) -> Iterator[Diagnostic]:
    for node in _nodes(agent.root):
        for each in filter(None, (node.declaration, node.recovery)):
            if each.max_turns:
                yield note("not-carried", each.max_turns.origin, "maxTurns is not used: a tree has no turn limit")
            if "{{skills}}" in each.body:
                yield note("not-carried", each.origin, "{{skills}} is expanded only in a single-file agent")
            if each.posture.origin.path and (node.branches or each is node.recovery):
                message = "this posture is not used: a tree takes its posture from its leaves' agent.md"
                yield note("not-carried", each.posture.origin, message)
            for words in filter(None, (each.tools, each.disallowed_tools)) if node.branches else ():
                if words.value:
                    message = f"{words.origin.path[0]} is not used: a branch does not inherit it from its router"
                    yield note("not-carried", words.origin, message)


def _model_remark(declaration: Declaration, settings: AgentSettings, config: Config) -> Iterator[Diagnostic]:
    model = declaration.model
    if model is None or model.value == "inherit":
        return
    if not (settings.routing and value_or(settings.routing.pin_model, False)):
        help = "to use it, set pin_model = true under [routing]"
        yield note(
            "not-carried", model.origin, f"model {quote(model.value)} is ignored: the session's model runs", help
        )
    elif model.value not in config.models:
        guess, written = nearest(model.value, config.models), quote(model.value)
        help = f'{asking_if(guess)}add {written} = "provider:model" under [models]'
        remark = note("not-carried", model.origin, f"model {written} is not used: it is not in [models]", help)
        yield evolve(remark, fixes=respelt(model.origin, guess))


def _resolve(
    declared: DeclaredAgent, remarks: list[Diagnostic], settings: AgentSettings, config: Config, names: ToolNames
) -> Agent:
    working = _working_declarations(declared.root, declared.id)
    toolboxes = {each: names.toolbox(each, prefix, remarks) for each, prefix in working}
    for each in toolboxes:
        remarks += _model_remark(each, settings, config)
    if declared.is_tree:
        remarks += _tree_remarks(declared)
    if declared.stem in config.envelopes:
        message = f"this agent gets no policy file of its own, because the envelope {quote(declared.stem)} has its name"
        help = (
            f"sharing a name does not apply that envelope: start the agent with `contenox-render exec {declared.stem}`"
        )
        remarks.append(note("envelope-owns-name", declared.origin.child("name"), message, help))
    posture = _tree_posture(declared, remarks) if declared.is_tree else declared.root.declaration.posture
    return Agent(declared, settings, posture, toolboxes, remarks)


def _name_clash(declared: DeclaredAgent, taken: dict[str, str]) -> Iterator[Diagnostic]:
    other = taken.setdefault(declared.stem.casefold(), declared.stem)
    if other != declared.stem:
        message = (
            f"{quote(declared.stem)} and {quote(other)} differ only in case: on macOS and Windows they are one file"
        )
        yield warning("name-clash", declared.origin.child("name"), message, "rename one of them")


def _duplicate(skipped: DeclaredAgent, used: DeclaredAgent, runtimes_pick: Source) -> Diagnostic:
    message = f"{skipped.origin.source.label} is skipped: {used.origin.source.label} has its id"
    if runtimes_pick is not used.origin.source:
        message += f"; but the runtime takes {runtimes_pick.label}, as its absolute path sorts last"
    return warning("duplicate-id", skipped.origin.child("name"), message, "rename one of them to keep both")


def resolve_agents(found: FoundAgents, config: Config, reading: Reading) -> tuple[dict[str, Agent], list[Diagnostic]]:
    """Return the agents by name, and a diagnostic for each declaration that yields none."""
    agents: dict[str, Agent] = {}
    passed_over = list(found.diagnostics)
    names, root_settings = ToolNames(config.tools, reading), _settings(config, None, reading)
    taken = {name: name for name in config.envelopes}
    by_path = sorted((declared for declared, _ in found.agents), key=lambda declared: declared.origin.source.path)
    last_by_path = {declared.stem: declared.origin.source for declared in by_path}
    for declared, remarks in found.agents:
        if first := agents.get(declared.stem):
            passed_over.append(_duplicate(declared, first.declared, last_by_path[declared.stem]))
            continue
        section = config.agents.get(declared.section)
        settings = _settings(config, section, reading) if section else root_settings
        try:
            agent = agents[declared.stem] = _resolve(declared, list(remarks), settings, config, names)
        except Invalid as invalid:
            passed_over += refusal(invalid.diagnostics, declared.imported)
        else:
            agent.remarks.extend(_name_clash(declared, taken))
    return dict(sorted(agents.items())), passed_over


def sections_for_no_agent(config: Config, found: FoundAgents) -> Iterator[Diagnostic]:
    """Report each `[agents.x]` section that applies to no agent."""
    sections = {declared.section for declared, _ in found.agents}
    trees = {declared.id: declared for declared, _ in found.agents if declared.is_tree}
    for name, section in config.agents.items():
        if name not in sections and name in trees:
            message = f"this section has no effect: {quote(name)} is a tree, whose settings are looked up by folder"
            help = f"name this section after the tree's folder: [agents.{toml_key(trees[name].section)}]"
            yield warning("tree-section", section.origin, message, help, at_key=True)
        elif name not in sections:
            scoped = [each for each in (f"claude-code-{name}", f"antigravity-{name}") if each in sections]
            guess = scoped[0] if scoped else nearest(name, sections)
            message = f"there is no agent {quote(name)}, so this section has no effect"
            help = f"{asking_if(guess)}name the section after an agent's id, as `contenox-render list` shows it"
            remark = note("no-effect", section.origin, message, help, at_key=True)
            yield evolve(remark, fixes=respelt(section.origin, guess, at_key=True))


def missing_defaults(config: Config) -> Iterator[Diagnostic]:
    """Report the settings that agents need, and that a `--defaults` file lacks."""
    for key in _NEEDED_CHAIN_KEYS:
        if config.chain is None or getattr(config.chain, key) is None:
            yield error("missing-key", None, f"agents need chain.{key}, and no file sets it", "set it in the defaults")
    for posture in POSTURES:
        if posture not in config.envelopes and not (config.policy and posture in config.policy.postures):
            help = f"add [envelopes.{posture}] or [policy.postures.{posture}] to the defaults"
            yield error("missing-key", None, f"agents need the posture {posture}, and no file defines it", help)
