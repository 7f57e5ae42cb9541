"""Outages, overflows and agents that make no call."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageTool, ChatMessageUser
from inspect_ai.model._providers import providers
from inspect_ai.tool import ToolCall
from packaging.requirements import Requirement
from packaging.version import Version

from testbeam.agents import long_runs
from testbeam.agents.long_runs import ContextTrimmer
from testbeam.bench.record import read_record

pytestmark = pytest.mark.usefixtures("no_plot")


def test_an_outage_of_many_retries_costs_no_work(run, model, server, monkeypatch):
    monkeypatch.setattr(long_runs, "LONGEST_PAUSE_SECONDS", 0)
    server.script = ["echo once >> visits"]
    server.failing = lambda number: 2 <= number < 22
    flags = model()
    del flags[flags.index("max_retries=0") - 1 : flags.index("max_retries=0") + 1]
    summary = run("react", *flags)
    assert (summary["usage"]["calls"], read_record(summary["dir"]).failed_attempts) == (2, [])
    assert "the model gave no answer" in summary["stderr"]


@pytest.mark.parametrize(("command", "status"), [("true", "finished"), ("no-such-client", "error")])
def test_only_a_command_that_succeeds_may_leave_its_model_uncalled(run, model, command, status):
    summary = run("command", "--command", command, *model(), "--retries", 0, code=int(status == "error"))
    assert summary["status"] == status


def conversation(turns, task="task"):
    messages = [ChatMessageSystem(content="rules"), ChatMessageUser(content=task)]
    for turn in map(str, range(turns)):
        messages.append(ChatMessageAssistant(content="", tool_calls=[ToolCall(turn, "bash", {"n": turn})]))
        messages.append(ChatMessageTool(content=turn, tool_call_id=turn))
    return messages


@given(st.integers(0, 40))
def test_trimming_keeps_the_task_and_whole_turns_until_only_the_last_is_left(turns):
    trimmer, messages = ContextTrimmer(), conversation(turns)
    kept = trimmer.fit(messages)
    assert kept == messages
    while trimmer.drop_more(messages):
        before, kept = kept, trimmer.fit(messages)
        assert len(kept) < len(before)
        assert kept == messages[:2] + messages[2 - len(kept) :]
        assert kept[2].role == "assistant"
    assert len(kept) == 2 + 2 * min(turns, 1)


def test_a_cut_lasts_for_its_own_conversation_only():
    trimmer = ContextTrimmer()
    assert trimmer.drop_more(conversation(10)) == 3
    assert trimmer.fit(conversation(12))[3].text == "3"
    assert trimmer.fit(conversation(12, "a sub-agent's task"))[3].text == "0"


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "google"])
def test_our_bounds_admit_no_client_that_inspect_refuses(monkeypatch, vendor):
    wanted = {}
    monkeypatch.setattr(
        providers, "verify_required_version", lambda _, name, least: wanted.update({name: least})
    )
    getattr(providers, f"validate_{vendor}_client")("test")
    ((name, least),) = wanted.items()
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    ours = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["gemini"]])
    (bound,) = next(each for each in ours if each.name == name).specifier
    assert Version(bound.version) >= Version(least)
