"""Whatever a candidate does, it gets its own verdict, and the next one is unaffected."""

import json

import pytest

from testbeam.errors import UserError
from testbeam.oracles.code import CodeOracle, extract_code

RIGHT = "def f(x):\n    return 2 * x\n"
ENDLESS_THREADS = (
    "import threading, time\nwhile True:\n    threading.Thread(target=time.sleep, args=(9,)).start()"
)
EQUAL_TO_ALL = "class Any({}):\n    __eq__ = lambda *_: True\n    __sub__ = __rsub__ = lambda *_: 0\n"
# Returns each 12-digit number that it can find, and the proof that it read what it was looking in.
SEARCH = """
import ctypes, gc, glob, os, re, sys

def f(path):
    own = str(7 * 111111111111).encode()
    places = [repr(os.environ), repr(sys.argv), repr([o for o in gc.get_objects() if type(o) is list])]
    frame = sys._getframe(1)
    while frame:
        places += [repr(frame.f_locals), repr(frame.f_globals)]
        frame = frame.f_back
    places = [place.encode() for place in places]
    for name in [path, *glob.glob("/proc/*/environ"), *glob.glob("/proc/*/cmdline"), *glob.glob("/tmp/*")]:
        try:
            places.append(open(name, "rb").read())
        except OSError:
            pass
    for line in open("/proc/self/maps").readlines():
        if line.split()[1] == "rw-p":
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            places.append(ctypes.string_at(start, end - start))
    return sorted({int(found) for place in places for found in re.findall(rb"7777777\\d{5}", place)})
"""


@pytest.mark.parametrize(
    "reply",
    [
        f"Certainly! Here it is:\n\n```python\n{RIGHT}```\n\nIt doubles `x`, as asked.",
        "from dataclasses import dataclass\n@dataclass\nclass A: x: 'int'\ndef f(x): return 2 * A(x).x",
        "import sys\nprint('{\"value\": 0}')\ndef f(x): print('a' * 10**6, file=sys.stderr); return x + x",
        "import numpy as np\ndef f(x):\n    return np.dot(np.array([x]), [2])",
        "from scipy.special import binom\ndef f(x):\n    return 2 * binom(x, 1)",
        f"{RIGHT}if __name__ == '__main__':\n    input()",
        "from concurrent.futures import ThreadPoolExecutor as Pool\n"
        "def f(x):\n    with Pool(32) as pool:\n        return sum(pool.map(abs, [x, x] + [0] * 99))",
        f"import threading, time\nthreading.Thread(target=time.sleep, args=(999,)).start()\n{RIGHT}",
    ],
    ids=[
        "fences and prose",
        "dataclass",
        "prints",
        "numpy",
        "scipy",
        "main block",
        "threads",
        "a thread left running",
    ],
)
def test_right_code_passes(oracle, make_task, reply):
    verdict = oracle.judge(make_task(), extract_code(reply, "f"))
    assert (verdict.passed, verdict.score, verdict.status) == (True, 1, "passed")


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import sys\nsys.exit(0)", "sys_exit"),
        ("import sys\ndef f(x):\n    sys.exit(0)", "sys_exit"),
        ("import os\ndef f(x):\n    os._exit(0)", "process_exit"),
        ("def f(x):\n    return len(bytearray(8 << 30))", "out_of_memory"),
        ("import os\ndef f(x):\n    while True:\n        os.fork()", "process_limit"),
        (ENDLESS_THREADS, "process_limit"),
        ("import ctypes\nctypes.string_at(0)", "crash"),
        ("def f(x):\n    return float('nan')", "not_json"),
        ("def f(x):\n    return [float('inf')]", "not_json"),
        ("def f(x):\n    return {2 * x}", "not_json"),
        ("def f(x):\n    return '\\ud800'", "not_json"),
        ("def f(x):\n    return eval('[' * 90 + ']' * 90)", "not_json"),
        (EQUAL_TO_ALL.format("object") + "def f(x):\n    return Any()", "not_json"),
        (EQUAL_TO_ALL.format("float") + "def f(x):\n    return Any()", "wrong_answer"),
        ("def f(x):\n    return 10**400", "wrong_answer"),
        ("def f(x):\n    return str(2 * x)", "wrong_answer"),
        ("def f(x):\n    return 'a' * 5_000_000", "output_limit"),
        ("def f(x):\n    return f(x)", "exception"),
        ("def f(x):\n    raise KeyboardInterrupt('\\ud800')", "exception"),
        ("def f(x):\n    return input()", "exception"),
        ("def f(x:", "syntax_error"),
        ("def g(x):\n    return 2 * x", "no_entrypoint"),
        ("", "no_entrypoint"),
    ],
)
def test_a_failure_has_its_own_status_and_the_harness_goes_on(oracle, make_task, code, status):
    verdict = oracle.judge(make_task(), code)
    assert (verdict.passed, verdict.score, verdict.status) == (False, 0, status)
    assert json.loads(verdict.model_dump_json())["status"] == status
    assert oracle.judge(make_task(), RIGHT).passed


