"""Runs that are stopped, that collide, or that cannot write."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from shell import run

from offing.io.writing.atomic import dataset_writer


@pytest.fixture
def folder(tmp_path, sea, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sea.sst.to_netcdf("sea.nc")
    run("forecast sea.nc --days 2 --model damped")
    return tmp_path / "run"


def start(*options, first="pass"):
    lines = ["import resource, signal", "signal.signal(2, signal.default_int_handler)", first]
    code = "; ".join([*lines, "from offing.__main__ import main", "main()"])
    command = [sys.executable, "-B", "-c", code, "forecast", "sea.nc", *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    ("sign", "step"),
    [(signal.SIGINT, "Fitting"), (signal.SIGTERM, "Testing"), (signal.SIGKILL, "Writing")],
)
def test_a_stopped_run_leaves_the_earlier_results(sign, step, folder):
    before = contents(folder)
    with start() as process:
        next(line for line in process.stderr if step in line)
        process.send_signal(sign)
        told = process.stderr.read()
    assert contents(folder) == before and "Traceback" not in told
    assert sign == signal.SIGKILL or (process.returncode, "Stopped" in told) == (130, True)
    run("forecast sea.nc --days 2 --model damped")
    assert not [path for path in folder.iterdir() if path.is_dir()]


def test_a_full_disk_is_named_and_replaces_nothing(folder):
    before = contents(folder)
    with start(first="resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))") as process:
        told = process.stderr.read()
    assert process.returncode == 1 and "Traceback" not in told
    assert "(File too large). Nothing was replaced" in told
    assert contents(folder) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This system has no always-full device.")
def test_netcdf_does_not_call_a_full_disk_permission_denied(tmp_path, sea):
    (tmp_path / "full.nc").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left on device"):
        dataset_writer("field", sea.sst[:2].to_dataset())(tmp_path / "full.nc")


def test_two_runs_at_once_leave_one_whole_set(folder):
    with start("--days=3") as first, start("--days=4") as second:
        first.stderr.read(), second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0)
    assert len({xr.load_dataset(path).sizes["lead"] for path in folder.glob("*.nc")}) == 1


def test_a_users_zarr_copy_of_a_result_is_kept(folder):
    xr.load_dataset(folder / "forecast.nc").to_zarr(folder / "forecast.zarr", zarr_format=2)
    run("forecast sea.nc --days 2 --model damped")
    assert (folder / "forecast.zarr").is_dir()
