"""What a hook prints. It needs nothing but the standard library, so that even a broken installation can deny."""

import json

EVENT_NAME = "PreToolUse"

_DECISIONS = {"allow": "allow", "approve": "ask", "deny": "deny"}


def reply(action: str, reason: str) -> str:
    decision = {"permissionDecision": _DECISIONS[action], "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": {"hookEventName": EVENT_NAME, **decision}}) + "\n"
