"""A bound on reasoning. It counts steps, not seconds, so that a verdict is the same on every machine."""

STEPS_PER_QUESTION = 1_000_000
STEPS_PER_POLICY = 10_000_000


class Undecided(Exception):
    """A question that could be neither proved nor refuted. Its text says why."""


class Budget:
    """The steps that are left. Spending more raises `Undecided`."""

    def __init__(self, steps: int = STEPS_PER_POLICY) -> None:
        self.left = steps
        self._floor = 0

    def next_question(self) -> None:
        """Start a question, which gets only a share of what is left: a hard one must not starve the others."""
        self._floor = max(0, self.left - STEPS_PER_QUESTION)

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < self._floor:
            raise Undecided("the rules are too complex to search in full")
