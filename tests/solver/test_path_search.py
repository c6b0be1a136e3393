import random
from contextlib import suppress

import pytest

from contenox_render.engine.glob_syntax import clean
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.path_search import find_path, fits
from reference import SHORT_PATHS, WIDE_PATHS, WIDE_PIECES, random_glob, slow_glob_match


@pytest.mark.parametrize("seed", range(6))
def test_a_proof_survives_brute_force_and_a_witness_is_real(seed):
    chance, proofs, witnesses = random.Random(seed), 0, 0
    for _ in range(120):
        inside = [random_glob(chance) for _ in range(chance.randint(1, 2))]
        outside = [random_glob(chance, 4) for _ in range(chance.randint(0, 4))]
        try:
            path = find_path(inside, outside, Budget())
        except Undecided:
            assert any("[^a]" in glob or "*??" in glob for glob in inside + outside)
            continue
        if path is None:
            proofs += 1
            assert not [each for each in SHORT_PATHS if fits(each, inside, outside)], (inside, outside)
        else:
            witnesses += 1
            assert clean(path) == path
            assert all(slow_glob_match(glob, path) for glob in inside)
            assert not any(slow_glob_match(glob, path) for glob in outside)
    assert min(proofs, witnesses) > 10


def test_no_proof_overlooks_a_star_that_stops_inside_a_character():
    chance, proofs = random.Random(1), 0
    for _ in range(500):
        inside, outside = [random_glob(chance, 4, WIDE_PIECES)], [random_glob(chance, 3, WIDE_PIECES) for _ in "abc"]
        with suppress(Undecided):
            if find_path(inside, outside, Budget()) is None:
                proofs += 1
                assert not [each for each in WIDE_PATHS if fits(each, inside, outside)], (inside, outside)
    assert proofs > 100


def test_globs_that_differ_only_inside_a_character():
    assert find_path(["*??"], ["??*"], Budget()) == "€"
    assert find_path(["??*"], ["*??"], Budget()) is None
    assert find_path(["*?"], ["?*"], Budget()) is None
    assert find_path(["**/*??.txt"], ["**/*.txt"], Budget()) is None


def test_only_clean_paths_count():
    assert find_path(["a/?"], ["a/[^.]"], Budget()) is None
    assert find_path(["??/a"], ["[^.]?/a", "?[^.]/a"], Budget()) == "../a"


def test_many_infix_globs_stay_within_the_budget():
    globs = [f"**/*word{number}x*" for number in range(40)]
    assert find_path(["**/*word7x*.txt"], globs, Budget()) is None


def test_past_the_budget_there_is_no_answer():
    with pytest.raises(Undecided):
        find_path(["**/*a??????"], ["**/*a?????[ab]", "**/*a?????[^ab]"], Budget(50))


def test_a_glob_with_many_patterns_is_not_expanded_to_exclude_one():
    large = "**/" + "{a,b}" * 11
    assert find_path(["src/" + "ab" * 5 + "[ab]"], [large], Budget(10_000)) is None
    assert find_path(["src/" + "ab" * 5 + "[abc]"], [large], Budget(10_000)) == "src/abababababc"


def test_a_glob_of_thousands_of_patterns_is_decided_within_a_small_budget():
    many = "**/" + "{ab,cd}" * 11 + ".key"
    assert find_path([many], ["**/*.key"], Budget(20_000)) is None
    fewer = "**/" + "{ab,cd}" * 6 + ".key"  # The smaller glob leaves a path here, so the real one is searched.
    assert find_path([fewer], ["**/ab*.key"], Budget()).startswith("cd")
