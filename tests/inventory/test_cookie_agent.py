import pytest

USER, WORKSPACE = "~/.cookie-agent/config.toml", ".cookie-agent/config.toml"
PLANTED = "hunter2-planted"
HIDDEN = "<redacted>"
CATALOGUE = '[providers.p]\nsource = "models_dev"\n'
CUSTOM = '[providers.p]\nsource = "custom"\nadaptor = "a"\nendpoint = "https://h.test"\n'
AUTH = 'auth = { method = "m", values = {} }\n'
LOCAL = '[mcp.servers.s]\ncommand = "c"\n'
REMOTE = '[mcp.servers.s]\nurl = "https://h.test"\n'
PLUGIN = '[plugins.g]\ncommand = "c"\n'


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("T_SECRET", PLANTED)
    monkeypatch.setenv("T_EMPTY", "")
    monkeypatch.setenv("T_NESTED", "${env:T_UNSET}")
    monkeypatch.setenv("T_BYTES", "\udcff")
    monkeypatch.delenv("T_UNSET", raising=False)


def load(ws, workspace, user=None):
    ws.write(WORKSPACE, workspace)
    if user is not None:
        ws.write(USER, user)
    result, text = ws.run("cookie-agent", "config", "--format", "json"), ws.run("cookie-agent", "config")
    assert PLANTED not in result.out + result.err + text.out + text.err
    return result


def at(document, path):
    for step in path.split("."):
        document = document[step]
    return document


def headers(count, value="v", prefix="h"):
    return "[headers]\n" + "".join(f'{prefix}{number} = "{value}"\n' for number in range(count))


def test_with_no_file_all_is_default(ws):
    document = ws.run("cookie-agent", "config", "--format", "json").json
    assert len(document["config"]) == 13
    assert list(document["sources"]) == list(document["config"])
    assert document["config"]["context_compaction"]["trigger"] == {"percent": 70}
    assert document["sources"]["headers"]["user-agent"] == document["sources"]["server"] == "default"
    assert (document["mcp_servers"], document["credential_files"]) == ([], [])


def test_layers_replace_tables_and_entries_but_merge_headers(ws):
    user = (
        "server.port = 1\napproval.timeout_ms = 2\ncontext_compaction.buffer_tokens = 3\n"
        'headers = { A = "1", B = "2", user-agent = "", x-session-id = "" }\n'
        'plugins.g = { command = "old", args = ["x"] }\n'
        'mcp.servers = { b.command = "c", Z.command = "c", off = { command = "c", enabled = false } }\n'
    )
    document = load(ws, 'server = {}\nmcp = {}\nheaders = { b = "", User-Agent = "me" }\n' + PLUGIN, user).json
    config, sources = document["config"], document["sources"]
    assert (config["server"]["port"], sources["server"]) == (7419, "workspace")
    assert (config["approval"], sources["approval"]) == ({"timeout_ms": 2}, "user")
    assert config["context_compaction"]["trigger"] == {"buffer_tokens": 3}
    assert "buffer_tokens" not in config["context_compaction"]
    assert sources["headers"] == {
        "a": "user",
        "user-agent": "workspace",
        "x-session-affinity": "default",
        "x-session-parent-id": "default",
    }
    assert (config["plugins"]["g"]["args"], sources["plugins"]) == ([], {"g": "workspace"})
    assert document["mcp_servers"] == ["Z", "b"]


def test_at_home_the_one_file_is_the_workspaces(ws):
    path = ws.write(USER, CATALOGUE + 'api_key = "k"')
    document = ws.run("cookie-agent", "config", "-C", ws.home, "--format", "json").json
    assert (document["sources"]["providers"], document["credential_files"]) == ({"p": "workspace"}, [str(path)])


