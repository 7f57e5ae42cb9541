"""A run: every strategy on every task, resumed from its journal, and stored."""

import asyncio
import hashlib
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from testbeam import __version__
from testbeam.codegen.attempt import Harness, attempt_task
from testbeam.codegen.generators import Generator, stand_in
from testbeam.codegen.grounding import Library, has_gold
from testbeam.codegen.journal import Journal, open_journal
from testbeam.codegen.results import Attempt, Results, Retrieval
from testbeam.codegen.settings import Settings
from testbeam.codegen.suites import shuffled
from testbeam.codegen.summary import BASELINE, summarise
from testbeam.codegen.two_by_two import causes, two_by_two
from testbeam.errors import UserError
from testbeam.files import write_json
from testbeam.oracles.code import CodeOracle, CodeTask, read_tasks
from testbeam.oracles.refinement import together


@dataclass(frozen=True)
class Execution:
    """How far a run goes and how it reaches the model, with the credentials that `Settings` leaves out."""

    max_tasks: int | None = None
    max_minutes: float | None = None
    base_url: str | None = None
    max_connections: int = 8
    max_retries: int = 5
    progress: Callable[[str], None] = lambda _: None
    model_args: Mapping[str, Any] = field(default_factory=dict)


def journal_path(output: Path) -> Path:
    return output.with_name(f"{output.name.removesuffix('.json')}.journal.jsonl")


def run_tasks(
    files: Sequence[Path],
    settings: Settings,
    output: Path,
    execution: Execution,
    library: Library | None = None,
    token_budget: int | None = None,
) -> Results:
    """With a `library`, every strategy runs twice: without retrieval, and with it."""
    available = read_tasks(files)
    tasks = (shuffled(available, settings.seed) if settings.shuffle else available)[: execution.max_tasks]
    if output.is_dir():
        raise UserError(f"{output}: is a folder. Give --output a file, such as {output / 'results.json'}.")
    if output.exists() and not journal_path(output).exists():
        raise UserError(f"{output}: exists, and has no journal to resume from. Choose another --output.")
    if library:
        _check_library(library, tasks, settings, execution)
    with open_journal(journal_path(output), settings.sampling()) as journal:
        if journal.replies:
            execution.progress(f"Resuming with {len(journal.replies)} samples from {journal_path(output)}.")
        attempts, retrieval = asyncio.run(
            _Run(settings, execution, library, token_budget).attempt(tasks, journal)
        )
        results = Results(
            testbeam_version=__version__,
            smoke_test=not settings.asks_a_model or settings.model.startswith("mockllm/"),
            settings=settings,
            task_files=[file.name for file in files],
            tasks_available=len(available),
            tasks_sha256=hashlib.sha256("".join(task.content for task in available).encode()).hexdigest(),
            summary=summarise(attempts, settings),
            attempts=attempts,
            retrieval=retrieval,
        )
        write_json(output, results.model_dump(mode="json"))
    return results


def _check_library(
    library: Library, tasks: Sequence[CodeTask], settings: Settings, execution: Execution
) -> None:
    """Before any sample is paid for."""
    if BASELINE not in settings.strategies:
        raise UserError(f"Retrieval is compared against {BASELINE}. Add it to the strategies.")
    library.for_task(tasks[0])
    if lacking := [task for task in tasks if library.lacks(task)]:
        message = (
            f"The index lacks the gold of {len(lacking)} of {len(tasks)} tasks, such as "
            f"{lacking[0].relevant_path_patterns[0]}."
        )
        if len(lacking) == len(tasks):
            raise UserError(f"{message} Index those documents, under those names.")
        execution.progress(f"warning: {message} Their failures count against retrieval.")


