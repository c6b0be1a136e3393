"""What people read from `audit` on the workspaces in `golden/`."""

import json

import pytest


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_audit(golden, ws, form, snapshot):
    assert ws.run("audit", "--format", form).transcript == snapshot


def test_one_question(golden, ws, snapshot):
    assert ws.run("audit", "--read", "**/payroll/**").transcript == snapshot


def test_json(golden, ws, snapshot):
    """To stay readable, it has one line for each answer, with the first of its routes."""
    report = json.loads(ws.run("audit", "--format", "json").transcript.partition("\n")[2].partition("stderr:")[0])
    lines = [
        f"{policy['name']} {ability} {json.dumps(answer | {'routes': answer['routes'][:1]})}"
        for policy in report.pop("policies")
        for ability, answer in policy["abilities"].items()
    ]
    assert "\n".join((*lines, json.dumps(report))) == snapshot
