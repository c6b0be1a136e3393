"""Write the text of a hover, as Markdown that also reads well as plain text."""

import re
import shlex
from collections.abc import Iterator, Mapping

from contenox_render.editor.describe import About, AboutCommand, AboutPolicy, AboutWord, NotLoaded
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.text import clip, hide_credentials, listing, markdown_code, mask_secrets, visible
from contenox_render.reach.routes import Answer, cell_of, route_in_words, vouches_in_words
from contenox_render.reach.vouches import hidden_by
from contenox_render.read.written import unstructure
from contenox_render.shell.catalogue import Effect, Program, fill

_LONGEST_DESCRIPTION = 300
_EFFECTS = {
    "runs": "runs code, and so can do anything",
    "reads": "reads any file that it is pointed at",
    "tracked": "shows content that git holds",
    "stages": "puts a file into git",
    "writes": "creates, changes or removes files",
    "network": "reaches another host",
    "environment": "prints environment variables",
    "links": "makes a link to any file",
}


def _code(text: str) -> str:
    return markdown_code(clip(mask_secrets(text)))


def _prose(text: str) -> str:
    """No link, image or tag can come of it."""
    return re.sub(r"[\\`*<\[]|(?<!\w)_|^[#>+~-]", r"\\\g<0>", visible(" ".join(text.split())))


def _word(about: AboutWord) -> Iterator[str]:
    yield f"{_code(about.name)}: {_prose(about.meaning)}"
    if about.choices:
        yield f"Takes {listing(map(_code, about.choices), 'or')}."


def _cell(ability: str, answer: Answer) -> str:
    if not answer.exceeds("approve"):
        return f"- {ability}: {cell_of(answer)}"
    route = answer.routes[0]
    reading = ", only with --as-runtime" if route.runtime_only else ""
    place = f" ({_code(route.origin.place())})" if route.origin else ""
    return f"- {ability}: **{cell_of(answer)}**: {route_in_words(route, markdown_code)}{reading}{place}"


def _sandbox(sandbox: Sandbox) -> Iterator[str]:
    lists = ((key, entries) for key, entries in unstructure(sandbox).items() if entries)
    opened = "; ".join(f"{key}: {listing(map(_code, entries), most=4)}" for key, entries in lists)
    yield f"Its commands run in {_code(f'[sandbox.{sandbox.envelope}]')}{f' ({opened})' * bool(opened)}."


def _policy(about: AboutPolicy) -> Iterator[str]:
    if about.hand_written:
        yield f"Policy {_code(about.name)}, written by hand in {_code(about.hand_written.label)}."
    else:
        parents = ", which extends ".join(map(_code, about.parents))
        link = " has the posture " if about.is_agent else " extends " if parents else " has no parent"
        yield f"{'Agent' if about.is_agent else 'Envelope'} {_code(about.name)}{link}{parents}."
        if about.description:
            yield _prose(clip(mask_secrets(about.description), _LONGEST_DESCRIPTION))
    if about.sandbox:
        yield from _sandbox(about.sandbox)
    yield "\n".join(_cell(ability, answer) for ability, answer in about.audit.policies[about.name].items())
    if about.audit.vouches:
        yield vouches_in_words(about.audit.vouches, markdown_code)


def _not_loaded(about: NotLoaded) -> Iterator[str]:
    origin = about.errors[0].origin
    place = f" at {_code(origin.place())}" if origin else ""
    yield f"Cannot tell what {_code(about.name)} allows until the error{place} is fixed."
    yield _prose(about.errors[0].message)


def _example(program: Program, effect: Effect) -> str:
    arguments = fill(program.examples[effect][0], file="FILE", url="https://example.com/", command=["COMMAND"])
    return f", as in {markdown_code(shlex.join((*program.words, *arguments)))}"


def _effects(examples: Mapping[str, str]) -> str:
    return "\n".join(f"- **{name}**: {words}{examples[name]}" for name, words in _EFFECTS.items() if name in examples)


def _catalogued(command: str, program: Program) -> Iterator[str]:
    if program.examples:
        yield f"With the right arguments, {command} has these effects:"
        yield _effects({effect: _example(program, effect) for effect in program.examples})
    elif program.complete:
        yield f"Whatever its arguments, {command} reads no file's content, writes nothing and reaches no host."
    if program.builds:
        yield "It runs the project's own code."
    if not program.complete:
        yield f"Not all that {command} can do is known."


def _command(about: AboutCommand) -> Iterator[str]:
    command = _code(" ".join(about.words))
    hidden = about.vouch and hidden_by(about.vouch)
    if hidden:
        yield f"Your vouch for {command} does not count: it leaves out **{hidden.effect}**."
    if about.vouch and not hidden:
        yield f"{command} has {'these effects:' if about.vouch.effects else 'no effect that counts.'}"
        yield _effects(dict.fromkeys(about.vouch.effects, ""))
        yield vouches_in_words([about.vouch], markdown_code)
    elif about.program:
        known = _code(" ".join(about.program.words))
        if known != command:
            yield f"{command} is judged by what is known of {known}."
        yield from _catalogued(known, about.program)
    else:
        yield f"What {command} does is not known, so it may do anything."
        yield "If you know, list its effects under `[effects.commands]` in `policy-tests.toml`."


def _paragraphs(about: About) -> Iterator[str]:
    match about:
        case AboutWord():
            return _word(about)
        case AboutPolicy():
            return _policy(about)
        case NotLoaded():
            return _not_loaded(about)
        case AboutCommand():
            return _command(about)


def hover_markdown(about: About) -> str:
    """Return the hover's text, with credentials hidden."""
    return "\n".join(map(hide_credentials, "\n\n".join(filter(None, _paragraphs(about))).split("\n")))
