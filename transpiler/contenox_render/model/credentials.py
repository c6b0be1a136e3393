"""Find what looks like a credential in a text. Only the value is marked, so the text around it stays readable.

Most text holds none, so each pattern is tried, and compiled, only after a cheap test for one of its cue words.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

Span = tuple[int, int]  # As in `model.origin`, which the hook cannot afford to import.

SECRET_NAME = (
    r"(?i:token|pass(?:w(?:or)?d|phrase)|secret|(?:api|access|private|secret)[_-]?key|authorization|credentials?)"
)
# These also name harmless things, such as a sort key, so the value has to look the part.
_DOUBTFUL_NAME = r"(?i:(?<![a-z])(?:key|auth|pass|pwd|pat|sig|signature|cookie|session))"
_NAME_CUES = ("token", "pass", "secret", "key", "auth", "credential", "pwd", "pat", "sig", "cookie", "session")
_PASSWORD_CUES = ("token", "pass", "secret", "key", "authorization", "credential", "pw ", "pwd ")
_PASSWORD_NAME = rf"(?:{SECRET_NAME}|(?i:(?<![a-z])(?:pass|pwd?)))"
# `db.password`, `_authToken`, or `password` alone. A bare `secret` or `token` is more often a subcommand.
_COMPOUND_KEY = rf"(?:(?:(?<=[_.])|(?<=[a-z])(?=[A-Z])){_PASSWORD_NAME}|(?<![\w-])(?i:pass(?:w(?:or)?d|phrase)))"

_QUOTE = r"""\\?["']"""
_WORD_CHARACTER = r"""(?:(?!\$\()[^\s"'`\\,;&|<>()])"""
_QUOTED_CHARACTER = {mark: rf"(?:(?!\$\(|\\{mark})[^{mark}`\n])" for mark in "\"'"}
# A value is judged by its start, which keeps the time linear however many names one long word holds.
_JUDGED_LENGTH = 200
_SCHEME = r"(?i:bearer|basic|token|digest)[ =:]+"

_ISSUED_TOKEN = r"""(?x)(?<![A-Za-z0-9_-])(?:
    (?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt)-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|shp(?:at|ss)_
      |do[opr]_v1_|pypi-Ag|ya29\.|AGE-SECRET-KEY-|AIza)[\w-]{16,}+
    |(?:npm|hf|gsk)_[A-Za-z0-9]{30,}+ |sk-(?=[\w-]{0,40}[0-9A-Z])[\w-]{20,}+ |A[KS]IA[0-9A-Z]{16}\b
    |(?:eyJ|SG\.)[\w-]{8,}+\.[\w.-]{8,}+
)"""
_PRIVATE_KEY = r"PRIVATE KEY(?: BLOCK)?-----((?>(?:[\s\w+/=\\:,]|-(?!-)){16,}))"
_URL_USER = r"://([^\s/\"'<>?#]+)@"
_LONG_WORD = r"[A-Za-z0-9+/_-]{20,}+={0,2}"
_DIGEST_LABEL = r"(?i:sha-?\d+[-:=]|h1:)"
_STANDS_FOR_A_VALUE = r"""(?x)
    [$<{\[%@*] | -+[a-zA-Z-] | ~?/ | \.+/ | [A-Za-z]:\\ | \.\.\. | (?:id|env|src)= | \w+://
    | .*(?:\*\*|/\*|\.(?:json|toml|ya?ml|txt|pem|key|env|md)$)
    | (?i:true|false|none|null|yes|no|allow|approve|deny|x{3,})$
"""


def names_a_secret(name: str) -> bool:
    """Return whether a name ends in `token`, `password` or the like."""
    return re.search(SECRET_NAME + "$", name) is not None


def is_literal(value: str) -> bool:
    """Return whether a value is actual text: not a variable, a placeholder, a path, a glob, a flag or a switch."""
    return bool(value) and re.match(_STANDS_FOR_A_VALUE, value[:_JUDGED_LENGTH]) is None


def _is_no_plain_word(value: str) -> bool:
    has_digit_and_letter = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return len(value) >= 7 and bool(has_digit_and_letter or re.search("[a-z][A-Z].*[a-z][A-Z]|=$", value))


def _is_no_count(value: str) -> bool:
    return not (value.isdigit() and len(value) < 4)


def _is_user_and_password(value: str) -> bool:
    """Not the `-u 1000:1000` or `-u root:root` of a container, nor `host:/folder`."""
    user, _, password = value.partition(":")
    return is_literal(password) and password != user and not (user.isdigit() and password.isdigit())


class _Lead(NamedTuple):
    """A pattern for what comes before a credential, and a test for the value that follows it."""

    cues: tuple[str, ...]
    pattern: str
    accepts: Callable[[str], bool] = bool


_LEADS = (
    _Lead(_NAME_CUES, rf"{SECRET_NAME}(?:=|(?:{_QUOTE})?[ \t]*+[:=][ \t]*+(?={_QUOTE}))", _is_no_count),
    _Lead(_NAME_CUES, rf"(?:{SECRET_NAME}|{_DOUBTFUL_NAME})(?:{_QUOTE})?[ \t]*+[:=][ \t]*+", _is_no_plain_word),
    _Lead(("authorization",), rf"(?i:authorization)(?:{_QUOTE})?[ \t]*+[:=][ \t]*+(?=(?:{_QUOTE})?{_SCHEME})"),
    # A rule's condition on an argument that is named like one.
    _Lead(("value",), rf'{SECRET_NAME}", *(?:when_op|"op")[ :=]++"eq", *(?:when_value|"value")[ :=]++'),
    _Lead(("bearer", "basic"), r"\b(?i:bearer[ =:]++|basic ++)", _is_no_plain_word),
    _Lead(_PASSWORD_CUES, rf"(?<![\w-])--?(?!-?no-)(?:\w[\w.-]{{0,40}})?{_PASSWORD_NAME}(?:{_QUOTE},[ \t]*+| ++)"),
    # A key and its value as two words, as in `aws configure set aws_secret_access_key VALUE`.
    _Lead(_PASSWORD_CUES, rf"{_COMPOUND_KEY} ++(?![A-Z\d_]+\b)", _is_no_plain_word),
    _Lead(("-u",), rf"(?<![\w-])(?:-[uU]|--(?:proxy-)?user)(?:{_QUOTE},[ \t]*+|[ =]++)", _is_user_and_password),
    _Lead(("mysql", "mariadb"), r"\b(?:mysql|mariadb)[^\n,;|&]{0,120}? -p"),
    _Lead(("sshpass", "login"), r"\b(?:sshpass|login(?: [^\n,;|&]{0,120}?)?) -p *+"),
)

# In a command line, any word after such a key counts. In a sentence, that would hide ordinary words.
_COMMAND_LEADS = (
    _Lead(_PASSWORD_CUES, rf"{_COMPOUND_KEY} ++", _is_no_count),
    _Lead(
        _PASSWORD_CUES,
        rf"\b(?:set|config|setx)(?: -[\w-]{{1,20}}){{0,3}} [\w./:@-]{{0,80}}?{_PASSWORD_NAME} ++",
        _is_no_count,
    ),
)


def _values_after(lead: _Lead, text: str) -> Iterator[Span]:
    pattern, at = re.compile(rf"(?:{lead.pattern})(?:\\?([\"'])(?![\s,\]]))?(?:{_SCHEME})?"), 0
    while found := pattern.search(text, at):
        at = found.end()
        value = re.compile(f"(?>{_QUOTED_CHARACTER.get(found[1], _WORD_CHARACTER)}+)")
        start = value.match(text, at, at + _JUDGED_LENGTH)
        if start and is_literal(start[0]) and lead.accepts(start[0]):
            whole = value.match(text, at) or start
            yield whole.span()
            at = whole.end()


def _url_users(text: str) -> Iterator[Span]:
    for found in re.finditer(_URL_USER, text):
        user, colon, password = found[1].partition(":")
        if is_literal(password) if colon and password else len(user) >= 16 and _is_no_plain_word(user[:_JUDGED_LENGTH]):
            yield found.span(1)


def _is_random(word: str) -> bool:
    """Letters and digits that spell little. Hexadecimal is a commit, a digest or a UUID more often than a key."""
    digit_runs = len(re.findall(r"\d+", word))
    if len(word) < 20 or not digit_runs or not re.search("[g-zG-Z]", word):
        return False
    if word.islower() or word.isupper():
        return word.isalnum() and len(word) >= 28 and digit_runs >= 5
    parts = re.findall(r"[A-Z]?[a-z]{3,}|(?<![^/_-])(?:[A-Z]+|[a-z]+|[\da-f]+)(?![^/_-])|\d{4,}|[/_-]", word)
    return sum(map(len, parts)) < 0.55 * len(word)


def _random_words(text: str) -> Iterator[Span]:
    for found in re.finditer(_LONG_WORD, text):
        word, (start, end) = found[0], found.span()
        before = text[max(0, start - _JUDGED_LENGTH) : start]
        if re.match(_DIGEST_LABEL, word) or re.search(_DIGEST_LABEL + "$", before[-8:]):
            continue
        is_file = word.startswith("/") or re.match(r"\.\w|\*", text[end : end + 2]) or before.endswith(("*", "\\"))
        if "/" in word and "://" in before.rpartition(" ")[2]:  # A webhook's address is its key.
            steps = re.compile("[^/]+").finditer(text, start, end)
            yield from (step.span() for step in steps if _is_random(step[0]))
        elif not is_file and _is_random(word) and not re.search(r"(?:^|/)[a-z_-]{3,}/", word):
            yield start, end


def _candidates(text: str) -> Iterator[Span]:
    lowered = text.lower()
    cued = {cues for cues in {lead.cues for lead in _LEADS} if any(cue in lowered for cue in cues)}
    for lead in _LEADS:
        if lead.cues in cued:
            yield from _values_after(lead, text)
    if "@" in text:
        yield from _url_users(text)
    if "PRIVATE KEY" in text:
        yield from (found.span(1) for found in re.finditer(_PRIVATE_KEY, text))
    if re.search(r"[\w.+/-]{20}", text):
        yield from (found.span() for found in re.finditer(_ISSUED_TOKEN, text))
        yield from _random_words(text)


def merged(spans: list[Span]) -> list[Span]:
    """Sort spans, and join those that overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def credential_spans(text: str) -> list[Span]:
    """Return where the credentials in a text are. It is safe on any text, our own sentences included."""
    # A credential is long, or has a sign, a flag, a scheme or a name before it.
    if not re.search(
        r"[=:]|-[-upU]|[\w.+/-]{20}|(?i:bearer |basic |pass|pwd? |token|secret|key|credential|authoriz)", text
    ):
        return []
    return merged(list(_candidates(text)))


def command_credential_spans(line: str) -> list[Span]:
    """Return where the credentials in a command line are, counting any word after a key that names a secret."""
    is_cued = any(cue in line.lower() for cue in _PASSWORD_CUES)
    named = [span for lead in _COMMAND_LEADS if is_cued for span in _values_after(lead, line)]
    return merged([*credential_spans(line), *named])


def holds_credential(text: str) -> bool:
    """Return whether a text holds a credential, surely enough to tell the user so."""
    return bool(credential_spans(text))


def is_credential(name: str, value: str) -> bool:
    """Return whether a setting or an argument is a credential, judging by its name as well as its value."""
    is_named = names_a_secret(name) and is_literal(re.sub("^" + _SCHEME, "", value)) and _is_no_count(value)
    return is_named or holds_credential(value) or holds_credential(f"{name}: {value}")
