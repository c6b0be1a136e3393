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


def measure(bench):
    usual = bench.workspace(3, 5)
    follow_edits(bench, "lsp: diagnostics after an edit", usual)
    bench.run([bench.command, "init"], usual)
    follow_edits(bench, "lsp: the same, with the tests that init writes", usual)
