"""Inspect's real providers, against a local server that speaks their protocols."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

RIGHT = "```python\ndef f(x):\n    return 2 * x\n```"


def chat_completion(text):
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": 1000, "completion_tokens": 7, "total_tokens": 1007}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": "length"}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 400}},
    }


def anthropic_message(text):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "max_tokens",
        "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 7},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, body = self.server.failure
        if (text := self.server.reply()) is not None:
            shape = anthropic_message if "/messages" in self.path else chat_completion
            status, body = 200, {"id": "1", "created": 0, "model": request["model"], **shape(text)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for vendor in ("OPENAI", "OPENROUTER", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_API_KEY", "dummy-key")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        local.requests, local.reply = [], lambda: RIGHT
        local.failure = 401, {"error": {"message": "the key has expired"}}
        threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
        yield local
        local.shutdown()


@pytest.fixture
def run(cli, server, make_task, write_tasks, tmp_path):
    common = ["--tasks", write_tasks(make_task()), "--output", tmp_path / "run.json", "--max-tokens", 50]
    common += ["--base-url", f"http://127.0.0.1:{server.server_port}/v1", "--max-retries", 0, "--json"]
    return lambda flags: cli("codegen", "run", *common, *flags.split())


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--generator openai --model meta-llama/llama-3.1-70b-instruct", "meta-llama/llama-3.1-70b-instruct"),
        ("--model openrouter/meta-llama/llama-3.1-70b-instruct", "meta-llama/llama-3.1-70b-instruct"),
        ("--model anthropic/claude-haiku-4-5", "claude-haiku-4-5"),
    ],
)
def test_each_provider_is_asked_as_told_and_its_cached_tokens_count_once(run, server, tmp_path, flags, name):
    results = run(f"{flags} --strategies linear_retry --temperature 0.3").json
    (request,), (attempt,) = server.requests, results["attempts"]
    assert (request["model"], request["max_tokens"]) == (name, 50)
    # Anthropic's API has no temperature.
    assert request.get("temperature") == (None if "anthropic" in flags else 0.3)
    assert ["Double x." in json.dumps(message) for message in request["messages"]] == [True]
    assert (attempt["passed"], attempt["tokens"], attempt["truncated"]) == (True, 1007, 1)
    assert not results["smoke_test"]
    assert "dummy-key" not in json.dumps(results) + (tmp_path / "run.journal.jsonl").read_text()


def test_a_stage_is_drawn_concurrently_and_each_sample_has_its_own_seed(run, server, cli, tmp_path):
    all_three = threading.Barrier(3)
    server.reply = lambda: (all_three.wait(60), RIGHT)[1]
    assert run("--generator openai --model m --strategies ogsr --branch 3").code == 0
    assert len({request["seed"] for request in server.requests}) == 3
    assert cli("codegen", "pareto", tmp_path / "run.json", "--output", tmp_path / "plot.svg").code == 0
    assert "Tokens a task" in (tmp_path / "plot.svg").read_text()


def test_a_failed_request_is_no_wrong_answer_and_the_run_resumes_without_paying_twice(run, server, tmp_path):
    server.reply = iter(["f = 1", "f = 2", None, RIGHT]).__next__
    flags = "--generator openai --model m --strategies linear_retry"
    stopped = run(flags)
    assert (stopped.code, "the key has expired" in stopped.stderr) == (1, True)
    assert not (tmp_path / "run.json").exists()
    (attempt,) = run(flags).json["attempts"]
    assert (attempt["passed"], attempt["oracle_calls"], len(server.requests)) == (True, 3, 4)


@pytest.mark.parametrize(("status", "cause"), [(400, "not now"), (500, "not now"), (200, "not a completion")])
def test_any_other_failure_is_a_short_message(run, server, status, cause):
    server.reply, server.failure = lambda: None, (status, {"error": {"message": "not now"}})
    stopped = run("--generator openai --model m --strategies linear_retry")
    assert (stopped.code, cause in stopped.stderr.splitlines()[0]) == (1, True)


def test_a_missing_key_or_a_bare_name_is_explained_and_binds_no_later_run(run, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    assert "OPENROUTER_API_KEY" in run("--model openrouter/a/b").stderr
    assert "--generator openai" in run("--model gpt-4o").stderr
    assert run("--generator openai --model gpt-4o").code == 0


def test_the_system_prompt_and_model_arguments_are_sent_and_openrouter_is_a_flag(run, server, tmp_path):
    (tmp_path / "system.txt").write_text("Be exact.\n")
    flags = f"--generator openai --openrouter --model a/b --system-prompt @{tmp_path / 'system.txt'}"
    settings = run(f"{flags} --strategies linear_retry --model-arg top_p=0.5 api_key=planted").json[
        "settings"
    ]
    (request,) = server.requests
    assert (request["model"], request["top_p"], request["messages"][0]["content"]) == (
        "a/b",
        0.5,
        "Be exact.",
    )
    assert (settings["model"], settings["model_args"]) == ("openrouter/a/b", {"top_p": 0.5})


def test_runs_that_differ_in_arguments_address_or_tasks_stay_apart(
    run, server, cli, make_task, write_tasks, tmp_path
):
    flags = "--generator openai --model m --strategies linear_retry"
    run(flags)
    changes = {
        "--model-arg top_p=0.5": "top_p=0.5",
        f"--base-url http://127.0.0.1:{server.server_port}/v2": "/v2",
        "--system-prompt Hello": "system prompt",
    }
    for number, change in enumerate(changes):
        refused = run(f"{flags} {change}")
        assert (refused.code, f"was sampled with {change.split()[0]}" in refused.stderr) == (1, True)
        assert run(f"{flags} {change} --output {tmp_path / f'{number}.json'}").code == 0
    write_tasks(make_task(prompt="Double it."))
    run(f"{flags} --output {tmp_path / '3.json'}")
    assert len(server.requests) == 5
    files = [tmp_path / f"{name}.json" for name in (0, 1, 2, 3, "run", "run")]
    plotted = cli("codegen", "pareto", *files, "--output", tmp_path / "plot.svg", "--json").json["measured"]
    labels = [each["label"] for each in plotted]
    assert len(set(labels)) == len(labels) == 5
    assert all(shown in label for shown, label in zip(changes.values(), labels, strict=False))
