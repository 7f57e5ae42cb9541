import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

from testbeam.bench import runner
from testbeam.cli.app import build_app
from testbeam.cli.run_config import RunConfig, read_run_config
from testbeam.cli.run_options import model_choice
from testbeam.errors import UserError
from testbeam.files import write_text

OWN = """
task = "cms"
agent = "react"
model = "mockllm/model"
out = "runs"
epochs = 3
time-limit = "45m"
audit = false
without = ["xsec"]
[model-arg]
reasoning_effort = "high"
temperature = 0.5
"""
SITE = """compute: slurm
account: 01234
partition: cpu
constraint: null
cpus: 128
walltime: 04:00:00
qos: regular
"""
THEIRS = """extends: ../site.yaml
task: sus-16-046_sim-TChiWg
runner: Claude
provider: anthropic
auth: api
model: some-model
effort: high
sandbox: singularity
qos: long
tool_policy:
  disabled: [Delphes]
"""


@pytest.fixture
def planned(cli, monkeypatch):
    """The arguments that `testbeam run` hands on."""
    seen = {}

    def keep(request, out, **named):
        seen.update(vars(request), out=out, **named)
        return []

    monkeypatch.setattr(runner, "run_request", keep)
    monkeypatch.setattr("testbeam.bench.slurm.Slurm", lambda options, jobs: options)

    def of(*flags):
        outcome = cli("run", *flags)
        assert outcome.code == 0, outcome.stderr
        return dict(seen)

    return of


def test_a_file_can_set_every_flag():
    parameters = {each.name for each in get_command(build_app()).commands["run"].params}
    assert parameters ^ set(RunConfig.model_fields) == {"config", "as_json", "format_version"}


def test_a_file_gives_what_its_flags_give(planned):
    write_text(Path("setups/own.toml"), OWN)
    flags = "cms --agent react --model mockllm/model --out setups/runs --epochs 3 --time-limit 45m --no-audit"
    flags += " --without xsec --model-arg reasoning_effort=high --model-arg temperature=0.5"
    assert planned("--config", "setups/own.toml") == planned(*flags.split())


def test_flags_override_a_file_and_add_to_its_lists(planned, task):
    write_text(Path("own.toml"), OWN)
    seen = planned(
        task, "--epochs", 1, "--without", "paper", "--model-arg", "temperature=1", "--config", "own.toml"
    )
    assert (seen["tasks"], seen["epochs"], seen["protocol"].without) == ([task], 1, ("paper", "xsec"))
    assert seen["model"].arguments == {"reasoning_effort": "high", "temperature": 1}


def test_yaml_gives_what_toml_gives(planned):
    write_text(Path("own.toml"), OWN)
    flat = OWN.partition("[model-arg]")[0].replace(" = ", ": ")
    write_text(Path("own.yaml"), flat + "Model_Arg: {reasoning_effort: high, temperature: 0.5}\ncores:\n")
    assert planned("--config", "own.yaml") == planned("--config", "own.toml")


def test_a_config_of_collider_bench(planned, task):
    write_text(Path("site.yaml"), SITE)
    write_text(Path("configs/claude.yaml"), THEIRS)
    seen = planned("--config", "configs/claude.yaml", "--out", "runs")
    assert (seen["tasks"], seen["agent"], seen["model"].name) == (
        [task],
        "claude-code",
        "anthropic/some-model",
    )
    assert seen["model"].arguments == {"reasoning_effort": "high"}
    protocol = seen["protocol"]
    assert (protocol.sandbox, protocol.without, protocol.cores) == ("apptainer", ("delphes",), 128)
    assert seen["dispatch"] == {"account": "01234", "partition": "cpu", "qos": "long", "time": "04:00:00"}
    assert planned("--config", "configs/claude.yaml", "--out", "runs", "--no-slurm")["dispatch"] is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("runner: aider", "`runner: aider` cannot be honoured"),
        ("auth: oauth", "`auth: oauth` cannot be honoured"),
        ("sandbox: none", "`sandbox: none` cannot be honoured"),
        ("effort: 8000", "`effort: 8000` cannot be honoured"),
        ("compute: lsf", "`compute: lsf` cannot be honoured"),
        ("tool_policy: {disabled: [pythia]}", "`tool_policy.disabled: pythia` cannot be honoured"),
        ("tool_policy: {enabled: [x]}", "tool_policy.enabled is not a known key"),
        ("runner: codex\nagent: react", "sets agent both"),
        ("epoch: 3", "epoch is not a known key. Use epochs"),
        ("time-limit: 1h\ntime_limit: 2h", "twice"),
        ("time_limit: [90]", "time_limit"),
        ("cores: yes", "cores"),
        ("cores: true", "cores"),
        ("format_version: 2", "newer"),
        ("extends: run.yaml", "leads back to itself"),
        ("extends: absent.yaml", "absent.yaml: cannot be read"),
        ("- a list", "one YAML table"),
        ("", "one YAML table"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(text, words):
    write_text(Path("run.yaml"), text)
    with pytest.raises(UserError, match=words):
        read_run_config(Path("run.yaml"))


SCALARS = st.booleans() | st.integers(-99, 99) | st.text("abc.", min_size=1, max_size=4)


@given(st.dictionaries(st.text("abc", min_size=1), SCALARS | st.lists(SCALARS), min_size=1))
def test_a_models_arguments_keep_their_types(arguments):
    write_text(Path("run.yaml"), json.dumps({"model_arg": arguments}))
    assert (
        model_choice("m", None, read_run_config(Path("run.yaml"))["model_arg"], None).arguments == arguments
    )
