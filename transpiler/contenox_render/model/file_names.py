"""Convert between a policy's or agent's name and its file's name. This imports nothing, so `exec` starts quickly."""

GENERATED_FOLDER = ".generated"


def policy_file_name(name: str) -> str:
    return f"hitl-policy-{name}.json"


def chain_file_name(name: str) -> str:
    return f"chain-agent-{name}.json"


def _name_in(file_name: str, prefix: str) -> str | None:
    is_such_a_file = file_name.startswith(prefix) and file_name.endswith(".json")
    return (is_such_a_file and file_name[len(prefix) : -len(".json")]) or None


def policy_name(file_name: str) -> str | None:
    return _name_in(file_name, "hitl-policy-")


def chain_name(file_name: str) -> str | None:
    return _name_in(file_name, "chain-agent-")