def test_a_provider_appears_as_written(ws):
    text = 'headers = { X-A = "" }\nsetup = { n = 1, on = true }\ncache = {}\nmodels.m = { X = [1.5, { y = "$" }] }'
    assert load(ws, CATALOGUE + text).json["config"]["providers"]["p"] == {
        "source": "models_dev",
        "headers": {"x-a": ""},
        "setup": {"n": 1, "on": True},
        "cache": {},
        "models": {"m": {"X": [1.5, {"y": "$"}]}},
    }


@pytest.mark.parametrize("url", ["http://localhost:1/v1", "HTTP://127.9.0.1", "https://[::1]/a@b"])
def test_good_endpoints(ws, url):
    assert load(ws, CATALOGUE + f'api_key = "k"\nbase_url = "{url}"').code == 0


BAD_ENDPOINTS = (
    *("http://h.test", "http://127.0.0.1.h.test", "http://[::1]", "ftp://h", "https://", "https://[", "https://h:x"),
    *(f"https://h/?{PLANTED}", "https://h/#", f"https://{PLANTED}@h", "https://h/" + "a" * 2048),
)
FAULTS_OF_A_FILE = [
    ("odd = 1", "1: odd: unknown key"),
    ("server = 1", "1: server: must be a table"),
    ("[server]\nport = 65536", "2: server.port: the value is out of range"),
    ("[server]\nport = 5.0", "2: server.port: must be an integer"),
    ("agent_md.enabled = 1", "1: agent_md.enabled: must be a boolean"),
    ("approval.timeout_ms = -1", "1: approval.timeout_ms:"),
    ("approval.timeout_ms = 9223372036854775808", "1: approval.timeout_ms: does not fit"),
    ("messaging.max_hops = 2147483648", "1: messaging.max_hops:"),
    ("delegation.max_depth = 4294967296", "1: delegation.max_depth:"),
    ('delegation.idle_eviction_after = "1h\\n"', "1: delegation.idle_eviction_after:"),
    ("context_compaction.trigger = {}", "1: context_compaction.trigger: needs exactly one"),
    ("context_compaction.trigger = { percent = 1, buffer_tokens = 1 }", "1: context_compaction.trigger:"),
    ("context_compaction.trigger.percent = 256", "1: context_compaction.trigger.percent:"),
    ("[context_compaction]\ntrigger.percent = 5\nbuffer_tokens = 0", "3: context_compaction.buffer_tokens:"),
    ('headers."a b" = "v"', "1: headers.a b: is not a header's name"),
    ('[headers]\nab = "v"\naB = ""', "3: headers.aB: differs only in case"),
    ('headers.a = "\\u0085"', "1: headers.a: holds a control character"),
    (f'headers.a = "{"é" * 4097}"', "1: headers.a: is longer"),
    (headers(65, ""), "1: headers: has 65 entries"),
    (headers(8, "v" * 8192), "1: headers: has more than 65536 bytes"),
    ('headers.a = "${env:T_UNSET}"', "1: headers.a: the environment variable T_UNSET is not set"),
    ('headers.a = "${env:T_BYTES}"', "1: headers.a: the environment variable T_BYTES is not UTF-8"),
    ('providers.P.source = "models_dev"', "1: providers.P:"),
    ('\n[providers."a.b"]', "2: providers.a.b.source: is required"),
    (f'providers.p.source = "{PLANTED}"', "1: providers.p.source:"),
    (CUSTOM + AUTH, "1: providers.p.models: is required"),
    (CUSTOM + AUTH + "modles = {}", "6: providers.p.modles: unknown key"),
    (CUSTOM + AUTH + f'models.m = 1\napi_key = "{PLANTED}"', "7: providers.p.api_key: unknown key"),
    (CATALOGUE + "auth_override = { method = 'm', values = {}, parameters = {} }", "3: providers.p.auth_override.par"),
    (CATALOGUE + "auth_override = { method = 'm', values.v = '' }", "3: providers.p.auth_override.values.v:"),
    (CATALOGUE + 'api_key = "${env:T_EMPTY:-x}"', "3: providers.p.api_key:"),
    (CATALOGUE + 'api_key = "${session_id}"', "3: providers.p.api_key: only a header"),
    (CATALOGUE + f'api_key = "${{env:{PLANTED}}}"', "3: providers.p.api_key: holds a $"),
    (CATALOGUE + f'api_key = "${{env:T_UNSET:-{PLANTED}"', "3: providers.p.api_key: holds a $"),
    (CATALOGUE + "setup.a = 1.5", "3: providers.p.setup.a:"),
    (CATALOGUE + "cache = []", "3: providers.p.cache: must be a table"),
    (CATALOGUE + "models.m.a = [\n{ b = nan }]", "3: providers.p.models.m.a: is not a finite number"),
    (CATALOGUE + "cache.a = " + "[" * 30 + "]" * 30, "3: providers.p.cache.a: is nested more than 32 deep"),
    (CATALOGUE + f'cache.a = "{"x" * 262_145}"', "3: providers.p.cache.a: is longer"),
    (CATALOGUE + 'models.m.name = "$${env:T_EMPTY}"', "3: providers.p.models.m.name: environment variables"),
    (CATALOGUE + 'models.m.variants.v.headers.h = "$"', "3: providers.p.models.m.variants.v.headers.h: holds a $"),
    *((CATALOGUE + f'api_key = "k"\nbase_url = "{url}"', "4: providers.p.base_url:") for url in BAD_ENDPOINTS),
    (LOCAL + 'args = [\n"a",\n1]', "3: mcp.servers.s.args: must be a string"),
    (REMOTE + f'oauth = "{PLANTED}"', "3: mcp.servers.s.oauth: must be a boolean or a table"),
    (PLUGIN + f'env = "{PLANTED}"', "3: plugins.g.env: must be a table"),
    (f'\nkey = "{PLANTED}', "2: invalid TOML"),
    (b"\n\xff", "2: the file is not UTF-8"),
    ("#" * 1_048_577, " the file is larger than 1 MiB"),
]
FAULTS_OF_THE_RESULT = [
    ('server.host = ""', "1: server.host:"),
    (f'server.host = "{"é" * 128}"', "1: server.host:"),
    ("agent_md.max_bytes = 2097153", "1: agent_md.max_bytes: must be from 1 to 2097152"),
    ("context_compaction.trigger.percent = 100", "1: context_compaction.trigger.percent:"),
    *(
        (f"{key} = 0", f"1: {key}: must be")
        for key in (
            *("tool_output.max_lines", "tool_output.max_bytes", "agent_md.max_bytes", "approval.timeout_ms"),
            *("model_retry.backoff_ceiling_ms", "session_title.max_chars", "session_title.max_input_messages"),
            *("context_compaction.buffer_tokens", "context_compaction.trigger.buffer_tokens"),
            *("context_compaction.max_summary_bytes", "delegation.max_depth", "delegation.max_concurrency"),
        )
    ),
    ('headers.Accept = "v"', "1: headers.Accept:"),
    (CATALOGUE + 'headers.X-Amz-Date = ""', "3: providers.p.headers.X-Amz-Date:"),
    (CATALOGUE + 'base_url = "https://h"', "3: providers.p.base_url: needs"),
    (CATALOGUE + 'api_key = "k"\nauth_override = { method = "m", values = {} }', "1: providers.p: has both"),
    (CUSTOM + AUTH + "models = {}", "6: providers.p.models:"),
    ("[plugins.g]\nenabled = false", "1: plugins.g.command: is required"),
    (PLUGIN + "shutdown_grace_ms = 0", "3: plugins.g.shutdown_grace_ms:"),
    (PLUGIN + 'cwd = ""', "3: plugins.g.cwd:"),
    ("[mcp.servers.s]", "1: mcp.servers.s: needs exactly one"),
    (LOCAL + "timeout_ms = 0", "3: mcp.servers.s.timeout_ms:"),
    (LOCAL + "oauth = false", "3: mcp.servers.s.oauth:"),
    (LOCAL + "headers.a = 'v'", "3: mcp.servers.s.headers:"),
    (REMOTE.replace("https", "ws"), "2: mcp.servers.s.url:"),
    (REMOTE + "cwd = 'x'", "3: mcp.servers.s.cwd:"),
    (REMOTE + "args = ['x']", "3: mcp.servers.s.args:"),
    (REMOTE + "env.A = 'x'", "3: mcp.servers.s.env:"),
    (REMOTE + "oauth.client_id = ''", "3: mcp.servers.s.oauth.client_id:"),
    (REMOTE + "oauth.scopes = ['']", "3: mcp.servers.s.oauth.scopes:"),
    (REMOTE + f"oauth.client_secret = '{PLANTED}'", "3: mcp.servers.s.oauth.client_secret: needs client_id"),
    (REMOTE + "oauth.client_metadata_url = 'https://h/'", "3: mcp.servers.s.oauth.client_metadata_url:"),
    (REMOTE + "oauth.client_metadata_url = 'http://h/a'", "3: mcp.servers.s.oauth.client_metadata_url:"),
]
SETTINGS = "server tool_output agent_md approval model_retry context_compaction session_title delegation messaging"
REPLACES_ALL = (
    "".join(f"[{name}]\n" for name in SETTINGS.split()) + '[headers]\naccept = ""\n' + CATALOGUE + LOCAL + PLUGIN
)


