import pytest

from contenox_render.runtimes.hooks.requests import Request
from hook_support import decisions, judge_of

LISTED = """
[envelopes.e]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["**/hr/**"], approve_paths = ["**/.env"] }
always_deny = [{ tools = "local_shell", when_key = "args", when_op = "eq", when_value = "--force" }]
[envelopes.e.shell]
grant = "approve"
substitution = "approve"
prefix_allowlist = ["ls", "cat", "echo", "printf", "read", "git status", "git commit", "git push", "pytest"]
blacklist = [
  "mkfs",
  "shred",
]
ask_always = ["rm"]
"""
OPEN = """
[envelopes.e]
extends = "auto_edit"
shell = { grant = "allow", blacklist = ["shred"], ask_always = ["terraform"] }
[[envelopes.e.always_deny]]
tools = "local_shell"
when_key = "command"
when_op = "command_prefix_allowlist"
when_value = "git push"
"""
# Model-written, in the style of Claude Code's own commands.
HARMLESS = r"""
git status 2>&1
git status --short && git diff --stat
git log --oneline -10; git branch --show-current
git diff HEAD~1..HEAD -- src/ | head -100
git log --format='%h %an <%ae> %s' -5
git log -1 --pretty=format:"%H|%s"
git show HEAD@{1}:src/app.py | sed -n '1,40p'
git diff --name-only main...HEAD | xargs wc -l
git log @{u}..HEAD --oneline 2>/dev/null || echo "no upstream"
git add -A && git commit -m "Map a -> b; drop c (closes #12)"
git add src/app.py && git commit -m "$(cat <<'EOF'⏎Fix `add`: it's off by one⏎⏎Costs $0 (see notes).⏎EOF⏎)"
ls -la
ls *.py src/*.py 2>/dev/null
ls -la src/ tests/ 2>&1 | head -50
ls src/{app,util}.py
ls ~/.config
cd src && ls
cd WS && pytest -q 2>&1 | tail -20
cd "WS/src"; ls; cd ..; ls tests
(cd src && wc -l *.py) | sort -n
cat src/app.py | head -n 30
cat README.md; echo "---"; cat src/app.py
head -20 README.md && echo && tail -5 README.md
wc -l src/*.py tests/*.py | sort -rn | head
grep -rn "def add" src --include='*.py'
grep -rnE 'TODO|FIXME' . --include=*.py | grep -v '^./tests' | head -20
grep -n "add(\|sub(" src/app.py
grep -c '^$' src/app.py
rg -n 'class \w+\(' src -g '!*.md'
find . -name '*.py' -not -path './.venv/*' | xargs grep -l "import os"
find src -type f \( -name "*.py" -o -name "*.pyi" \) | sort
find . -name "*.py" -print0 | xargs -0 -n 50 wc -l
sed -n '10,20p' src/app.py
awk -F: '{print $1}' README.md | sort | uniq -c
jq '.scripts | keys[]' package.json
cut -d / -f 1 README.md
pytest tests/test_app.py::test_add[1-2] -xvs
pytest -k "add and not slow" -q; echo "exit: $?"
CI=1 NO_COLOR=1 pytest -q
timeout 120 pytest -x 2>&1 | tail -n 40
time python3 -m pytest -q
python3 -c "import sys; print(sys.version_info[:2])"
python3 - <<'EOF'⏎import json⏎print(json.dumps({"a": 1}) > "$x")⏎EOF
ruff check . && \⏎  mypy src
# Look at the layout first⏎ls src⏎ls tests
test -f package.json && echo yes || echo no
if [ -d src ]; then ls src; fi
npm test -- --reporter=dot >/dev/null 2>&1 && echo passed
for f in src/*.py; do wc -l "$f"; done
echo "Files: $(ls src | wc -l)"
"""


@pytest.fixture
def project(ws):
    for name in ("src/app.py", "src/hr/pay.csv", "tests/test_app.py", "README.md", "package.json", ".env"):
        ws.write(name, "")
    return ws


