"""Turns a rule that a paper states into a task whose prompt leaves the rule out.

The cases pin the rule: each number of the solution, if it is off by 5% or a count by 1, fails a held-out case
in at least one direction.
"""

import ast
import inspect
import json
import math
import random
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from paper_variables import VARIABLES
from spec import SEED, SPECS, as_module, function_in, passes

VISIBLE = 8
_SHIFT, _NEAR = 0.05, 0.02
_LARGEST_COUNT = 9


@dataclass
class PaperSpec:
    solution: Callable
    paper: str
    pages: list[int]
    family: str

    def tasks(self):
        name = self.solution.__name__
        source = textwrap.dedent(inspect.getsource(self.solution))
        solution = as_module(source[source.index(f"def {name}(") :])
        names = list(inspect.signature(self.solution).parameters)
        slips = list(_slips(solution))
        draw = random.Random(f"{SEED} {name}")
        pool = self._pool(draw, names, _numbers(solution))
        held_out = _catching(name, slips, pool, draw)
        for pair in zip(slips[::2], slips[1::2], strict=True):
            # One of a number's two slips may change nothing.
            assert any(_fails(name, slip, held_out) for slip in pair), (
                f"no case depends on a number of\n{pair[0]}"
            )
        visible = _catching(name, slips, [case for case in pool if case not in held_out], draw)[:VISIBLE]
        visible += draw.sample(
            [case for case in pool if case not in held_out + visible], VISIBLE - len(visible)
        )
        held_out += draw.sample(
            [c for c in pool if c not in held_out + visible], max(VISIBLE - len(held_out), 0)
        )
        for cases in (visible, held_out):
            if len({json.dumps(case["expected"]) for case in cases}) == 1:
                other = (case for case in pool if case["expected"] != cases[0]["expected"])
                cases.append(next(case for case in other if case not in visible + held_out))
        meanings = "; ".join(f"`{each}`: {VARIABLES[each][0]}" for each in names)
        yield {
            "id": name,
            "title": self.family,
            "prompt": f"Write a Python function `{name}({', '.join(names)})`. "
            f"{' '.join(self.solution.__doc__.split())} Follow the paper {self.paper}. "
            f"Arguments: {meanings}. Reply with the code only.",
            "entrypoint": name,
            "oracle_kind": "json_equal",
            "oracle_payload": {"cases": visible, "held_out_cases": held_out, "tol": 1e-6},
            "relevant_path_patterns": [self.paper],
            "relevant_pages": self.pages,
            "solution": solution,
            "wrong_solution": next(slip for slip in slips if _fails(name, slip, visible)),
        }

    def _pool(self, draw, names, numbers):
        """Cases on both sides of every threshold, but never on one: papers seldom say which side that is."""
        choices = [
            _choices(draw, *VARIABLES[name][1:], numbers, max(60 // len(names) - 6, 4)) for name in names
        ]
        by_answer = {}

        def keep(arguments):
            expected = self.solution(*arguments)
            expected = round(expected, 10) if isinstance(expected, float) else expected
            by_answer.setdefault(json.dumps(expected), {})[tuple(arguments)] = expected

        for attempt in range(200_000):
            keep([draw.choice(values) for values in choices])
            if attempt > 500 and len(by_answer) > 1:
                break
        for _ in range(6000):
            arguments = list(draw.choice(list(draw.choice(list(by_answer.values())))))
            place = draw.randrange(len(names))
            arguments[place] = draw.choice(choices[place])
            keep(arguments)
        groups = [draw.sample(list(found.items()), min(len(found), 2500)) for found in by_answer.values()]
        return [
            {"args": list(args), "kwargs": {}, "expected": value} for group in groups for args, value in group
        ]


def from_paper(paper, *pages, family="regions"):
    return lambda solution: SPECS.append(PaperSpec(solution, paper, list(pages), family))


def _choices(draw, low, high, numbers, others):
    if isinstance(low, bool):
        return [False, True]
    if isinstance(low, int):
        return list(range(low, high + 1))
    near = [number * (1 + side * _NEAR) for number in numbers for side in (-1, 1)] + [-1.0]
    values = {float(f"{value:.3g}") for value in [*near, *(draw.uniform(low, high) for _ in range(others))]}
    return sorted(value for value in values if low <= value <= high and value not in numbers)


def _constants(tree):
    return [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and type(n.value) in (int, float)]


def _numbers(source):
    """The solution's numbers, and the fractions of pi among them."""
    found = [node.value for node in _constants(ast.parse(source))]
    return found + [math.pi / number for number in found if number and "math.pi" in source]


def _slips(source):
    """The solution with one number changed, up or down."""
    tree = ast.parse(source)
    for node in _constants(tree):
        right = node.value
        is_count = isinstance(right, int) and right <= _LARGEST_COUNT
        for side in (1, -1):
            node.value = right + side if is_count else round(right * (1 + side * _SHIFT), 6)
            yield ast.unparse(tree) + "\n"
        node.value = right


def _fails(name, slip, cases):
    """The first of the cases that the slip fails."""
    wrong = function_in(slip, name)
    return next((case for case in cases if not passes(wrong, case)), None)


def _catching(name, slips, pool, draw):
    """A case that fails each slip, where the pool has one."""
    cases, shuffled = [], draw.sample(pool, len(pool))
    for slip in slips:
        if not _fails(name, slip, cases) and (case := _fails(name, slip, shuffled)):
            cases.append(case)
    return draw.sample(cases, len(cases))
