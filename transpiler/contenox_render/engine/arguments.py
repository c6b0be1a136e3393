"""A call's argument values, as the texts that conditions compare."""

import math
import sys
from collections.abc import Mapping

# From here up Go writes an exponent. Python does too, but only from 1e16.
_FIRST_WITH_EXPONENT = 1e6


def texts(value: object) -> tuple[str, ...]:
    """Return an argument as the texts that conditions compare: one for each element of a list, else one."""
    if isinstance(value, str):
        return (value,)
    if isinstance(value, list | tuple):
        return tuple([item if isinstance(item, str) else _go_text(item) for item in value])
    return (_go_text(value),)


def _go_text(value: object) -> str:
    """Return what Go's %v prints for a decoded JSON value. A work list keeps deep nesting off the stack."""
    output = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, Mapping):
            output.append("map[")
            pending.append("]")
            for index, key in enumerate(sorted(item, key=str, reverse=True)):
                pending += (" " if index else "", item[key], f"{key}:")
        elif isinstance(item, list | tuple):
            output.append("[")
            pending.append("]")
            for index, element in enumerate(reversed(item)):
                pending += (" " if index else "", element)
        else:
            output.append(_scalar_text(item))
    return "".join(output)


def _scalar_text(value: object) -> str:
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return _number_text(value)
    return str(value)


def _number_text(number: float) -> str:
    """Return a number as Go prints a float64: with the fewest digits that identify it."""
    if abs(number) > sys.float_info.max:
        return "+Inf" if number > 0 else "-Inf"
    if math.isnan(number):
        return "NaN"
    shortest = repr(float(number))
    if "e" in shortest or abs(number) < _FIRST_WITH_EXPONENT:
        return shortest.removesuffix(".0")
    digits = shortest.replace(".", "").strip("-0")
    return f"{number:.{len(digits) - 1}e}"
