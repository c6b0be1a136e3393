import random

import pytest

from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.path_search import find_path, fits
from contenox_render.targets.contenox.engine.glob_syntax import clean
from reference import SHORT_PATHS, random_glob, slow_glob_match


@pytest.mark.parametrize("seed", range(6))
def test_a_proof_survives_brute_force_and_a_witness_is_real(seed):
    chance, proofs, witnesses = random.Random(seed), 0, 0
    for _ in range(120):
        inside = [random_glob(chance) for _ in range(chance.randint(1, 2))]
        outside = [random_glob(chance, 4) for _ in range(chance.randint(0, 4))]
        try:
            path = find_path(inside, outside, Budget())
        except Undecided:
            assert any("[^a]" in glob for glob in inside + outside)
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


def test_only_clean_paths_count():
    assert find_path(["a/?"], ["a/[^.]"], Budget()) is None
    assert find_path(["??/a"], ["[^.]?/a", "?[^.]/a"], Budget()) == "../a"


def test_many_infix_globs_stay_within_the_budget():
    globs = [f"**/*word{number}x*" for number in range(40)]
    assert find_path(["**/*word7x*.txt"], globs, Budget()) is None


def test_past_the_budget_there_is_no_answer():
    with pytest.raises(Undecided):
        find_path(["**/*a??????"], ["**/*a?????[ab]", "**/*a?????[^ab]"], Budget(50))
