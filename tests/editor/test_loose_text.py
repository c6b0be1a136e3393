import pytest

from contenox_render.editor.loose_text import toml_words
from contenox_render.syntax.positions import scan_toml
from support import REPOSITORY

FILES = [REPOSITORY / "shipped/agents.toml", *sorted((REPOSITORY / "shipped/starter").glob("*.toml"))]
AWKWARD = """
a = [ { b = 'x # y', c.d = ["]", "\\""] }, # "
  { e = '''
[not.a]
header''' } ]
[[f.g]]
[[f.g]]
[f.g."h i"]
j = \"\"\"k = ""\"\"\"
"""


@pytest.mark.parametrize("text", [AWKWARD, *(path.read_text() for path in FILES)], ids=lambda text: str(len(text)))
def test_valid_text_has_the_values_that_the_exact_scanner_finds(text):
    exact = {path: span for path, span in scan_toml(text).values.items() if text[span[0]] not in "[{"}
    values = (word for word in toml_words(text) if word.is_value)
    assert {w.path: (w.span[0] - len(w.quote), w.span[1] + len(w.quote)) for w in values} == exact


@pytest.mark.parametrize("fault", ['a = "open', "a = [1,", "a = { b = ", "a", "= 1", "a = 1 2", "a = " + "[" * 5000])
def test_a_fault_does_not_reach_the_next_line(fault):
    last = toml_words(f"[t]\n{fault}\nkey = 1")[-1]
    assert (last.path, last.text) == (("t", "key"), "1")
