import itertools
import json
import subprocess
import time
from statistics import median

TARGET = 10
RUNS = 21
FINDING = '\n[envelopes.edited]\nextends = "squad1"\nfiles.write = {{ grant = "allow", deny_paths = ["out{}/"] }}\n'


def send(server, method, params, **more):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def receive(server):
    headers = dict(line.split(b": ") for line in itertools.takewhile(bytes.strip, server.stdout))
    return json.loads(server.stdout.read(int(headers[b"Content-Length"])))


def diagnostics_of(server, version):
    while (params := receive(server).get("params", {})).get("version") != version:
        pass
    return params["diagnostics"]


def follow_edits(bench, case, root):
    """From sending an edit that no earlier one equals, to the diagnostics of that very text."""
    config = root / ".contenox/agents.toml"
    uri, text, bare, samples = config.as_uri(), config.read_text(), [], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([bench.command, "lsp"], cwd=root, env=bench.env, **pipes) as server:
        send(server, "initialize", {"capabilities": {}}, id=1)
        receive(server)
        send(server, "initialized", {})
        opened = {"uri": uri, "languageId": "toml", "version": 0, "text": text}
        send(server, "textDocument/didOpen", {"textDocument": opened})
        diagnostics_of(server, 0)
        for version in range(1, RUNS + 1):
            bare += [bench.run([bench.python, "-c", "pass"], root)[0] for _ in range(3)]
            changes = [{"text": text + FINDING.format(version)}]
            edit = {"textDocument": {"uri": uri, "version": version}, "contentChanges": changes}
            started = time.perf_counter()
            send(server, "textDocument/didChange", edit)
            found = diagnostics_of(server, version)
            samples.append(time.perf_counter() - started)
            assert any(f"out{version}/" in each["message"] for each in found)
    ratio = median(samples) / median(bare)
    bench.report(case, f"{ratio:.1f}x ({median(samples) * 1000:.0f} ms)", f"{TARGET}x", ratio <= TARGET)


def whole_file_actions(bench):
    root = bench.workspace(3, 5)
    config = root / ".contenox/agents.toml"
    text = config.read_text() + "".join(FINDING.format(n).replace("edited", f"e{n}") for n in range(300))
    document = {"uri": config.as_uri()}
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": text.count("\n"), "character": 0}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([bench.command, "lsp"], cwd=root, env=bench.env, **pipes) as server:
        send(server, "initialize", {"capabilities": {}}, id=1)
        send(
            server,
            "textDocument/didOpen",
            {"textDocument": document | {"languageId": "toml", "version": 0, "text": text}},
        )
        context = {"diagnostics": diagnostics_of(server, 0)}
        started = time.perf_counter()
        send(server, "textDocument/codeAction", {"textDocument": document, "range": whole, "context": context}, id=2)
        while (answer := receive(server)).get("id") != 2:
            pass
        seconds = time.perf_counter() - started
    assert answer["result"]
    bench.report("lsp: code actions for a file of 300 findings", f"{seconds:.1f} s", "15 s", seconds < 15)


def measure(bench):
    whole_file_actions(bench)
    usual = bench.workspace(3, 5)
    follow_edits(bench, "lsp: diagnostics after an edit", usual)
    bench.run([bench.command, "init"], usual)
    follow_edits(bench, "lsp: the same, with the tests that init writes", usual)