@dataclass(frozen=True)
class _Run:
    settings: Settings
    execution: Execution
    library: Library | None
    token_budget: int | None

    async def attempt(
        self, tasks: Sequence[CodeTask], journal: Journal
    ) -> tuple[list[Attempt], Retrieval | None]:
        settings = self.settings
        async with _open_generator(settings, self.execution) as generate:
            with CodeOracle(settings.timeout, settings.memory_mb, settings.partial_credit) as oracle:
                harness = Harness(settings, generate, oracle, journal)
                arms = [harness, *([replace(harness, library=self.library)] if self.library else [])]
                plain, *grounded = await self._within_calls(tasks, arms)
                if not self.library:
                    return plain, None
                begun = {attempt.task for attempt in plain}
                return plain, await self._compare(
                    [t for t in tasks if t.id in begun], arms, plain, grounded[0]
                )

    async def _within_calls(self, tasks: Sequence[CodeTask], arms: list[Harness]) -> list[list[Attempt]]:
        done: dict[str, list[list[Attempt]]] = {}

        async def attempt(task: CodeTask) -> None:
            done[task.id] = await together(attempt_task(task, arm) for arm in arms)
            outcomes = (", ".join(f"{each.strategy} {each.status}" for each in arm) for arm in done[task.id])
            self.execution.progress(
                f"[{len(done)}/{len(tasks)}] {task.id}: {'; with retrieval: '.join(outcomes)}"
            )

        await self._each(tasks, attempt, self.execution.max_minutes)
        return [
            [a for task in tasks if task.id in done for a in done[task.id][at]] for at in range(len(arms))
        ]

    async def _compare(
        self, tasks: Sequence[CodeTask], arms: list[Harness], plain: list[Attempt], grounded: list[Attempt]
    ) -> Retrieval:
        library = self.library
        assert library
        summary = summarise(grounded, self.settings)
        counted = summary.equal_tokens and all(attempt.tokens is not None for attempt in plain)
        budget = (self.token_budget or summary.equal_tokens) if counted else None
        longer = (
            [
                await self._within_tokens(tasks, arm, own, budget)
                for arm, own in zip(arms, (plain, grounded), strict=True)
            ]
            if budget
            else []
        )
        with_gold = [(task, gold) for task in tasks if (gold := library.gold(task))]
        return Retrieval(
            index=library.index.describe(),
            mode=library.mode,
            pages=library.pages,
            at_equal_calls=two_by_two(plain, grounded, "oracle_calls", summary.equal_calls),
            at_equal_tokens=two_by_two(longer[0], longer[1], "tokens", budget) if budget else None,
            tasks_with_gold=len(with_gold),
            gold_in_first_prompt=sum(has_gold(library.for_task(task), gold) for task, gold in with_gold),
            causes=causes(grounded),
            summary=summary,
            attempts=grounded,
            continued=[
                each
                for own, more in zip((plain, grounded), longer, strict=False)
                for each in more
                if each not in own
            ],
        )

    async def _within_tokens(
        self, tasks: Sequence[CodeTask], arm: Harness, attempts: list[Attempt], budget: int
    ) -> list[Attempt]:
        """Pages make a prompt many times longer. So that equal tokens are equal, whatever ran out of calls
        with tokens to spare goes on. Its first samples come from the journal."""
        latest = {(attempt.task, attempt.strategy): attempt for attempt in attempts}

        async def go_on(task: CodeTask) -> None:
            own = [latest[task.id, name] for name in self.settings.strategies]
            if names := [each.strategy for each in own if not each.passed and (each.tokens or 0) < budget]:
                settings = self.settings.model_copy(update={"strategies": names})
                for attempt in await attempt_task(task, replace(arm, settings=settings, token_budget=budget)):
                    latest[task.id, attempt.strategy] = attempt
                self.execution.progress(f"{task.id}: went on to {budget} tokens")

        await self._each(tasks, go_on, None)
        return list(latest.values())

    async def _each(
        self, tasks: Sequence[CodeTask], attempt: Callable[[CodeTask], Awaitable[None]], minutes: float | None
    ) -> None:
        deadline = time.monotonic() + 60 * (minutes or math.inf)
        waiting = iter(tasks)

        async def work() -> None:
            # A task that has begun is finished: dropping the slow ones would favour those solved early.
            for task in waiting:
                await attempt(task)
                if time.monotonic() > deadline:
                    return

        workers = 1 + math.ceil(self.execution.max_connections / len(self.settings.strategies))
        await together(work() for _ in range(workers))


def _open_generator(settings: Settings, execution: Execution) -> AbstractAsyncContextManager[Generator]:
    if not settings.asks_a_model:
        return nullcontext(stand_in(settings))
    # Importing Inspect takes seconds, which the smoke test need not wait for.
    from testbeam.codegen.model import open_model

    return open_model(
        settings, execution.base_url, execution.max_connections, execution.max_retries, execution.model_args
    )
