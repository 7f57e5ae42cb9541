"""Judges a candidate: runs it in the sandbox, and compares its answers outside."""

from collections.abc import Sequence
from typing import Self

from testbeam.files import MIB
from testbeam.oracles.code.comparison import Comparison
from testbeam.oracles.code.diagnosis import diagnose
from testbeam.oracles.code.runner import Runner
from testbeam.oracles.code.task import Case, CodeTask
from testbeam.oracles.code.verdict import Outcome, Status, Verdict

MAX_FAILURES_SHOWN = 3
_MAX_SHOWN_CHARACTERS = 400


class CodeOracle:
    """Judges candidates in a sandbox. Use it in a `with` block.

    Args:
        timeout: Seconds of CPU for a candidate, over all its cases.
        memory_mb: Its address space, in MiB.
        partial_credit: Score a wrong number by its distance, as OGAS does. It never makes a candidate pass.
    """

    def __init__(self, timeout: float = 5.0, memory_mb: int = 1024, partial_credit: bool = False) -> None:
        if timeout <= 0 or memory_mb <= 0:
            raise ValueError("timeout and memory_mb must be positive")
        self._partial_credit = partial_credit
        self._runner = Runner(timeout, memory_mb * MIB)

    def judge(self, task: CodeTask, code: str) -> Verdict:
        """The verdict on the task's visible cases. All of it may be shown to a model."""
        return self._judge(task, code, task.oracle_payload.cases)

    def judge_held_out(self, task: CodeTask, code: str) -> Verdict | None:
        """The verdict on the held-out cases, if any. In a process of its own, they reach no feedback."""
        cases = task.oracle_payload.held_out_cases
        return self._judge(task, code, cases) if cases else None

    def check(self, task: CodeTask, code: str) -> Verdict:
        """The verdict on all the cases. Its details are still only those of the visible ones."""
        visible, held_out = self.judge(task, code), self.judge_held_out(task, code)
        if held_out is None:
            return visible
        sizes = len(task.oracle_payload.cases), len(task.oracle_payload.held_out_cases)
        score = (visible.score * sizes[0] + held_out.score * sizes[1]) / sum(sizes)
        if visible.passed and not held_out.passed:
            diagnosis = "The code passes the visible cases, but not the held-out ones."
            return Verdict(passed=False, score=score, status=held_out.status, diagnosis=diagnosis)
        return visible.model_copy(update={"score": score})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def _judge(self, task: CodeTask, code: str, cases: Sequence[Case]) -> Verdict:
        comparison = Comparison.of(task)
        failed = [
            (case, outcome)
            for case, outcome in zip(cases, self._runner.run(code, task.entrypoint, cases), strict=True)
            if outcome.fault or not comparison.agree(outcome.value, case.expected)
        ]
        if not failed:
            return Verdict(passed=True, score=1.0, status=Status.PASSED)
        for _, outcome in failed:
            if outcome.fault:
                status, diagnosis = outcome.fault, f"The code {outcome.detail.rstrip('.')}."
                break
        else:
            pairs = [(outcome.value, case.expected) for case, outcome in failed]
            status, diagnosis = Status.WRONG_ANSWER, diagnose(pairs, comparison)
        credit = sum(comparison.credit(got.value, case.expected) for case, got in failed if not got.fault)
        return Verdict(
            passed=False,
            score=(len(cases) - len(failed) + credit * self._partial_credit) / len(cases),
            status=status,
            failures=[_describe(task.entrypoint, *failure) for failure in failed[:MAX_FAILURES_SHOWN]],
            diagnosis=diagnosis,
        )


def _describe(entrypoint: str, case: Case, outcome: Outcome) -> str:
    arguments = [*map(repr, case.args), *(f"{name}={value!r}" for name, value in case.kwargs.items())]
    result = outcome.detail if outcome.fault else f"returned {_shorten(repr(outcome.value))}"
    expected = _shorten(repr(case.expected))
    return f"{entrypoint}({_shorten(', '.join(arguments))}) should return {expected}, but the code {result}"


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else text[:_MAX_SHOWN_CHARACTERS] + "..."
