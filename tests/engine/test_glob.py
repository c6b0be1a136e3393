import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contenox_render.engine.glob import glob_ends, glob_matches, glob_pieces
from contenox_render.engine.glob_syntax import clean, glob_flaw, has_many_patterns
from contenox_render.model.braces import brace_fault
from reference import SHORT_PATHS, WIDE_PATHS, WIDE_PIECES, random_glob, slow_glob_match


@pytest.mark.parametrize(
    ("path", "cleaned"),
    [("", "."), ("//x", "/x"), ("/../a/", "/a"), ("a/../../b", "../b"), ("./a//b/.", "a/b"), ("a\0/../b", "b")],
)
def test_clean(path, cleaned):
    assert clean(path) == cleaned


@pytest.mark.parametrize(
    ("glob", "matching", "missing"),
    [
        ("**/.ssh/**", ".ssh", ".sshd/key"),
        ("**.pem", "keys/.pem", "a.pem"),
        ("src/*/**", "src/*/a", "src/lib/a"),
        ("/**/main.go", "cmd/main.go", "main.gox"),
        ("a/**/z", "a/z", "a"),
        ("*.md", ".md", "docs/a.md"),
        ("a[^x]b", "a/b", "axb"),
        ("*[^a]*b", "xyb", "xy/b"),
        ("a\\b", "a\\b", "ab"),
        ("**/a\\b", "ab", "a\\b"),
        ("{lib,src/{a,b}}/**", "./src/b/c", "src/c"),
        ("*??", "€", "é"),
        ("??*", "éé", "€"),
        ("*???", "😀", "€"),
        ("*?*?", "€€", "€"),
        ("*[^é]", "é", "a/é"),
        ("?", "\ud800", "\ud800\ud800"),
        ("**/KEY", "x/../KEY", "key"),
    ],
)
def test_oddities(glob, matching, missing):
    assert glob_matches(glob, matching)
    assert not glob_matches(glob, missing)


@pytest.mark.parametrize("glob", ["[", "[]", "[^]", "[a-]", "[-a]", "*\\", "[z-a]"])
def test_a_malformed_glob_matches_nothing_and_is_flagged(glob):
    assert not any(glob_matches(glob, path) for path in (glob, "a", "-", "^", "]"))
    assert glob_flaw(glob)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_the_plain_definition(seed):
    chance = random.Random(seed)
    for _ in range(250):
        glob = random_glob(chance, 7)
        for path in chance.sample(SHORT_PATHS, 60):
            assert glob_matches(glob, path) == slow_glob_match(glob, path), (glob, path)


def test_agrees_with_the_plain_definition_inside_a_character():
    chance = random.Random(1)
    for _ in range(400):
        glob = random_glob(chance, 6, WIDE_PIECES)
        for path in chance.sample(WIDE_PATHS, 40):
            assert glob_matches(glob, path) == slow_glob_match(glob, path), (glob, path)


@pytest.mark.parametrize("groups", [0, 8])
def test_no_shortcut_loses_a_match_however_many_patterns_there_are(groups):
    chance, matched = random.Random(groups), 0
    for _ in range(40 if groups else 600):
        parts = [random_glob(chance, 2) for _ in range(chance.randint(1, 3))]
        parts += chance.choices(("{,a}", "{,.}", "{,/}", "{,*}", "{b,}", "{,b/}", "{,[}", "{,]}"), k=groups)
        glob = "".join(chance.sample(parts, len(parts)))
        assert has_many_patterns(glob) == bool(groups)
        start, end = glob_ends(glob)
        for path in chance.sample(SHORT_PATHS, 10 if groups else 40):
            assert glob_matches(glob, path) == slow_glob_match(glob, path), (glob, path)
            if glob_matches(glob, path):
                matched += 1
                assert path.startswith(start), (glob, path)
                assert path.endswith(end), (glob, path)
                assert any(all(piece in path for piece in each) for each in glob_pieces(glob)), (glob, path)
    assert matched > 20


@given(st.text("ab/*?[]^-\\{},.\n\u00e9", max_size=12), st.text("ab/.-]^\n\u00e9", max_size=6))
def test_any_valid_glob_agrees_with_the_plain_definition(glob, path):
    assert brace_fault(glob) or glob_matches(glob, path) == slow_glob_match(glob, path)


@pytest.mark.parametrize(("glob", "path"), [("*a" * 60 + "b", "a" * 3000), ("**/a/" * 60 + "b", "a/" * 3000)])
def test_globs_that_would_make_a_matcher_backtrack_for_ever(glob, path):
    assert not glob_matches(glob, path)
    assert glob_matches(glob, path + "b")