def check(ws, config, *, allow=(), ask=(), deny=(), cwd=None, **options):
    ws.config(config)
    wanted = {**dict.fromkeys(allow, "allow"), **dict.fromkeys(ask, "ask"), **dict.fromkeys(deny, "deny")}
    assert decisions(judge_of(ws, **options), "run", wanted, cwd) == wanted


def test_of_fifty_harmless_lines_only_those_with_an_unknown_word_ask(project):
    programs = "git ls cat echo head tail wc sort uniq grep rg find sed awk jq cut pytest python3 ruff mypy test [ npm"
    config = (
        f"[envelopes.e]\nextends = 'auto_edit'\nshell = {{ grant = 'approve', prefix_allowlist = {programs.split()} }}"
    )
    lines = [line.replace("⏎", "\n").replace("WS", str(project.root)) for line in HARMLESS.strip().split("\n")]
    assert len(lines) == 50
    check(project, config, allow=lines[:-2], ask=lines[-2:])


def test_every_command_of_a_line_counts(project):
    check(
        project,
        LISTED,
        allow=["ls & ls", "! ls", "{ ls; ls; } 2>&1", "ls '; rm a'", "ls # ; rm a", "case a in a|b) ls;; esac"],
        ask=["ls; make", "ls\nmake", "ls | make", "while ls; do make; done", "ls a#; make", "'ls -l'", "# only this"],
        deny=["git status && git push --force", "git push --{force,x}", "git push '--force' 'a;b'", "ls `shred a`"],
    )


def test_a_glob_stands_for_the_names_that_it_matches(project):
    check(project, LISTED, allow=["git push *", "cat src/*.py"], ask=["cat .e*", "l? src"], deny=["cat src/h*/*"])
    project.write("--force", ""), project.write("status", "")
    check(project, LISTED, allow=["git push '*'"], ask=["git s*s"], deny=["git push *"])


def test_an_unknown_word_loses_the_allowlist_but_not_the_grant(project):
    lines = [
        "ls $X",
        'ls "${X:-a}"',
        'ls ${X:-"a b"}',
        "ls ~root",
        "ls {1..3}",
        "CI=$X ls",
        "cat <<< $X",
        "cat <<E\n$X\nE",
        "ls $((1))",
    ]
    check(project, LISTED, ask=lines, allow=["ls '$X' \\$X a$", "cat <<'E'\n$X\nE"])
    check(project, OPEN, allow=lines, ask=["$X a", "sudo $X", 'sh -c "$X"', "echo > $X"], deny=["X=shred; $X a"])


def test_only_harmless_variables_are_looked_past(project):
    check(
        project,
        LISTED,
        allow=["TZ=UTC ls", "export CI=1 && ls", "n=1; ls", "for i in 1 2; do ls; done", "read -r line"],
        ask=[
            *["PATH=. ls", "n=1 ls", "PATH=.; ls", "export PATH=.", "for PATH in .; do ls; done", "path=.; ls"],
            *["printf -v PATH .", "read PATH", "export", "X=1 cd src"],
        ],
    )


def test_a_wrapper_stands_for_its_command(project):
    check(
        project,
        LISTED.replace("always_deny", "# "),
        allow=["timeout -k 5 9 ls", "nice -n5 nohup ls", "time -p (ls)", "command ls", "/usr/bin/time ls", "xargs ls"],
        ask=[
            *["timeout 5 make", "time -o a ls", "./timeout 5 ls", "timeout $T ls", "xargs -a .env ls", "xargs git"],
            *["xargs -I status git status", "xargs -I ls ls", "xargs timeout 5", "sudo ls", "sh -c ls"],
        ],
        deny=["time -o a shred b", "xargs -n 1 shred", "timeout --unknown 5 shred a"],
    )


