"""Sizes in words, for every table and message: parameters as models are named, and bytes in decimal units."""

from collections.abc import Callable, Sequence


def describe_parameters(count: float) -> str:
    """Such as 135M, 1.7B or 80B."""
    return _scaled(count, ("", "K", "M", "B", "T"))


def describe_bytes(count: float) -> str:
    """Such as 820 kB or 50 MB."""
    return _scaled(count, (" bytes", " kB", " MB", " GB", " TB"))


def describe_excess(size: float, limit: float, describe: Callable[[float], str]) -> str:
    """A size that is past its limit, which rounding must not make look equal to it."""
    return f"just over {describe(limit)}" if describe(size) == describe(limit) else describe(size)


def _scaled(count: float, units: Sequence[str]) -> str:
    power = next((power for power in range(len(units)) if count < 999.5 * 1000**power), len(units) - 1)
    value = count / 1000**power
    return f"{value:,.{1 if value < 100 else 0}f}".removesuffix(".0") + units[power]
