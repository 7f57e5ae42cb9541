import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from matplotlib.figure import Figure

from testbeam.errors import UserError
from testbeam.models.lookup import find_model
from testbeam.recast import scan
from testbeam.recast.grid import grid_points
from testbeam.report.exclusion import draw_exclusion

SEARCH, GRID, EVENTS = "CMS-SUS-16-047", ["1400,2200", "500:1500:500"], 60


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    return folder, scan(SEARCH, "T6gg", GRID, folder, events=EVENTS, jobs=1, cache=False)


@pytest.mark.parametrize("axes", [["800:1000:100", "0,850"], ["LSP=850, 0", "stop=800,900:1050:100"]])
def test_a_grid_leaves_out_closed_decays(axes):
    points, left_out = grid_points(find_model("T2tt"), axes)
    assert [point.masses for point in points] == [(800, 0), (900, 0), (1000, 0), (1000, 850)]
    assert len(left_out) == 2


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["800"], "one axis for each"),
        (["stop=800", "stop=900"], "one axis for each"),
        (["800:900", "0"], "not part of a grid"),
        (["nan", "0"], "not part of a grid"),
        (["900:800:10", "0"], "STOP at least START"),
        (["0:1e12:1", "0"], "more than 10,000"),
        (["1:999:1", "1:999:1"], "more than 10,000"),
        (["100", "90"], "No point"),
    ],
)
def test_faulty_grids(axes, message):
    with pytest.raises(UserError, match=message):
        grid_points(find_model("T2tt"), axes)


def test_the_same_command_resumes_and_draws(cli, local):
    folder, rows = local
    assert [row["excluded"] for row in rows] == [True, True, False, False, False]
    (damaged,) = folder.glob("points/*/T6gg_2200_500.json")
    damaged.write_text('{"format_')
    outcome = cli(
        "scan",
        SEARCH,
        "T6gg",
        "--grid",
        *GRID,
        "--out",
        folder,
        "--events",
        EVENTS,
        "--jobs",
        1,
        "--no-cache",
        "--json",
    )
    assert "4 kept from before, 1 to do" in outcome.stderr
    assert outcome.json == rows == json.loads((folder / "scan.json").read_text())
    assert (folder / "exclusion.png").read_bytes().startswith(b"\x89PNG")


def test_a_changed_cut_is_not_served_old_points_and_an_empty_point_has_no_limit(tmp_path):
    analysis = tmp_path / "mine.py"
    rows = []
    for cut in (100, 99999):
        analysis.write_text(
            "from testbeam.selection import Analysis, Cutflow, Region\n"
            f"select = lambda e: {{'SR': Cutflow(e).cut('hard', e.ptmiss.pt > {cut}).fill(e.ptmiss.pt)}}\n"
            "region = Region('SR', 'pTmiss', [0], observed=[1], background=[1], background_error=[0])\n"
            "ANALYSIS = Analysis(id='mine', luminosity_fb=1, regions=[region], select=select)\n"
        )
        rows += scan(analysis, "TChiWg", ["700"], tmp_path, max_events=30, jobs=1, cache=False)
    assert [row["observed_pb"] is None for row in rows] == [False, True]
    assert "None of 30 events passed" in rows[1]["warnings"][0]


def made_up_row(stop, lsp, ratio):
    band = ratio and [ratio * factor for factor in (0.5, 0.7, 1, 1.4, 2)]
    limits = {"observed_pb": ratio, "expected_band_pb": band, "theory_pb": 1}
    return {"analysis": "$a", "point": "T2tt_", "masses": {"stop": stop, "lsp": lsp}, **limits}


def test_the_contour_lies_where_the_limit_meets_the_theory():
    rows = [
        made_up_row(stop, lsp, 2 ** ((stop - 930) / 100)) for stop in (800, 1000, 1200) for lsp in (0, 300)
    ]
    axes = draw_exclusion(Figure(), [*rows, made_up_row(1400, 0, None)])
    observed = next(artist for artist in axes.collections if hasattr(artist, "levels"))
    assert observed.get_paths()[0].vertices[:, 0] == pytest.approx(930)


@pytest.mark.parametrize("masses", [[(800, 0)], [(800, 0), (900, 0)], [(800, 600), (900, 700), (1000, 800)]])
def test_points_on_a_line_are_drawn_against_the_mass(masses):
    assert draw_exclusion(Figure(), [made_up_row(*each, 2) for each in masses]).get_yscale() == "log"


@contextmanager
def dask_cluster(folder):
    """A real scheduler and two worker processes on loopback."""
    contact = folder / "scheduler.json"
    common = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        contact,
    )
    worker = ("worker", "--nthreads", 1, "--no-nanny", "--local-directory", folder)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, (*role, *common))],
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        for role in (("scheduler", "--port", 0), worker, worker)
    ]
    try:
        from distributed import Client

        while not contact.exists() and processes[0].poll() is None:
            time.sleep(0.1)
        with Client(scheduler_file=str(contact), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(local, tmp_path):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    with dask_cluster(tmp_path) as (client, workers):
        pids = client.run(os.getpid)
        killed = []

        def kill_a_busy_worker(message):
            if message.startswith("[1/"):
                busy = max(client.processing().items(), key=lambda item: len(item[1]))
                killed.extend(busy[1])
                next(worker for worker in workers if worker.pid == pids[busy[0]]).kill()

        options = {"scheduler": client.scheduler.address, "progress": kill_a_busy_worker}
        rows = scan(SEARCH, "T6gg", GRID, tmp_path / "out", events=EVENTS, cache=False, **options)
        assert killed
        assert client.scheduler_info()["n_workers"] == 1
    assert rows == local[1]


def test_where_a_third_mass_varies_the_contour_holds_for_all_its_values():
    rows = [
        made_up_row(stop, lsp, factor * 2 ** ((stop - 1030) / 100))
        for stop in (800, 1200)
        for lsp in (0, 300)
        for factor in (1, 2)
    ]
    rows = [row | {"masses": row["masses"] | {"third": index % 2}} for index, row in enumerate(rows)]
    observed = next(each for each in draw_exclusion(Figure(), rows).collections if hasattr(each, "levels"))
    assert observed.get_paths()[0].vertices[:, 0] == pytest.approx(930)
