"""An agent as its Markdown declares it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from attrs import frozen

from contenox_render.model.origin import Origin, Stated

Dialect = Literal["claude-code", "antigravity"]
Words = Stated[tuple[str, ...]]


@frozen(eq=False, repr=False, kw_only=True)
class Declaration:
    """The frontmatter and the prompt of one agent's Markdown file."""

    origin: Origin
    name: str
    description: str
    body: str
    posture: Stated[str]
    tools: Words | None = None
    disallowed_tools: Words | None = None
    model: Stated[str] | None = None
    effort: Stated[str] | None = None
    max_turns: Stated[int] | None = None
    is_mission: bool = True
    granted_servers: tuple[str, ...] = ()
    brought: tuple[str, ...] = ()
    """The servers that it brings, by name, then the services."""
    default_branch: Stated[str] | None = None
    frontmatter: Mapping[str, Any]
    """Every field as written, carried or not. It may hold secrets."""
    carried: tuple[str, ...]
    """The fields that its format knows."""


class TreeNode(NamedTuple):
    """A leaf, or a router over its branches. A single-file agent is a leaf that is its own recovery."""

    declaration: Declaration
    label: str = ""
    branches: tuple["TreeNode", ...] = ()
    recovery: Declaration | None = None

    def leaves(self) -> Iterator["TreeNode"]:
        if not self.branches:
            yield self
        for branch in self.branches:
            yield from branch.leaves()

    def declarations(self, prefix: str = "") -> Iterator[tuple[str, Declaration]]:
        """Yield each declaration of the tree once, with its path in the tree."""
        yield prefix, self.declaration
        if self.recovery and self.recovery is not self.declaration:
            yield f"{prefix}recovery.md", self.recovery
        for branch in self.branches:
            yield from branch.declarations(f"{prefix}{branch.label}/")


class DeclaredAgent(NamedTuple):
    """An agent as it was found: one file, or a folder of them (a tree)."""

    id: str
    section: str
    """The name of its table under `[agents]`."""
    root: TreeNode
    imported: bool
    """It lies in another tool's folder, so a refusal is only a warning."""
    is_tree: bool = False
    failure: Declaration | None = None

    @property
    def stem(self) -> str:
        return self.id.removeprefix("chain-")

    @property
    def origin(self) -> Origin:
        return self.root.declaration.origin

    def declarations(self) -> dict[str, Declaration]:
        return dict(self.root.declarations()) | ({"failure.md": self.failure} if self.failure else {})


class Skill(NamedTuple):
    name: str
    description: str
    path: str
