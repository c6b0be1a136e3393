"""The tables of one `config.toml`: their keys, types and defaults. `None` stands for "not written"."""

from typing import Annotated, Any, NewType

from attrs import field, frozen

from contenox_render.model.origin import Stated
from contenox_render.model.table import Between, Matching, Table

U8 = Annotated[int, Between(0, 2**8 - 1)]
U16 = Annotated[int, Between(0, 2**16 - 1)]
U32 = Annotated[int, Between(0, 2**32 - 1)]
I32 = Annotated[int, Between(-(2**31), 2**31 - 1)]
Uint = Annotated[int, Between(0)]
Duration = Annotated[str, Matching(r"[0-9]+(?:ms|s|m|h|d)", "a duration", "write digits, then ms, s, m, h or d")]
Credential = Annotated[str, Matching(r"[\s\S]+", "a credential, as it is empty", "check the variables that it names")]
ProviderId = Annotated[
    str,
    Matching(
        r"[a-z0-9][a-z0-9._-]{0,127}",
        "a provider ID",
        "use up to 128 of a-z, 0-9, ., _ and -, starting with a letter or digit",
    ),
]

Endpoint = NewType("Endpoint", str)
Headers = NewType("Headers", dict[str, Stated[str]])
"""By lower-case name."""
Unchecked = NewType("Unchecked", dict[str, Any])
SetupValue = NewType("SetupValue", object)
"""A string, an integer or a boolean."""
OAuthSetting = NewType("OAuthSetting", object)
"""A boolean or an `OAuth`."""


@frozen(eq=False, repr=False, kw_only=True)
class Server(Table):
    host: str = "127.0.0.1"
    port: U16 = 7419


@frozen(eq=False, repr=False, kw_only=True)
class ToolOutput(Table):
    max_lines: Uint = 2000
    max_bytes: Uint = 51200


@frozen(eq=False, repr=False, kw_only=True)
class AgentMd(Table):
    enabled: bool = True
    max_bytes: Uint = 32768


@frozen(eq=False, repr=False, kw_only=True)
class Approval(Table):
    timeout_ms: Uint = 30000


@frozen(eq=False, repr=False, kw_only=True)
class ModelRetry(Table):
    standard_retries: int = 3
    overload_retries: int = 5
    backoff_ceiling_ms: Uint = 60000


@frozen(eq=False, repr=False, kw_only=True)
class Trigger(Table):
    percent: U8 | None = None
    buffer_tokens: Uint | None = None


@frozen(eq=False, repr=False, kw_only=True)
class ContextCompaction(Table):
    auto: bool = True
    trigger: Trigger | None = None
    buffer_tokens: Uint | None = None
    """The older spelling of `trigger.buffer_tokens`."""
    max_summary_bytes: Uint = 262144
    keep_recent_tokens: Uint = 16384

    @property
    def effective_trigger(self) -> Trigger:
        if self.buffer_tokens is not None:
            return Trigger(origin=self.origin, buffer_tokens=self.buffer_tokens)
        return self.trigger or Trigger(origin=self.origin, percent=70)


@frozen(eq=False, repr=False, kw_only=True)
class SessionTitle(Table):
    max_chars: Uint = 80
    max_input_messages: Uint = 4
    generate_on_first_turn: bool = True
    fallback_to_input_excerpt: bool = True


@frozen(eq=False, repr=False, kw_only=True)
class Delegation(Table):
    max_depth: U32 = 3
    max_concurrency: U32 = 4
    max_resident_subagents: Uint = 20
    idle_eviction_after: Duration = "1h"


@frozen(eq=False, repr=False, kw_only=True)
class Messaging(Table):
    enabled: bool = True
    max_hops: I32 = 0
    max_body_bytes: Uint = 32768
    max_pending_per_session: Uint = 32
    max_inflight_per_pair: U32 = 4


@frozen(eq=False, repr=False, kw_only=True)
class AuthOverride(Table):
    method: str
    values: dict[str, Credential]


@frozen(eq=False, repr=False, kw_only=True)
class Auth(AuthOverride):
    parameters: dict[str, str] | None = None


@frozen(eq=False, repr=False, kw_only=True)
class Provider(Table):
    source: str
    setup: dict[str, SetupValue] | None = None
    headers: Headers | None = None
    cache: Unchecked | None = None


@frozen(eq=False, repr=False, kw_only=True)
class CatalogueProvider(Provider):
    base_url: Endpoint | None = None
    api_key: Credential | None = None
    auth_override: AuthOverride | None = None
    models: Unchecked | None = None


@frozen(eq=False, repr=False, kw_only=True)
class CustomProvider(Provider):
    endpoint: Endpoint
    adaptor: str
    auth: Auth
    models: Unchecked


AnyProvider = NewType("AnyProvider", Provider)
"""Of the class that its `source` selects."""


@frozen(eq=False, repr=False, kw_only=True)
class Program(Table):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(factory=dict)
    cwd: str | None = None
    enabled: bool = True


@frozen(eq=False, repr=False, kw_only=True)
class Plugin(Program):
    producer_messaging: bool = False
    interception_timeout_ms: Uint = 2000
    startup_timeout_ms: Uint = 10000
    shutdown_grace_ms: Uint = 3000
    tool_timeout_ms: Uint = 30000


@frozen(eq=False, repr=False, kw_only=True)
class OAuth(Table):
    client_id: str | None = None
    client_secret: str | None = None
    client_metadata_url: str | None = None
    scopes: tuple[str, ...] = ()


@frozen(eq=False, repr=False, kw_only=True)
class McpServer(Program):
    url: str | None = None
    headers: dict[str, str] = field(factory=dict)
    lazy: bool = False
    timeout_ms: Uint = 30000
    oauth: OAuthSetting | None = None


@frozen(eq=False, repr=False, kw_only=True)
class Mcp(Table):
    servers: dict[str, McpServer] = field(factory=dict)


@frozen(eq=False, repr=False, kw_only=True)
class ConfigFile(Table):
    server: Server | None = None
    tool_output: ToolOutput | None = None
    agent_md: AgentMd | None = None
    approval: Approval | None = None
    model_retry: ModelRetry | None = None
    context_compaction: ContextCompaction | None = None
    session_title: SessionTitle | None = None
    delegation: Delegation | None = None
    messaging: Messaging | None = None
    headers: Headers | None = None
    providers: dict[ProviderId, AnyProvider] = field(factory=dict)
    mcp: Mcp | None = None
    plugins: dict[str, Plugin] = field(factory=dict)


SETTINGS = (
    "server",
    "tool_output",
    "agent_md",
    "approval",
    "model_retry",
    "context_compaction",
    "session_title",
    "delegation",
    "messaging",
)
"""The tables that a stronger layer replaces whole."""
