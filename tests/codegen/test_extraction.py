import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.oracles.code.extraction import extract_code, without_unfinished_line

CODE = "def f(x):\n    return 2 * x\n"
OLD = "def f(x):\n    return x\n"
PROSE = st.lists(st.sampled_from(["Here it is:", "", "It's `f(x)`.", "1. Double it", "**Note**"]), max_size=3)


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"


@given(
    PROSE,
    PROSE,
    st.sampled_from(["python", "Python", "py", "", " python3 "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_prose_around_a_block_is_dropped(before, after, language, newline):
    reply = "\n".join([*before, fenced(CODE, language), *after]).replace("\n", newline)
    assert extract_code(reply, "f") == CODE


@pytest.mark.parametrize(
    "reply",
    [
        CODE,
        f"```python\n{CODE}",
        f"```python\n{CODE.rstrip()}```",
        f"Here you are: ```python\n{CODE}```",
        f"~~~python\n{CODE}~~~",
        "1. The code:\n   ```python\n   def f(x):\n       return 2 * x\n   ```",
        f"The old code:\n{fenced(OLD)}The mended code:\n{fenced(CODE)}",
        fenced("pip install numpy\n", "bash")
        + fenced(CODE)
        + fenced("y = f(2)\nprint(y)\n")
        + fenced("4\n", ""),
        fenced(CODE) + "Or:\n```python\ndef f(x):\n    return (",
        f"Here is the function:\n\n{CODE}\nIt doubles x, as you asked.",
        f"Here is the function:\n\n{CODE}\nUse it so:\n{fenced('print(f(1))' + chr(10))}",
    ],
)
def test_the_function_is_found(reply):
    assert extract_code(reply, "f") == CODE


def test_imports_and_helpers_in_other_blocks_are_kept():
    helpers = "import math\nTWO = 2\n", "def g():\n    return TWO\n"
    reply = fenced(helpers[0]) + "Then:\n" + fenced(CODE) + "Where:\n" + fenced(helpers[1])
    assert extract_code(reply, "f") == "\n".join([*helpers, CODE])


def test_an_example_that_imports_the_function_is_dropped():
    assert extract_code(fenced(CODE) + fenced("from my_module import f\n"), "f") == CODE


def test_a_fence_in_a_docstring_is_not_the_end_of_the_code():
    module = 'def f(x):\n    """Use:\n    ```python\n    f(1)\n    ```\n    """\n    return 2 * x\n'
    assert extract_code(module, "f") == module
    assert extract_code(fenced(module), "f") == module


@pytest.mark.parametrize(
    "broken",
    ["def f(x):\n    y = x\n    return (y\n", f"{CODE}print(f(1)\n", f"# Doubles.\nif True\n{CODE}"],
)
def test_broken_code_stays_broken(broken):
    assert extract_code(fenced(broken), "f") == extract_code(broken, "f") == broken


@pytest.mark.parametrize("reply", ["(" * 10_000, "1" + "+1" * 50_000, "\0", "'\\d'", "`" * 200_000], ids=len)
def test_text_that_strains_the_parser_comes_back_as_it_is(reply):
    assert extract_code(reply, "f") == reply


def test_a_line_cut_after_the_function_is_dropped_but_not_one_within_it():
    assert without_unfinished_line(f"{CODE}print(f(") == without_unfinished_line(CODE) == CODE
    assert without_unfinished_line(f"{CODE}    print(") == f"{CODE}    print("
