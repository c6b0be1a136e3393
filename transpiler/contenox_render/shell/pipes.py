"""Which command feeds which. The runtime follows text through the simplest pipes, and maybe through others."""

from contenox_render.shell.script import Command, Script

ERROR_PIPE = "|&"


def note_pipes(outline: list[str], commands: dict[int, Command], script: Script) -> None:
    """`commands` has each simple command at its place in the outline."""
    pipes = {at for at, token in enumerate(outline) if token in ("|", ERROR_PIPE)}
    for at in pipes:
        is_alone = outline[at] == "|" and pipes.isdisjoint((at - 2, at + 2))
        if is_alone and at - 1 in commands and at + 1 in commands:
            commands[at + 1].piped_from = commands[at - 1]
        else:
            script.intricate_pipe = True
