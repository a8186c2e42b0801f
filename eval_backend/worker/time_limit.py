"""Decides when a CPU worker gives up a run that would take too long."""

from eval_backend.running.runner import Pace

# A projection must stay over the limit for this long before it is believed.
TRIAL_SECONDS = 8.0
LEAST_MARGIN = 1.1


class TooSlow(Exception):
    def __init__(self, projected_seconds: float) -> None:
        self.projected_seconds = projected_seconds


class TimeLimit:
    """Early projections are rough, so the margin over the limit starts at threefold and shrinks as time is spent."""

    def __init__(self, seconds: float) -> None:
        self._limit = seconds
        self._trial = min(TRIAL_SECONDS, seconds)
        self._last_hopeful = 0.0

    def check(self, pace: Pace) -> bool:
        """Whether the run looks likely to finish here. Raises TooSlow once it plainly will not."""
        if pace.seconds_left is None:
            self._last_hopeful = pace.seconds
            return False
        projected = pace.seconds + pace.seconds_left
        margin = max(LEAST_MARGIN, 1 + 2 * self._trial / max(pace.seconds, self._trial))
        # Stopping near the end would waste more than it saves.
        if projected <= margin * self._limit or pace.seconds_left <= self._limit / 2:
            self._last_hopeful = pace.seconds
            return True
        if pace.seconds - self._last_hopeful >= self._trial:
            raise TooSlow(projected)
        return False
