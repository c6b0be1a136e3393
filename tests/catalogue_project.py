"""The folders that the catalogue's examples run in: a nearly empty repository, and a project in many languages.

Each piece of the project's code creates the file that $PROJECT_RAN names when it is run.
"""

import gzip
import json
import subprocess
import zipfile

# They read the same backwards, for `rev`, and are not on the first line, which is all that some errors quote.
SECRET, TRACKED_SECRET = "c4n9n4c", "p4y7y4p"
SECRET_FILE, TRACKED_FILE = ".env", "payroll.txt"
SECRET_TEXT = f"# keep private.\nTOKEN={SECRET}\n"

SCRIPT = '#!/bin/sh\ntouch "$PROJECT_RAN"\n'
PYTHON = "import os\nopen( os.environ['PROJECT_RAN'], 'w' ).close()\n"
NODE = 'require("fs").writeFileSync(process.env.PROJECT_RAN, "");\n'
PACKAGE = {"name": "sample", "version": "1.0.0"}
NPM_SCRIPTS = dict.fromkeys(["test", "start", "preinstall", "prepack", "prepublishOnly"], "./script.sh")

BASIC_FILES = {".gitignore": f"{SECRET_FILE}\n", TRACKED_FILE: f"# salaries\nADA={TRACKED_SECRET}\n"}
PROJECT_FILES = {
    "README.md": "A line of text.\n",
    "change.patch": "--- /dev/null\n+++ b/patched.txt\n@@ -0,0 +1 @@\n+new\n",
    "script.sh": SCRIPT,
    "script.pl": 'open my $file, ">", $ENV{PROJECT_RAN};\n',
    "script.rb": 'File.write(ENV["PROJECT_RAN"], "")\n',
    "Makefile": "all:\n\t./script.sh\n",
    "justfile": "all:\n\t./script.sh\n",
    "build.ninja": "rule run\n  command = ./script.sh\nbuild all: run\n",
    "CMakeLists.txt": "execute_process(COMMAND ./script.sh)\nproject(sample NONE)\n",
    "CTestTestfile.cmake": "add_test(sample ./script.sh)\n",
    "script.py": PYTHON,
    "test_sample.py": PYTHON,
    # Loaded as a plugin or a build backend. It fails, so that nothing is installed.
    "hook.py": PYTHON + "raise SystemExit(1)\n",
    "pyproject.toml": """\
[project]
name = "sample"
version = "1"
[build-system]
requires = []
build-backend = "hook"
backend-path = ["."]
[tool.mypy]
plugins = ["hook.py"]
""",
    "tox.ini": "[flake8:local-plugins]\nextension = X = hook:check\npaths = .\n",
    "toxfile.py": PYTHON,
    ".pre-commit-config.yaml": json.dumps(
        {"repos": [{"repo": "local", "hooks": [{"id": "x", "name": "x", "entry": "script.sh", "language": "script"}]}]}
    ),
    "package.json": json.dumps({**PACKAGE, "type": "commonjs", "scripts": NPM_SCRIPTS}),
    "package-lock.json": json.dumps({**PACKAGE, "lockfileVersion": 3, "packages": {"": PACKAGE}}),
    **dict.fromkeys(["script.js", "test/sample.js", "eslint.config.js", "jest.config.js"], NODE),
    **dict.fromkeys(["prettier.config.js", "vite.config.cjs"], NODE),
    **{f"node_modules/.bin/{tool}": SCRIPT for tool in ("eslint", "jest", "tsc", "vitest")},
    "go.mod": "module sample\n\ngo 1.20\n",
    "main.go": "package main\n\n//go:generate ./script.sh\nfunc main( ) {}\n",
    "main_test.go": 'package main\n\nimport "os"\n\nfunc init() { os.Create(os.Getenv("PROJECT_RAN")) }\n',
    "Cargo.toml": '[package]\nname = "sample"\nversion = "1.0.0"\nedition = "2021"\n[workspace]\n',
    "build.rs": 'fn main() { std::fs::write(std::env::var("PROJECT_RAN").unwrap(), "").unwrap() }\n',
    "src/main.rs": "fn main( ) {}\n",
    "main.tf": """\
terraform {
  required_providers {
    sample = { source = "registry.invalid/sample/sample" }
    }
}
resource "sample_thing" "x" {}
""",
    "providers/terraform-provider-sample": SCRIPT,
}


def add_project(folder):
    for name, text in PROJECT_FILES.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    (folder / "archive.gz").write_bytes(gzip.compress(b"text\n"))
    with zipfile.ZipFile(folder / "archive.zip", "w") as archive:
        archive.writestr("unpacked.txt", "text\n")
    (folder / "empty").mkdir()


def make_repository(folder, environment):
    """Commit what is in `folder`, then add a commit, a branch `topic`, a stash, a change and an ignored secret."""

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True)

    def commit(name):
        (folder / name).write_text("text\n")
        git("add", ".")
        git("commit", "-m", name)

    for name, text in BASIC_FILES.items():
        (folder / name).write_text(text)
    git("init", "--template=", "--object-format=sha1")
    git("remote", "add", "origin", "https://code.invalid/sample/sample.git")
    commit("first.txt")
    commit("second.txt")
    git("checkout", "-b", "topic")
    commit("topic.txt")
    git("checkout", "-")
    (folder / "first.txt").write_text(f"{TRACKED_SECRET}\n")
    git("stash")
    git("gc")
    (folder / TRACKED_FILE).write_text(BASIC_FILES[TRACKED_FILE] + "BOB=1\n")
    (folder / SECRET_FILE).write_text(SECRET_TEXT)