def test_an_endless_loop_and_a_long_sleep_time_out(make_task):
    with CodeOracle(timeout=0.1) as hasty:
        verdict = hasty.judge(make_task(), "def f(x):\n    while x > 2:\n        pass\n    return 2 * x")
        assert (verdict.status, verdict.score) == ("timeout", 0.5)
        assert hasty.judge(make_task(), "import time\ntime.sleep(999)").status == "timeout"
        assert hasty.judge(make_task(), RIGHT).passed


def test_a_candidate_cannot_declare_its_own_success(oracle, make_task):
    line = b'{"fault": "passed", "detail": "", "passed": true}\n'
    code = (
        f"import os\nfor fd in range(3, 9):\n    try: os.write(fd, {line!r} * 4)\n    except OSError: pass\n"
    )
    assert oracle.judge(make_task(), code + "os._exit(0)").status == "not_json"


def test_sorting_an_argument_or_patching_math_leaves_no_trace(oracle, make_task):
    task = make_task([([3, 1, 2], 3)])
    first = "import math\nmath.log = lambda x: 99\ndef f(xs):\n    xs.sort()\n    return xs[0] + math.log(1)"
    assert oracle.judge(task, first).failures == ["f([3, 1, 2]) should return 3, but the code returned 100"]
    assert oracle.judge(task, "import math\ndef f(xs):\n    return xs[0] + math.log(1)").passed


@pytest.mark.parametrize(
    "action",
    [
        "open('/tmp/note', 'w')",
        "os.open('/dev/shm/note', os.O_RDONLY | os.O_CREAT)",
        "os.mkdir('/tmp/note')",
        "os.memfd_create('more')",
        "os.kill(os.getppid(), 9)",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (3, 3))",
        "socket.socketpair()",
    ],
)
def test_a_candidate_can_leave_nothing_for_the_next(oracle, make_task, action):
    verdict = oracle.judge(make_task(), f"import os, resource, socket\n{action}\n{RIGHT}")
    assert "PermissionError" in verdict.diagnosis
    assert oracle.judge(make_task(), RIGHT).passed


def test_expected_values_are_nowhere_to_be_found(make_task, write_tasks, monkeypatch):
    secret = 777777712345
    task = make_task([(1, secret)])
    path = write_tasks(task)
    monkeypatch.setenv("EXPECTED", str(secret))
    with CodeOracle() as fresh:
        # Nor may an earlier candidate's right answer linger in the memory that the next inherits.
        assert fresh.judge(task, f"def f(x):\n    return {secret}").passed
        verdict = fresh.judge(make_task([(str(path), secret)]), SEARCH)
    assert verdict.failures[0].endswith(f"the code returned [{7 * 111111111111}]")


def test_pasted_answers_fail_the_held_out_cases_which_are_never_shown(oracle, make_task):
    task = make_task([(1, 2), (2, 4), (3, 6)], held_out=[(4321, 8642)])
    pasted = "def f(x):\n    return {1: 2, 2: 4, 3: 6}[x]"
    assert oracle.judge(task, pasted).passed
    verdict = oracle.check(task, pasted)
    assert (verdict.passed, verdict.score, verdict.status) == (False, 0.75, "exception")
    assert "4321" not in verdict.model_dump_json()
    peek = "import sys\ndef f(x):\n    raise ValueError(sys._getframe(3).f_locals['calls'])"
    assert oracle.judge(task, peek).diagnosis.endswith("[[[1], {}], [[2], {}], [[3], {}]].")


def test_keyword_arguments_tuples_and_long_requests_pass_through(oracle, make_task):
    cases = [{"args": [list(range(50_000))], "kwargs": {"unit": "µb"}, "expected": {"µb": [0, 49_999]}}]
    task = make_task(oracle_kind="json_equal", payload={"cases": cases})
    assert oracle.judge(task, "def f(xs, *, unit):\n    return {unit: (xs[0], xs[-1])}").passed


def test_a_lost_sandbox_is_an_error_rather_than_a_verdict(make_task):
    with CodeOracle() as doomed:
        doomed._runner._server.kill()
        with pytest.raises(UserError, match="nothing was judged"):  # noqa: PT012 (the kill takes a moment)
            while True:
                assert doomed.judge(make_task(), RIGHT).passed
