"""Every importer, and which of them a file is for."""

import os
from collections.abc import Callable

from attrs import evolve

from contenox_render.analysis.importing.from_policy import CONTENOX_POLICY
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import listing
from contenox_render.syntax.json_file import read_json
from contenox_render.targets.claude_code.importer import CLAUDE_CODE_SETTINGS
from contenox_render.targets.importing import Importer

IMPORTERS = (CONTENOX_POLICY, CLAUDE_CODE_SETTINGS)


def importer_for(source: Source, read: Callable[[str, int], bytes]) -> Importer:
    """By the file's keys, and only then by its name. Until its kind is known, none of its lines is quoted."""
    root = read_json(evolve(source, private=True), read, accept_bom=True)
    by_content = [each for each in IMPORTERS if each.knows_content(root)]
    by_name = [each for each in by_content or IMPORTERS if each.knows_file_name(os.path.basename(source.path))]
    for found in (by_content, by_name):
        if len(found) == 1:
            return found[0]
    if by_content:
        message = f"this file has keys of both {listing(each.reads for each in by_content)}"
    else:
        message = f"this file is neither {listing((each.reads for each in IMPORTERS), 'nor')}"
    help = 'a policy has the key "rules", and settings have the key "permissions"'
    raise Invalid(error("unknown-format", Origin(source), message, help))
