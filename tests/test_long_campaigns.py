"""What a campaign must survive: kills, a full disk, unruly targets, and targets that keep state."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
from commands import FAULTY, HEALTHY, OPSIEVE, environment, fuzz, ids_in, opsieve, summary_of


def processes_naming(text):
    def names_it(process):
        try:
            return text.encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if names_it(process)]


def test_a_killed_campaign_keeps_what_it_announced_and_leaves_no_worker(tmp_path):
    fault = f"value:Sin,crash:Abs,refuse:Neg,orphan:Transpose,none:{tmp_path.name[-20:]}"
    command = [OPSIEVE, "fuzz", "--target", FAULTY, *HEALTHY, "--time", "1h", "--out", tmp_path]
    announced, delays = set(), random.Random(1)
    for _ in range(8):
        with subprocess.Popen(
            command, env=environment(fault), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            assert "fuzzing" in process.stderr.readline()
            time.sleep(delays.uniform(0, 0.5))
            process.kill()
            announced |= {line.split()[1].rstrip(":") for line in process.stdout if line.startswith("found")}
    before = summary_of(tmp_path)["cases"]
    assert fuzz(tmp_path, "--cases", 50, fault=fault).returncode == 1
    assert summary_of(tmp_path)["cases"] == before + 50
    assert announced and announced <= {path.name for path in tmp_path.glob("*/*") if path.is_dir()}
    assert "0 are fixed" in opsieve("replay", tmp_path, fault=fault).stdout
    deadline = time.monotonic() + 30
    while processes_naming(fault) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert processes_naming(fault) == []


def test_a_full_disk_is_named_and_damages_nothing(tmp_path):
    fuzz(tmp_path, "--cases", 30, fault="value:Sin")
    before = summary_of(tmp_path)
    (tmp_path / ".summary.json.part").symlink_to("/dev/full")
    result = fuzz(tmp_path, "--time", "1h", fault="value:Sin")
    assert result.returncode == 2
    assert "summary.json" in result.stderr and "No space left on device" in result.stderr
    assert fuzz(tmp_path, "--cases", 30, fault="value:Sin").returncode == 1
    assert ids_in(tmp_path) >= {finding["id"] for finding in before["findings"]} != set()
    assert summary_of(tmp_path)["cases"] >= 60


@pytest.mark.parametrize("fault", ["flood", "chatter", "fork", "orphan", "scribble", "patricide"])
def test_an_unruly_target_does_not_stop_a_campaign(tmp_path, fault):
    options = ["--cases", 25, "--nodes", 1, "--jobs", 1, "--timeout", "300ms"]
    assert fuzz(tmp_path, *options, fault=f"{fault}:Sin").returncode in (0, 1)
    summary = summary_of(tmp_path)
    assert summary["cases"] == 25
    assert all(finding["title"].startswith("Sin") for finding in summary["findings"]), summary["findings"]


def test_going_on_recalls_a_cause_only_while_the_target_has_it(tmp_path):
    options = ["--cases", 200, "--nodes", 1, "--jobs", 1]
    fuzz(tmp_path, *options, fault="value:Sin")
    (first,) = summary_of(tmp_path)["findings"]
    result = fuzz(tmp_path, "--cases", 1, "--ops", "Neg", fault="value:Sin")
    assert (result.returncode, result.stdout.count("found ")) == (1, 0)

    def passed():
        return summary_of(tmp_path)["reach"]["operators"]["Sin"]["float32"]["passed"]

    before = passed()
    assert fuzz(tmp_path, *options).returncode == 0
    assert passed() - before > 25
    assert ids_in(tmp_path) == {first["id"]}


@pytest.mark.parametrize(("fault", "kind"), [("stale", "wrong-value"), ("brittle", "crash")])
def test_a_failure_that_needs_an_earlier_case_is_stored_with_it(tmp_path, fault, kind):
    plan = f"{fault}:Sin,primer:Abs"
    fuzz(tmp_path, "--cases", 60, "--nodes", "1..3", "--jobs", 1, fault=plan)
    (finding,) = summary_of(tmp_path)["findings"]
    assert finding["kind"] == kind and "after an earlier case" in finding["title"]
    folder = tmp_path / "findings" / finding["id"]
    assert len(json.loads((folder / "finding.json").read_text())["earlier"]) == 1
    for model, op in (("model.onnx", "Sin"), ("earlier/0/model.onnx", "Abs")):
        assert [node.op_type for node in onnx.load(folder / model).graph.node] == [op]
    assert "Abs" in (folder / "report.md").read_text()
    assert opsieve("check", folder, "--target", FAULTY, fault=plan).returncode == 0
    for planted, status in ((plan, 1), (f"{fault}:Sin", 0)):
        assert opsieve("replay", folder, fault=planted).returncode == status
        assert (
            subprocess.run([sys.executable, folder / "repro.py"], env=environment(planted)).returncode
            == status
        )


def test_a_crash_that_comes_of_wear_is_one_finding(tmp_path):
    plan = "weary:Sin,weary:Neg"
    fuzz(tmp_path, "--cases", 100, "--nodes", 1, "--jobs", 1, fault=plan)
    (finding,) = summary_of(tmp_path)["findings"]
    assert finding["title"].startswith("Graph: crash after")
    assert opsieve("replay", tmp_path, fault=plan).returncode == 1
