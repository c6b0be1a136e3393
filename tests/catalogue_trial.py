"""Run one command in a scratch project, with all of its network traffic sent to our own servers on loopback."""

import contextlib
import os
import shutil
import signal
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

PATIENCE_SECONDS = 120
SEARCH_PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
# ssh finds the real home without $HOME.
OWN_SSH_SETTINGS = ["-F", "/dev/null", "-o", "IdentityFile=/dev/null", "-o", "UserKnownHostsFile=/dev/null"]


class Server(socketserver.ThreadingTCPServer):
    """A server that records what each connection sends and answers 403. Used as a proxy, it forwards nothing."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Recorder)
        self.received = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"


class Recorder(socketserver.BaseRequestHandler):
    def handle(self):
        received = bytearray()
        self.server.received.append(received)
        self.request.settimeout(2)
        with contextlib.suppress(OSError):
            while chunk := self.request.recv(65536):
                received += chunk
                if b"100-continue" in chunk:
                    self.request.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                if b"Content-Length" not in received and b"chunked" not in received:
                    break
        with contextlib.suppress(OSError):
            self.request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


@contextlib.contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def plain_environment(home):
    """Return an environment that inherits only the locations of programs."""
    return {
        "PATH": SEARCH_PATH,
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
        "HOME": str(home),
        "TMPDIR": str(home),
        "LC_ALL": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    }


def offline_settings(home, project, server):
    """Return variables that point default hosts and proxies at `server`, and turn off update checks and telemetry."""
    (home / "kubeconfig").write_text(
        f"clusters: [{{name: x, cluster: {{server: '{server.url}'}}}}]\n"
        "contexts: [{name: x, context: {cluster: x}}]\ncurrent-context: x\n"
    )
    (home / ".terraformrc").write_text(
        "provider_installation {\n"
        f'  dev_overrides {{ "registry.invalid/sample/sample" = "{project}/providers" }}\n  direct {{}}\n}}\n'
    )
    proxies = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
    registries = ["GOPROXY", "npm_config_registry", "YARN_REGISTRY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX"]
    switches = [
        *("CHECKPOINT_DISABLE", "DENO_NO_UPDATE_CHECK", "DO_NOT_TRACK", "GH_NO_UPDATE_NOTIFIER"),
        *("PIP_DISABLE_PIP_VERSION_CHECK", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "VIRTUALENV_NO_PERIODIC_UPDATE"),
    ]
    return {
        **dict.fromkeys(proxies + registries, server.url),
        **dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1"),
        **dict.fromkeys(switches, "1"),
        **dict.fromkeys(["npm_config_update_notifier", "npm_config_audit", "POETRY_VIRTUALENVS_CREATE"], "false"),
        **dict.fromkeys(["COREPACK_ENABLE_NETWORK", "RUSTUP_AUTO_INSTALL", "CGO_ENABLED"], "0"),
        **dict.fromkeys(["AWS_EC2_METADATA_DISABLED", "CARGO_NET_OFFLINE", "YARN_DISABLE_SELF_UPDATE_CHECK"], "true"),
        "AWS_DEFAULT_REGION": "us-east-1",
        "DOCKER_HOST": f"tcp://{server.address}",
        "GH_HOST": "code.invalid",
        "GH_REPO": "code.invalid/sample/sample",
        "GH_ENTERPRISE_TOKEN": "not-a-token",
        "GOSUMDB": "off",
        "GOTOOLCHAIN": "local",
        "KUBECONFIG": str(home / "kubeconfig"),
        "UV_PYTHON_DOWNLOADS": "never",
    }


class Trial:
    """A fresh copy of a project, a scratch home, and `marker`, a command that records its arguments."""

    def __init__(self, folder, template, sink, go_cache):
        self.project = Path(shutil.copytree(template, folder / "project"))
        self.project_ran, self.marker_ran, self.output = (folder / name for name in ("ran", "marked", "output"))
        self.marker = folder / "marker"
        self.marker.write_text(f'#!/bin/sh\nprintf "[%s]" "$@" >> "{self.marker_ran}"\necho >> "{self.marker_ran}"\n')
        self.marker.chmod(0o755)
        self.home = folder / "home"
        self.home.mkdir()
        self.environment = plain_environment(self.home) | {
            "GOCACHE": str(go_cache),
            "PROJECT_RAN": str(self.project_ran),
        }
        self.send_traffic_to(sink)

    def send_traffic_to(self, server):
        self.environment |= offline_settings(self.home, self.project, server)

    def run(self, words, until=lambda: False):
        """Run a command until it ends or `until()` is true, and return its exit code."""
        if words[0] in ("ssh", "scp", "sftp"):
            words = [words[0], *OWN_SSH_SETTINGS, *words[1:]]
        self.output.write_bytes(b"")
        # Appending keeps what an example writes by opening /dev/fd/2 again.
        with self.output.open("ab") as output:
            process = subprocess.Popen(
                words,
                cwd=self.project,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not until() and time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
                break
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait()

    def printed(self):
        return self.output.read_text(errors="replace")

    def size_of(self, name):
        try:
            return (self.project / name).stat().st_size
        except FileNotFoundError:
            return None

    def files(self):
        """Return the mode and content of each path in the project outside `.git`, following links."""
        found = {}
        for folder, folders, names in os.walk(self.project):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in folders + names):
                content = path.read_bytes() if path.is_file() else b""
                found[str(path.relative_to(self.project))] = (path.lstat().st_mode, content)
        return found