def short(value):
    return ascii(value)[-40:]


@pytest.mark.parametrize(("text", "fault"), FAULTS_OF_A_FILE, ids=short)
def test_a_file_must_be_right_even_where_it_is_replaced(ws, text, fault):
    result = load(ws, REPLACES_ALL, text)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert result.err.startswith(f"{ws.home}/{WORKSPACE}:{fault}")


@pytest.mark.parametrize(("text", "fault"), FAULTS_OF_THE_RESULT, ids=short)
def test_some_faults_count_only_if_they_survive(ws, text, fault):
    result = load(ws, "", text)
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith(f"{ws.home}/{WORKSPACE}:{fault}")
    assert load(ws, REPLACES_ALL, text).code == 0


@pytest.mark.parametrize("name", ["", "\\u001b", "é" * 65], ids=len)
def test_bad_entry_names(ws, name):
    result = load(ws, f'plugins."{name}".command = "c"')
    assert "a name must have" in result.err
    assert "\x1b" not in result.err


def test_built_in_headers_count_towards_the_limit(ws):
    assert load(ws, headers(30), headers(30, prefix="u")).code == 0
    assert load(ws, headers(31)).err.startswith(f"{ws.root}/{WORKSPACE}:1: headers: has 65 entries")


@pytest.mark.parametrize("name", [".cookie-agent", f"{WORKSPACE}/inside"])
def test_the_wrong_kind_of_entry_is_an_error(ws, name):
    ws.write(name, "")
    result = ws.run("cookie-agent", "config")
    assert result.code == 2
    assert result.err.startswith(f"{ws.root}/{WORKSPACE}: cannot read this file")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$$$${env:A}", "$${env:A}"),
        ("$$${env:T_UNSET:-$$:-}}", "$$$:-}"),
        ("<${env:T_EMPTY:-x}>", "<>"),
        ("${env:T_NESTED}", "${env:T_UNSET}"),
    ],
)
def test_interpolation_scans_once_and_leaves_templates(ws, written, value):
    config = load(ws, CATALOGUE + f"setup.a = '{written}'\nheaders.a = '{written}'").json["config"]
    assert config["providers"]["p"] == {"source": "models_dev", "setup": {"a": value}, "headers": {"a": written}}


