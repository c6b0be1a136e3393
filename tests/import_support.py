"""Claude Code's settings, imported and pasted into a workspace."""

import json
import tomllib

from contenox_render.engine.calls import parse_tool, short_form_calls
from contenox_render.engine.evaluator import Evaluator
from contenox_render.importing.importing import import_rules
from contenox_render.model.policy import Call


class Imported:
    def __init__(self, ws, **permissions):
        ws.write("settings.json", json.dumps({"permissions": permissions}))
        self.report = import_rules(ws.project(), "settings.json", "cc")
        pasted = ws.project().with_files({str(ws.root / ".contenox/agents.toml"): self.report.toml.encode()})
        self.evaluator = Evaluator(pasted.build("runtime").policy("cc"))
        self.fates = [rule.fate for rule in self.report.rules]
        self.envelope = tomllib.loads(self.report.toml)["envelopes"]["cc"]

    def decides(self, call):
        """`run LINE`, `read PATH`, `write PATH`, or a tool with its one argument."""
        form, _, text = call.partition(" ")
        if form in ("run", "read", "write"):
            return self.evaluator.decide(short_form_calls(form, text)[0]).action
        return self.evaluator.decide(Call(*parse_tool(form), {"url": text, "path": text})).action
