"""Put requests to the judge, and events to the hook command."""

import io
import json
import sys
from unittest.mock import patch

from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import DECISIONS, Request, adapter_of


def judge_of(ws, policy="e", runtime="claude-code", **options):
    return Judge(hook_policy(ws.project(), policy), adapter_of(runtime).TRAITS, **options)


def decisions(judge, kind, targets, cwd=None):
    """Each target with "allow", "ask" or "deny"."""
    return {target: DECISIONS[judge.decide(Request(kind, target), cwd=cwd).action] for target in targets}


def claude_event(ws, tool, **arguments):
    return {"hook_event_name": "PreToolUse", "cwd": str(ws.root), "tool_name": tool, "tool_input": arguments}


def copilot_event(ws, tool, given=None, **arguments):
    return {"timestamp": 1, "cwd": str(ws.root), "toolName": tool, "toolArgs": given or arguments}


def send(ws, event, *argv):
    """The fields of the hook's reply; empty if it gives no answer."""
    data = event if isinstance(event, bytes) else json.dumps(event).encode()
    with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))):
        result = ws.run("hook", *argv)
    assert (result.code, result.err) == (0, "")
    return result.json.get("hookSpecificOutput", result.json) if result.out else {}