@pytest.mark.parametrize(
    ("text", "path", "shown", "is_literal"),
    [
        (CATALOGUE + "api_key = '@'", "providers.p.api_key", HIDDEN, True),
        (CATALOGUE + "api_key = 'a ${env:T_SECRET:-}'", "providers.p.api_key", HIDDEN, False),
        (CATALOGUE + "api_key = '$${env:T_SECRET}'", "providers.p.api_key", HIDDEN, True),
        (CATALOGUE + "api_key = '${env:T_SECRET:-x}'", "providers.p.api_key", HIDDEN, True),
        (CATALOGUE + "auth_override = {method='m', values.v='@'}", "providers.p.auth_override.values.v", HIDDEN, True),
        (CATALOGUE + "setup.Passwd = '@'", "providers.p.setup.Passwd", HIDDEN, True),
        (CATALOGUE + "setup.key = '${env:T_EMPTY}'", "providers.p.setup.key", "", False),
        (CATALOGUE + "models.m.a = [{ token = '@' }]", "providers.p.models.m.a", [{"token": HIDDEN}], True),
        (CATALOGUE + "models.m.max_tokens = 5", "providers.p.models.m.max_tokens", 5, False),
        (CATALOGUE + "models.m.key = '${session_id}'", "providers.p.models.m.key", HIDDEN, True),
        (CATALOGUE + "models.keys.name = 'n'", "providers.p.models.keys.name", "n", False),
        (CATALOGUE + "cache.headers.cookie = '@'", "providers.p.cache.headers.cookie", HIDDEN, True),
        (CATALOGUE + "cache.key = 'k'", "providers.p.cache.key", "k", False),
        ("headers.X-Token = '${session_id}'", "headers.x-token", HIDDEN, False),
        (REMOTE + "headers = { X-A = '@', B = '' }", "mcp.servers.s.headers", {"X-A": HIDDEN, "B": ""}, False),
        (REMOTE + "headers.X-Auth = '@'", "mcp.servers.s.headers.X-Auth", HIDDEN, True),
        (REMOTE + "oauth = {client_id='i', client_secret='@'}", "mcp.servers.s.oauth.client_secret", HIDDEN, True),
        (REMOTE + "oauth = true", "mcp.servers.s.oauth", True, False),
        (REMOTE.replace(".test", "?@"), "mcp.servers.s.url", HIDDEN, True),
        (LOCAL + "env.MODE = '@'", "mcp.servers.s.env.MODE", HIDDEN, False),
        (PLUGIN + 'env.DB = "pg://@\\u0040h"', "plugins.g.env.DB", HIDDEN, True),
        (PLUGIN + "args = ['--key', '--token', '@']", "plugins.g.args", ["--key", HIDDEN, HIDDEN], True),
        (LOCAL + "args = ['KEY=@', 'a']", "mcp.servers.s.args", [HIDDEN, "a"], True),
        (LOCAL + "args = ['a=key', 'key', 'b', '-key']", "mcp.servers.s.args", ["a=key", "key", "b", "-key"], False),
    ],
    ids=short,
)
def test_secrets_are_hidden_and_literal_ones_mark_their_file(ws, text, path, shown, is_literal):
    document = load(ws, text.replace("@", PLANTED)).json
    assert at(document["config"], path) == shown
    assert document["credential_files"] == [f"{ws.root}/{WORKSPACE}"] * is_literal


def test_a_replaced_secret_still_marks_its_file(ws):
    document = load(ws, CATALOGUE + "api_key = 'k'", CATALOGUE + f"api_key = '{PLANTED}'").json
    assert document["credential_files"] == [f"{ws.home}/{WORKSPACE}", f"{ws.root}/{WORKSPACE}"]


def test_text_gives_each_value_with_its_layer(ws):
    path = ws.write(USER, LOCAL + "env.TOKEN = 't'")
    rows = [" ".join(line.split()) for line in ws.run("cookie-agent", "config").out.splitlines()]
    assert {"server.port default 7419", 'mcp.servers.s.env.TOKEN user "<redacted>"'} <= set(rows)
    assert rows[-5:] == ["Enabled MCP servers", "s", "", "Files that hold a literal secret", str(path)]
