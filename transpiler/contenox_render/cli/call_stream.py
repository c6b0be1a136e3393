"""`explain --calls`: JSON lines in, one JSON line out for each, in constant memory."""

import gc
import os
import stat
import sys
from typing import BinaryIO

import orjson

from contenox_render.model.origin import Source
from contenox_render.operations.explain import Explainer
from contenox_render.read.calls import read_calls


def answer_calls(stream: BinaryIO, source: Source, explainer: Explainer) -> None:
    gc.enable()  # Unlike other work, a stream has no end at which its memory is given back.
    out = sys.stdout.buffer
    # Whoever feeds a pipe may wait for each answer before it sends the next call.
    may_be_waiting = not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    for call in read_calls(stream, source):
        out.write(orjson.dumps(explainer.brief_answer(call), option=orjson.OPT_APPEND_NEWLINE))
        if may_be_waiting:
            out.flush()
