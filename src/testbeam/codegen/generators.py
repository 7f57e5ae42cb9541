"""Where replies come from: a model, or a stand-in for a smoke test."""

import random
from collections.abc import Callable, Coroutine
from typing import Any

from pydantic import BaseModel

from testbeam.codegen.settings import Settings
from testbeam.oracles.code import CodeTask


class Reply(BaseModel, frozen=True):
    """Tokens are None where the provider counts none. Input tokens include cached ones."""

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    stop_reason: str = "stop"


# Called with the task, the prompt and the sample's own seed.
Generator = Callable[[CodeTask, str, int], Coroutine[Any, Any, Reply]]


def stand_in(settings: Settings) -> Generator:
    """Not a model. `oracle` is always right, `noisy` is wrong at the bug rate, and `dummy` draws among the
    task's own solution, its wrong one and a stub."""

    async def generate(task: CodeTask, prompt: str, seed: int) -> Reply:
        draw = random.Random(seed)
        if settings.generator == "dummy":
            stub = _returning(task, "0")
            code = draw.choice([task.solution, task.wrong_solution, stub]) or stub
        elif draw.random() < (settings.bug_rate or 0):
            code = task.wrong_solution or _returning(task, '{"wrong": "answer"}')
        else:
            code = task.solution or _pasted_answers(task)
        return Reply(text=f"```python\n{code}```")

    return generate


def _returning(task: CodeTask, expression: str) -> str:
    return f"def {task.entrypoint}(*args, **kwargs):\n    return {expression}\n"


def _pasted_answers(task: CodeTask) -> str:
    """For a task without a solution, as OGAS's are."""
    cases = [*task.oracle_payload.cases, *task.oracle_payload.held_out_cases]
    answers = {repr([case.args, case.kwargs]): case.expected for case in cases}
    return _returning(task, f"{answers!r}[repr([list(args), kwargs])]")
