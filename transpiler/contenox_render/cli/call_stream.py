"""`explain --calls`: JSON lines in, one JSON line out for each, in constant memory."""

import gc
import os
import stat
import sys
from typing import BinaryIO

import orjson

from contenox_render.model.origin import Source
from contenox_render.read.calls import read_calls
from contenox_render.targets.contenox.engine.evaluator import Evaluator


def answer_calls(stream: BinaryIO, source: Source, evaluator: Evaluator, other: Evaluator | None) -> None:
    """`other` is the policy under the other reading, where there is one."""
    gc.enable()  # Unlike other work, a stream has no end at which its memory is given back.
    out = sys.stdout.buffer
    # Whoever feeds a pipe may wait for each answer before it sends the next call.
    may_be_waiting = not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    for call in read_calls(stream, source):
        decision = evaluator.decide(call)
        answer = decision._asdict()
        if evaluator.policy.trusted_binaries and evaluator.depends_on_trusted_binaries(decision):
            answer["depends_on_trusted_binaries"] = True
        if other and (action := other.decide(call).action) != decision.action:
            answer["other_reading"] = action
        out.write(orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE))
        if may_be_waiting:
            out.flush()
