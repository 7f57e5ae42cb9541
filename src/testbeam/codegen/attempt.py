"""All strategies on one task, with what each of them spent."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from testbeam.codegen.generators import Generator, Reply
from testbeam.codegen.grounding import Excerpt, Library, has_gold, with_excerpts
from testbeam.codegen.journal import Journal
from testbeam.codegen.results import Attempt
from testbeam.codegen.settings import Settings, StrategyName
from testbeam.codegen.strategies import STRATEGIES, Candidate
from testbeam.oracles.code import CodeOracle, CodeTask, Verdict, extract_code
from testbeam.oracles.code.extraction import without_unfinished_line
from testbeam.oracles.refinement import together

_CUT_SHORT = ("max_tokens", "model_length")


@dataclass(frozen=True)
class Harness:
    settings: Settings
    generate: Generator
    oracle: CodeOracle
    journal: Journal
    library: Library | None = None
    token_budget: int | None = None


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def prompt_id(task: CodeTask) -> str:
    """Equal for tasks that share a prompt, whatever its spacing."""
    return digest(task.prompt.split())


async def attempt_task(task: CodeTask, harness: Harness) -> list[Attempt]:
    samples = _Samples(task, harness)
    return await together(_Session(samples, strategy).run() for strategy in harness.settings.strategies)


class _Samples:
    """The nth sample of a prompt is drawn once, and every strategy that asks for it is charged for it.

    So strategies differ only where their prompts do, which makes their comparison a paired one.
    """

    def __init__(self, task: CodeTask, harness: Harness) -> None:
        self.task, self.harness = task, harness
        self.excerpts = harness.library.for_task(task) if harness.library else []
        self._pending: dict[str, asyncio.Task[None]] = {}

    async def get(self, prompt: str, draw: int, place: int) -> Candidate:
        """`draw` counts an attempt's samples of this prompt, and `place` all its samples."""
        settings = self.harness.settings
        key = digest(settings.seed, self.task.id, prompt, draw)
        # A stand-in reads no prompt. Its nth reply is the same in every strategy, so that none gains by luck.
        source = (
            key if settings.asks_a_model else digest(settings.seed, self.task.id, self.task.prompt, place)
        )
        if key not in self.harness.journal.replies:
            if key not in self._pending:
                self._pending[key] = asyncio.create_task(
                    self._draw(key, prompt, draw, int(source, 16) % 2**31)
                )
            await self._pending[key]
        reply = self.harness.journal.replies[key]
        code = extract_code(reply.text, self.task.entrypoint)
        return Candidate(
            key, reply, without_unfinished_line(code) if reply.stop_reason in _CUT_SHORT else code
        )

    async def _draw(self, key: str, prompt: str, draw: int, seed: int) -> None:
        reply = await self.harness.generate(self.task, prompt, seed)
        self.harness.journal.add_sample(key, reply, task=self.task.id, prompt=prompt, draw=draw, seed=seed)


class _Session:
    def __init__(self, samples: _Samples, strategy: StrategyName) -> None:
        self._samples, self._strategy = samples, strategy
        self._task, self._harness = samples.task, samples.harness
        self._draws: Counter[str] = Counter()
        self._drawn: list[Reply] = []
        self._calls = 0
        self._shown: list[Excerpt] = []
        self.token_budget = self._harness.token_budget
        settings = self._harness.settings
        oracle = self._task.model_dump(include={"entrypoint", "oracle_kind", "oracle_payload"})
        self._oracle_id = digest(
            oracle, settings.timeout, settings.memory_mb, *["partial"] * settings.partial_credit
        )

    def prompt(self, failure: Verdict | None = None) -> str:
        excerpts, library = self._samples.excerpts, self._harness.library
        if library and failure:
            excerpts = excerpts + library.for_failure(self._task, failure, excerpts)
        self._shown += excerpts
        return with_excerpts(self._task.prompt, excerpts)

    def has_spent_its_tokens(self) -> bool:
        spent = _tokens(self._drawn)
        return self.token_budget is not None and (spent is None or spent >= self.token_budget)

    async def sample(self, prompt: str) -> Candidate:
        self._draws[prompt] += 1
        candidate = await self._samples.get(prompt, self._draws[prompt], self._draws.total())
        self._drawn.append(candidate.reply)
        return candidate

    async def judge(self, candidate: Candidate) -> Verdict:
        self._calls += 1
        return await self._call(candidate, "visible")

    async def run(self) -> Attempt:
        search = await STRATEGIES[self._strategy](self, self._harness.settings)
        best, used = search.best, [trial.candidate.reply for trial in search.trials]
        library, held_out = self._harness.library, None
        gold = library.gold(self._task) if library else None
        if self._task.oracle_payload.held_out_cases:
            held_out = best.verdict.passed and (await self._call(best.candidate, "held_out")).passed
        return Attempt(
            task=self._task.id,
            family=self._task.title,
            prompt_id=prompt_id(self._task),
            strategy=self._strategy,
            passed=best.verdict.passed,
            held_out_passed=held_out,
            score=best.verdict.score,
            status=best.verdict.status,
            best_sample=best.candidate.sample_id,
            oracle_calls=self._calls,
            samples=len(used),
            tokens=_tokens(used),
            samples_drawn=len(self._drawn),
            tokens_drawn=_tokens(self._drawn),
            truncated=sum(reply.stop_reason in _CUT_SHORT for reply in used),
            retrieval=library is not None,
            gold_shown=has_gold(self._shown, gold) if gold else None,
        )

    async def _call(self, candidate: Candidate, cases: str) -> Verdict:
        journal, oracle = self._harness.journal, self._harness.oracle
        key = digest(self._oracle_id, self._strategy, candidate.sample_id, candidate.code, cases)
        if key not in journal.verdicts:
            judge = oracle.judge if cases == "visible" else oracle.judge_held_out
            verdict = await asyncio.to_thread(judge, self._task, candidate.code)
            assert verdict is not None
            context = {"task": self._task.id, "strategy": self._strategy, "cases": cases, "call": self._calls}
            journal.add_call(key, verdict, **context, sample=candidate.sample_id, code=candidate.code)
        return journal.verdicts[key]


def _tokens(replies: Sequence[Reply]) -> int | None:
    counts = [count for reply in replies for count in (reply.input_tokens, reply.output_tokens)]
    return None if None in counts else sum(filter(None, counts))
