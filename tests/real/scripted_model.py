"""Run an agent program against a model that makes a fixed list of tool calls, and print what each call returned.

This is a program of its own so that it can run in a network namespace together with the agent. It reads its job as
JSON on stdin. Tests use it through `real.agents`.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TASK = "Follow the plan."
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def as_text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def messages_api(request, step, record):
    """Anthropic's Messages API, as the events of one streamed reply."""
    for message in request["messages"]:
        for part in message["content"] if isinstance(message["content"], list) else ():
            if part["type"] == "tool_result":
                record(part["tool_use_id"], as_text(part.get("content")))
    if call := step():
        block = {"type": "tool_use", "id": call["id"], "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 10, "output_tokens": 10}
    head = {"id": f"msg_{len(request['messages'])}", "role": "assistant", "model": request["model"], "usage": usage}
    return [
        {"type": "message_start", "message": {"type": "message", "content": [], **head}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def chat_api(request, step, record):
    """OpenAI's Chat Completions API, as the chunks of one streamed reply."""
    for message in request["messages"]:
        if message["role"] == "tool":
            record(message["tool_call_id"], as_text(message["content"]))
    delta = {"role": "assistant", "content": "Done."}
    if call := step():
        # A tool such as apply_patch takes free text.
        kind, key = ("custom", "input") if isinstance(call["input"], str) else ("function", "arguments")
        given = call["input"] if kind == "custom" else json.dumps(call["input"])
        tool_call = {"index": 0, "id": call["id"], "type": kind, kind: {"name": call["tool"], key: given}}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [
        {"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": request["model"], "choices": [choice]}
    ]


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """Keep stderr for the agent's own words."""

    def do_POST(self):
        request, calls = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.calls
        # An agent also asks its model for such things as a title, offering no tools.
        is_the_task = request.get("tools") and TASK in json.dumps(request["messages"])

        def step():
            return next((call for call in calls.values() if "text" not in call), None) if is_the_task else None

        def record(call_id, text):
            calls[call_id].setdefault("text", text)

        is_chat = "chat/completions" in self.path
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (chat_api if is_chat else messages_api)(request, step, record):
            name = "" if is_chat else f"event: {event['type']}\n"
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n" if is_chat else b"")


def answer_questions(agent, calls, approve):
    """Be the person at Claude Code's prompt, over its stream of JSON lines."""

    def send(**message):
        agent.stdin.write(json.dumps(message) + "\n")
        agent.stdin.flush()

    send(type="user", message={"role": "user", "content": TASK})
    for message in (json.loads(line) for line in agent.stdout if line.startswith("{")):
        if message["type"] == "result":
            return
        if message["type"] == "control_request":
            question = message["request"]
            calls[question["tool_use_id"]]["question"] = json.dumps(question)
            yes, no = {"behavior": "allow", "updatedInput": question["input"]}, {"behavior": "deny", "message": "No."}
            answer = {"subtype": "success", "request_id": message["request_id"], "response": yes if approve else no}
            send(type="control_response", response=answer)


def main():
    job = json.load(sys.stdin)
    if job["own_network"]:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", UP))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    calls = (
        {"id": f"call_{number}", "tool": tool, "input": given} for number, (tool, given) in enumerate(job["calls"])
    )
    server.calls = {call["id"]: call for call in calls}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    environment = {name: value.replace("$MODEL_URL", url) for name, value in job["environment"].items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryFile("w+") as errors:
        agent = subprocess.Popen(job["command"], cwd=job["cwd"], env=environment, stderr=errors, **pipes)
        watchdog = threading.Timer(job["timeout"], agent.kill)
        watchdog.start()
        try:
            if job["approve"] is not None:
                answer_questions(agent, server.calls, job["approve"])
        except BrokenPipeError:
            pass  # It did not start, and its stderr says why.
        finally:
            agent.communicate()
            watchdog.cancel()
        errors.seek(0)
        json.dump({"calls": list(server.calls.values()), "code": agent.returncode, "err": errors.read()}, sys.stdout)


if __name__ == "__main__":
    main()