def test_a_launcher_is_judged_with_the_command_that_a_rule_names(project):
    check(
        project,
        OPEN,
        allow=["sudo ls shred", "uv run pytest -k shred", "uv add shred", "command -v shred", "sh a.sh", "xargs wc"],
        ask=["uv run terraform apply", "npx terraform@1", "xargs git", "xargs env", "cat README.md | sh", "sh <(ls)"],
        deny=[
            *["sudo -u root shred a", "env A=1 shred", "uv -q run --with x shred", "pnpm exec shred", "exec shred"],
            *["find . -exec shred {} +", "bash -lc 'ls; shred a'", "eval shred a", "watch 'shred a'", "su x -c shred"],
            *["echo shred a | sh", "cat <<'E' | bash\nshred a\nE", "sh <<< 'shred a'", "sh -c 'echo >.git/config'"],
            *["git -C . push", "./git push", "SHRED a", "git push 'a;b'", "sudo timeout 5 git push"],
        ],
    )


def test_xargs_asks_where_it_could_add_a_denied_option(project):
    option = (
        '[[envelopes.e.always_deny]]\ntools = "local_shell"\nwhen_key = "args"\nwhen_op = "eq"\nwhen_value = "--hard"'
    )
    check(project, OPEN + option, allow=["ls | xargs grep a"], ask=["ls | xargs make"])
    check(project, LISTED, ask=["ls | xargs git push", "ls | xargs cat"])


def test_redirects(project):
    check(
        project,
        OPEN,
        allow=["ls > a", "cd src && ls > ../a", "cat < README.md", "ls > >(cat)", "{ ls; } >> a", "ls >&2"],
        ask=["ls > ../a", "cat < .env", "ls > CLAUDE.md", "cd .contenox; ls > a", "ls > R*", "ls 1< a"],
        deny=[
            "ls > .git/config",
            "cd src; ls &> ../.git/a",
            "ls <> .bashrc",
            "(ls) > ~/.ssh/a",
            "eval cd .git; ls > a",
            "> .git/a",
        ],
    )
    check(project, LISTED, allow=["cat < README.md", "ls &>/dev/null"], ask=["ls > a", "ls 2> a"])
    check(project, LISTED.replace('grant = "approve"', 'grant = "deny"'), deny=["ls > a", "ls < /dev/tcp/a.test/80"])


def test_an_argument_that_names_a_file_is_a_read_of_it(project):
    project.write("~/notes", "")
    check(
        project,
        LISTED,
        allow=["ls .env src/hr", "echo .env", "cat src/.env", "cat /dev/null"],
        ask=["cat .env", "cd src && cat ../.env", "pytest --file=.env", "cat ~/notes"],
        deny=["cat src/hr/pay.csv", "pytest src/hr"],
    )


def test_cd(project):
    (project.root / "out").symlink_to(project.home)
    check(
        project,
        LISTED,
        allow=["cd src", "cd src; cd ..; ls", "cd src && ls; cd - && ls", "(cd src); cat hr/pay.csv", "cd new && ls"],
        ask=["cd .. && ls", "cd && ls", "cd out && ls", "cd $X && ls", "cd - && ls", "cd new; cat .env"],
        deny=["cd src && cat hr/pay.csv", "command cd src; cat hr/pay.csv", "if ls; then cd src; fi; cat hr/pay.csv"],
    )
    check(project, OPEN, allow=["cd ..", "cd src || exit 1; ls > ../a"], ask=["for i in a b; do cd ..; done; ls"])
    check(project, LISTED, allow=[f"cd {project.root} && ls"], ask=["ls"], cwd=str(project.home))


def test_a_folder_that_git_would_take_for_another_repository_asks(project):
    project.commit()
    project.git("worktree", "add", "-q", "tree")
    for name in ("bare/HEAD", "bare/objects/a", "bare/refs/a", "clone/.git/HEAD", ".git/modules/part/HEAD"):
        project.write(name, "")
    project.write("part/.git", "gitdir: ../.git/modules/part\n")
    project.write("pointer/.git", "gitdir: ../bare\n")
    lines = {name: f"cd {name} && git status" for name in ("src", "tree", "part", "bare/refs", "clone", "pointer")}
    check(project, LISTED, allow=list(lines.values())[:3], ask=list(lines.values())[3:])


