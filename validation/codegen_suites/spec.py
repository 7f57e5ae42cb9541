"""Turns a solution, a plausible slip and a way to draw arguments into a task.

A solution's docstring is its prompt. Expected values come from the `reference`, a library that shares no
code with the solution, and the solution must agree with it on many more cases than the task keeps.
"""

import ast
import copy
import inspect
import json
import random
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from testbeam.oracles.code.comparison import Comparison

SEED = 2014
VISIBLE, HELD_OUT, CROSS_CHECKED = 4, 8, 60
SPECS = []


class Draw(random.Random):
    """Short numbers, since a model reads the failing cases."""

    def number(self, low, high, digits=1):
        return round(self.uniform(low, high), digits) + 0.0

    def numbers(self, count, low, high, digits=1):
        return [self.number(low, high, digits) for _ in range(count)]

    def pt(self):
        return self.number(10, 120)

    def eta(self):
        return self.number(-3, 3, 2)

    def phi(self):
        return self.number(-3.14, 3.14, 2)

    def several(self, make, least=2, most=4):
        return [make() for _ in range(self.randint(least, most))]

    def edges(self, bins=3):
        return sorted(self.sample(range(50, 500, 50), bins + 1))

    def signed_weights(self, count):
        """Most are positive, and so is their sum."""
        weights = [*self.numbers(count - 1, 0.8, 2), self.number(-0.7, -0.1)]
        return self.sample(weights, count)

    def labels(self, count, classes=(0, 1)):
        """Both classes occur."""
        return self.sample([*classes, *self.choices(classes, k=count - 2)], count)


@dataclass
class Spec:
    solution: Callable
    trap: str
    slip: tuple[str, str]
    draw: Callable
    library: str | None = None
    reference: Callable | None = None
    kind: str = "numeric_close"
    copies: int = 1

    def tasks(self):
        name = self.solution.__name__
        family = self.solution.__module__ if self.copies == 1 else name
        ids = [name] if self.copies == 1 else [f"{name}_{place + 1:02}" for place in range(self.copies)]
        source = textwrap.dedent(inspect.getsource(self.solution))
        source = source[source.index(f"def {name}(") :]
        statement = " ".join(self.solution.__doc__.split())
        wrong = as_module(_with_slip(source, *self.slip))
        for task_id in ids:
            visible, held_out = self._cases(Draw(f"{SEED} {task_id}"), function_in(wrong, name))
            yield {
                "id": task_id,
                "title": family,
                "prompt": f"Write a Python function `{name}{inspect.signature(self.solution)}`. "
                f"{statement} Reply with the code only.",
                "entrypoint": name,
                "oracle_kind": self.kind,
                "oracle_payload": {"cases": visible, "held_out_cases": held_out, "tol": 1e-6},
                "solution": as_module(source),
                "wrong_solution": wrong,
                "trap": self.trap,
                "expected_from": self.library or "the solution",
            }

    def _cases(self, draw, wrong):
        """Both sets begin with cases that spring the trap, and neither expects one constant."""
        drawn = {json.dumps(self.draw(draw)): None for _ in range(8 * CROSS_CHECKED)}
        cases = [self._case(json.loads(arguments)) for arguments in islice(drawn, CROSS_CHECKED)]
        sprung = [case for case in cases if not passes(wrong, case)][:3]
        rest = [case for case in cases if case not in sprung]
        visible, held_out = sprung[:1] + rest[: VISIBLE - 1], sprung[1:] + rest[-(HELD_OUT - 2) :]
        name = self.solution.__name__
        assert len(sprung) == 3, f"{name}: the trap is not sprung"
        assert len(cases) >= VISIBLE + HELD_OUT, f"{name}: too few different cases"
        for group in (visible, held_out):
            assert len({json.dumps(case["expected"]) for case in group}) > 1, f"{name}: a constant passes"
        return visible, held_out

    def _case(self, arguments):
        expected = (self.reference or self.solution)(*copy.deepcopy(arguments))
        text = json.dumps(expected, allow_nan=False, default=lambda value: value.tolist())
        # Ten decimals hide the last bits, which differ between machines and library versions.
        expected = json.loads(text, parse_float=lambda digits: round(float(digits), 10) + 0.0)
        case = {"args": arguments, "kwargs": {}, "expected": expected}
        assert passes(self.solution, case), f"{self.solution.__name__} and {self.library} differ on {case}"
        return case


def task(**fields):
    return lambda solution: SPECS.append(Spec(solution, **fields))


def _with_slip(source, right, wrong):
    head, quotes, body = source.rpartition('"""')
    assert right in body, f"{right!r} is not in {body}"
    return head + quotes + body.replace(right, wrong)


def as_module(source):
    function = ast.parse(source).body[0]
    del function.body[0]
    code = ast.unparse(function) + "\n"
    imports = [f"import {name}\n" for name in ("itertools", "math", "statistics") if f"{name}." in code]
    return "".join(imports) + "\n" * bool(imports) + code


def function_in(source, name):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def passes(function, case):
    try:
        return Comparison().agree(function(*copy.deepcopy(case["args"])), case["expected"])
    except (ArithmeticError, LookupError, ValueError):
        return False
