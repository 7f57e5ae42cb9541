"""Each strategy's exact prompts and call counts, with scripted replies and the real oracle."""

import asyncio

import pytest

from testbeam.codegen.attempt import Harness, attempt_task
from testbeam.codegen.generators import Reply
from testbeam.codegen.journal import open_journal

PROMPT = "Double x."
RIGHT, NEGATED, HALF_RIGHT, BROKEN, PASTED = (
    f"def f(x):\n    return {value}"
    for value in ("2 * x", "-2 * x", "2 * x + (x > 2)", "x / 0", "2 * x * (x < 5)")
)
HALF_RIGHT_DIAGNOSED = """Double x.

This attempt is wrong:
```python
def f(x):
    return 2 * x + (x > 2)
```
Diagnosis: The wrong values are off by one: too large by 1. For example, f(3) should return 6, but the code \
returned 7.
Reply with the corrected code."""


@pytest.fixture
def play(oracle, make_task, make_settings, tmp_path):
    """Returns the prompts that the model got, and the attempts. Each reply costs 10 + 1 tokens."""

    def run(strategies, replies, **settings):
        prompts = []

        async def scripted(task, prompt, seed):
            prompts.append(prompt)
            return Reply(text=replies[len(prompts) - 1], input_tokens=10, output_tokens=1)

        with open_journal(tmp_path / "journal.jsonl", {}) as journal:
            harness = Harness(
                make_settings(strategies=strategies.split(), **settings), scripted, oracle, journal
            )
            return prompts, *asyncio.run(attempt_task(make_task(held_out=[(4321, 8642)]), harness))

    return run


def with_status(status):
    return f"Double x.\n\nThe previous attempt failed with status: {status}. Reply with the corrected code."


def test_retry_repeats_the_prompt_and_stops_at_the_first_pass(play):
    prompts, attempt = play("linear_retry", [NEGATED, NEGATED, RIGHT], k=5)
    assert prompts == [PROMPT] * 3
    assert (attempt.passed, attempt.held_out_passed, attempt.oracle_calls, attempt.tokens) == (
        True,
        True,
        3,
        33,
    )


def test_retry_reports_its_best_score_after_k_calls(play):
    prompts, attempt = play("linear_retry", [BROKEN, HALF_RIGHT, NEGATED], k=3)
    assert (len(prompts), attempt.oracle_calls, attempt.passed, attempt.score) == (3, 3, False, 0.5)


def test_ogsr_passes_on_only_the_status_of_the_last_stage_s_best(play):
    replies = [BROKEN, HALF_RIGHT, BROKEN] + [BROKEN, NEGATED, BROKEN] + [NEGATED] * 3
    prompts, attempt = play("ogsr", replies, depth=3, branch=3)
    assert prompts == [PROMPT] * 3 + [with_status("wrong_answer")] * 3 + [with_status("exception")] * 3
    assert (attempt.oracle_calls, attempt.passed, attempt.score, attempt.tokens) == (9, False, 0.5, 99)


def test_ogsr_draws_anew_for_a_repeated_prompt_and_stops_within_a_stage(play):
    prompts, attempt = play("ogsr", [NEGATED] * 6 + [RIGHT, NEGATED, RIGHT], depth=4, branch=3)
    assert prompts == [PROMPT] * 3 + [with_status("wrong_answer")] * 6
    assert (attempt.passed, attempt.oracle_calls) == (True, 7)
    assert (attempt.samples, attempt.tokens, attempt.samples_drawn, attempt.tokens_drawn) == (7, 77, 9, 99)


def test_repair_shows_the_last_code_and_its_failing_cases(play):
    prompts, attempt = play("iterative_repair", [HALF_RIGHT, BROKEN, RIGHT], k=5)
    raised = "but the code raised ZeroDivisionError on line 2: division by zero"
    assert prompts == [
        PROMPT,
        f"Double x.\n\nThis attempt is wrong:\n```python\n{HALF_RIGHT}\n```\nIt fails these cases:\n"
        "- f(3) should return 6, but the code returned 7\n"
        "- f(4) should return 8, but the code returned 9\nReply with the corrected code.",
        f"Double x.\n\nThis attempt is wrong:\n```python\n{BROKEN}\n```\nIt fails these cases:\n"
        f"- f(1) should return 2, {raised}\n- f(2) should return 4, {raised}\n"
        f"- f(3) should return 6, {raised}\nReply with the corrected code.",
    ]
    assert (attempt.passed, attempt.oracle_calls) == (True, 3)


def test_guided_keeps_its_best_code_and_pays_for_a_repeat_as_all_do(play):
    replies = [NEGATED, HALF_RIGHT, "def f(x): return -2*x  # again", BROKEN, HALF_RIGHT, RIGHT]
    prompts, attempt = play("guided", replies, depth=3, branch=2)
    assert prompts == [PROMPT] * 2 + [HALF_RIGHT_DIAGNOSED] * 4
    assert (attempt.passed, attempt.oracle_calls, attempt.samples, attempt.tokens) == (True, 6, 6, 66)


def test_guided_names_an_exception_and_prefers_code_that_runs(play):
    prompts, _ = play("guided", [BROKEN, BROKEN, BROKEN, NEGATED, RIGHT, RIGHT], depth=3, branch=2)
    assert prompts[2] == (
        f"Double x.\n\nThis attempt is wrong:\n```python\n{BROKEN}\n```\nDiagnosis: The code raised "
        "ZeroDivisionError on line 2: division by zero.\nReply with the corrected code."
    )
    assert f"{NEGATED}\n```\nDiagnosis: The wrong values have the wrong sign." in prompts[4]


def test_held_out_cases_give_no_second_chance_and_cost_no_call(play):
    prompts, attempt = play("iterative_repair", [PASTED, RIGHT])
    assert (len(prompts), attempt.oracle_calls, attempt.passed, attempt.held_out_passed) == (
        1,
        1,
        True,
        False,
    )


def test_strategies_share_the_samples_of_a_prompt_and_each_pays_for_them(play):
    prompts, *attempts = play("linear_retry ogsr guided", [NEGATED, RIGHT])
    assert prompts == [PROMPT] * 2
    assert [(attempt.passed, attempt.oracle_calls, attempt.tokens) for attempt in attempts] == [
        (True, 2, 22)
    ] * 3
