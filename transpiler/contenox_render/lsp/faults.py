"""A fault of ours ends one request, and says no more than its kind: its text could quote a secret."""

import logging
import os
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

from pygls.exceptions import JsonRpcInternalError

Params = TypeVar("Params")

_DEBUG = "CONTENOX_RENDER_DEBUG"


def silence_logs() -> None:
    """pygls logs whole messages, with the user's text in them."""
    if not os.environ.get(_DEBUG):
        logging.disable()


def fault_in_words(fault: Exception) -> str:
    logging.getLogger(__name__).error("internal error", exc_info=fault)
    return f"internal error ({type(fault).__name__}); set {_DEBUG}=1 to see where"


def guarded(handler: Callable[[Params], Awaitable[Any]]) -> Callable[[Params], Awaitable[Any]]:
    @wraps(handler)
    async def answer(params: Params) -> Any:
        try:
            return await handler(params)
        except Exception as fault:
            raise JsonRpcInternalError(fault_in_words(fault)) from None

    return answer
