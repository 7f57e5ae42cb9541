"""The judge's plumbing, against a scripted server. These say nothing about any real model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "dummy-key-for-tests"
CLAIMS = [{"claim": "a", "supported": True}] * 3 + [{"claim": "b", "supported": False}]
ASSESSMENTS = {
    "good": f"```json\n{json.dumps({'claims': CLAIMS, 'passage_helps': [True, False, False, False]})}\n```",
    "declined": json.dumps({"claims": [], "passage_helps": [False] * 4}),
    "short": json.dumps({"claims": CLAIMS, "passage_helps": [True]}),
    "prose": "It all looks fine to me.",
}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        material = json.loads(request["messages"][-1]["content"])
        self.server.calls.append(material)
        kind = material["question"].split()[0]
        status, reply = 401, {"error": {"message": f"Incorrect key {KEY}"}}
        if kind in ASSESSMENTS:
            message = {
                "role": "assistant",
                "content": ASSESSMENTS[kind]
                if "answer" in material
                else 'Tubes [1: "drift tubes"], or [2: "wires"].',
            }
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            status, reply = 200, {"id": "1", "model": "m", "object": "chat.completion", "choices": [choice]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def judged(cli, notes_db, jsonl, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(questions, *options):
            queries = jsonl(
                "q.jsonl", [{"id": q, "query": q, "relevant_path_patterns": "muons"} for q in questions]
            )
            judge = (
                "--model",
                "openai-api/local/m",
                "--base-url",
                f"http://127.0.0.1:{server.server_port}/v1",
            )
            command = ("retrieval", "eval", "--rag-db", notes_db, "--queries", queries, "--json", "--ragas")
            if not questions:
                command = ("retrieval", "ask", "--rag-db", notes_db, "--json")
            return cli(*command, *judge, *options), server.calls

        yield run
        server.shutdown()


def test_ask_checks_the_citations_of_a_model_behind_a_server(judged):
    outcome, _ = judged([], "good question: what measures muons?")
    assert outcome.json["answer"].startswith("Tubes [detector/muons.md], or [not verified: ")
    assert (outcome.code, [each["verified"] for each in outcome.json["citations"]]) == (1, [True, False])
    refused, _ = judged([], "refused")
    assert (refused.code, "gave no reply" in refused.stderr, KEY in refused.stderr) == (1, True, False)


def test_unusable_verdicts_are_left_out_and_counted(judged):
    outcome, _ = judged(["good", "declined", "short", "prose", "refused"])
    ragas = outcome.json["ragas"]
    assert (outcome.code, ragas["faithfulness"], ragas["context_relevance"]) == (0, 0.75, 0.125)
    assert ragas["judged"] == {"faithfulness": 1, "context_relevance": 2}
    assert [bool(row["problem"]) for row in ragas["per_query"]] == [False, True, True, True, True]
    assert KEY not in outcome.stdout


def test_the_cap_bounds_the_calls(judged):
    outcome, calls = judged([f"good {n}" for n in range(6)], "--ragas-max-queries", 2)
    assert (outcome.json["ragas"]["queries"], len(calls), outcome.json["counts"]["scored"]) == (2, 4, 6)


def test_a_judge_that_never_answers_fails_the_command_but_keeps_the_scores(judged):
    outcome, _ = judged(["refused muons"])
    assert (outcome.code, outcome.json["aggregate"]["mrr"], outcome.json["ragas"]["faithfulness"]) == (
        1,
        1,
        None,
    )
    assert "judged no query" in outcome.stderr
