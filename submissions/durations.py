"""Lengths of time in words, for the queue."""


def describe_duration(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    for unit, length, up_to in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < length * up_to:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"