def test_a_file_of_the_project_is_not_the_program_of_its_name(project):
    check(project, LISTED, allow=["/bin/ls"], ask=["./ls", f"{project.root}/ls", "/proc/self/cwd/ls"])


@pytest.mark.parametrize("control", ["\r", "\v", "\f", "\x1b", "\x7f", "\x85"])
def test_a_control_character_cannot_hide_a_command_behind_a_comment(project, control):
    line = f"pwd {control}#; rm -rf x"
    check(project, OPEN, allow=["pwd #; rm -rf x"], ask=[line])
    assert decisions(judge_of(project, "default"), "run", [line]) == {line: "ask"}


def test_a_line_that_cannot_be_read_asks_but_a_deny_still_holds(project):
    unread = ["ls )", "ls 'a", "f() { ls; }", "a=(1 2)", "ls ${!x}", "cat <<E\na", "ls" + " $(ls" * 99 + ")" * 99]
    unread += ["ls;" * 21_000, "sudo -a " * 9000, "nice " * 9000, "ls " + "a" * 2**18, "x='a[$(ls)]'; ls $((x))"]
    check(project, OPEN, ask=unread, deny=["shred a\n)", "f() { shred a; }; f"])


def test_a_substitution_is_no_looser_than_its_setting(project):
    config = OPEN.replace('grant = "allow"', 'grant = "allow", substitution = "deny"')
    message = "git commit -m \"$(cat <<'E'\na\nE\n)\""
    lines = ["ls $(ls)", "X=`ls`", "ls <(ls)", message.replace("'", ""), message.replace('"', "")]
    check(project, config, allow=[message, "ls '$(ls)'"], deny=lines)


def test_the_users_own_lists_of_programs_hold_but_the_shipped_ones_do_not(project):
    check(project, OPEN, allow=["pytest", "dd"])
    lists = '[tools_policies.local_shell]\n_allowed_commands = "ls,env"\n_denied_commands = "dd"'
    check(project, OPEN + lists, allow=["cd src && timeout 5 ls"], ask=["pytest", "./ls"], deny=["dd", "env /bin/dd"])


def test_an_allow_that_rests_on_trusted_binaries_asks(project):
    check(project, LISTED + "[envelopes.e.trusted_binaries]\ndirs = ['/bin']", ask=["ls"])


def test_without_its_sandbox_a_command_that_needs_it_asks(project):
    lines = ["pytest", "cat README.md", "echo $TOKEN"]
    check(project, OPEN + "[sandbox.e]", allow=["ls > $TMPDIR/a"])
    check(project, OPEN + "[sandbox.e]", allow=lines)
    check(project, OPEN + "[sandbox.e]", allow=["cd src && pwd", "echo a"], ask=lines, sandboxed=False)
    check(project, OPEN, allow=lines, sandboxed=False)


def test_a_policy_that_never_asks_denies_instead(project):
    config = '[envelopes.e]\ndefault_action = "deny"\nshell = "allow"\n'
    check(project, config, allow=["ls"], deny=["ls )", "cd .. && ls"])
    check(project, config + 'tools = { "board.post" = "approve" }', ask=["ls )", "cd .. && ls"])


def test_the_reason_names_the_cause_and_its_line(project, snapshot):
    project.config(LISTED)
    lines = ["ls && rm a", "ls; shred a", "make all", "ls > out.txt", "ls $X", "PATH=. ls", "cat .env", "ls $(ls)"]
    lines += ["ls 'a", "cd /usr && ls", "xargs ls", "ls", "curl -H 'Authorization: Bearer abcdef0123456789' \x1b"]
    judge = judge_of(project)
    assert "\n".join(f"{line!r}: {judge.decide(Request('run', line)).why}" for line in lines) == snapshot


def test_the_commands_of_a_line_are_listed_with_their_own_rulings(project):
    project.config(LISTED)
    commands = judge_of(project).commands("cd src && timeout 5 make -j2 2>&1 | cat")
    assert [(words, ruling.action) for words, ruling in commands] == [(["make", "-j2"], "approve"), (["cat"], "allow")]
