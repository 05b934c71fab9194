"""fuzz, gen and replay, on ONNX Runtime with and without planted faults."""

import os
import pty
import signal
import subprocess
from pathlib import Path

import onnx
import onnxruntime
import pytest
from commands import FAULTY, HEALTHY, OPSIEVE, check, fuzz, opsieve, summary_of


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_healthy_runtime_gives_no_finding(tmp_path):
    assert fuzz(tmp_path, "--cases", 500, target="onnxruntime").returncode == 0
    summary = summary_of(tmp_path)
    assert summary["cases"] == 500 < summary["executions"]
    assert summary["findings"] == []
    assert summary["judged_share"] > 0.95
    assert summary["target_seconds"] > 0
    assert set(summary["reach"]["operators"]) == {"Neg", "Abs", "Sin", "Transpose"}


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("value", "wrong-value"),
        ("shape", "wrong-shape"),
        ("type", "wrong-type"),
        ("input", "input-changed"),
        ("crash", "crash"),
        ("hang", "hang"),
        ("memory", "memory"),
        ("refuse", "refused"),
    ],
)
def test_each_verdict_is_reached_and_the_campaign_goes_on(tmp_path, fault, kind):
    limits = {"hang": ["--timeout", "100ms"], "memory": ["--memory-limit", "48MB"]}.get(fault, [])
    result = fuzz(tmp_path, "--cases", 40, "--nodes", "1..2", "--jobs", 1, *limits, fault=f"{fault}:Sin")
    assert result.returncode == 1, result.stderr
    summary = summary_of(tmp_path)
    assert summary["cases"] == 40
    assert {finding["kind"] for finding in summary["findings"]} == {kind}
    assert summary["reach"]["operators"]["Neg"]["float32"]["passed"] > 0
    folder = tmp_path / "findings" / summary["findings"][0]["id"]
    assert "Sin" in [node.op_type for node in onnx.load(folder / "model.onnx").graph.node]
    assert opsieve("replay", folder, *limits, fault=f"{fault}:Sin").returncode == 1
    assert opsieve("replay", folder).returncode == 0


def test_a_missing_kernel_is_no_finding_and_is_avoided(tmp_path):
    assert fuzz(tmp_path, "--cases", 1000, "--nodes", 5, fault="unsupported:Sin").returncode == 0
    summary = summary_of(tmp_path)
    assert 0 < summary["unsupported"] < 50
    assert summary["reach"]["operators"]["Sin"]["float32"]["passed"] == 0


def test_a_run_that_judges_nothing_fails(tmp_path):
    arguments = ["fuzz", "--target", FAULTY, "--ops", "Sin", "--time", "1s", "--out", tmp_path]
    result = opsieve(*arguments, fault="unsupported:Sin")
    assert result.returncode == 3 and "planted lack of support" in result.stderr
    assert fuzz(tmp_path, "--library", tmp_path / "absent.so", target="onnxruntime").returncode == 3


def test_a_campaign_goes_on_in_its_folder(tmp_path):
    fuzz(tmp_path, "--cases", 30, fault="crash:Sin")
    first = summary_of(tmp_path)
    assert fuzz(tmp_path, "--cases", 30).returncode == 0
    second = summary_of(tmp_path)
    assert second["cases"] == 60
    assert second["findings"] == first["findings"] != []
    assert second["next_case"][0][1] >= first["next_case"][0][1] + 30
    other = fuzz(tmp_path, "--cases", 1, target="onnxruntime")
    assert other.returncode == 2
    assert "holds a campaign against plugin:" in other.stderr


def test_ctrl_c_ends_cleanly_and_a_terminal_gets_a_live_line(tmp_path):
    screen, terminal = pty.openpty()
    command = [OPSIEVE, "fuzz", "--target", "onnxruntime", *HEALTHY, "--time", "1h", "--out", tmp_path]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"\x1b[K") < 3:
            shown += os.read(screen, 4096)
        assert "another campaign" in fuzz(tmp_path, "--cases", 1, target="onnxruntime").stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    os.close(screen)
    assert summary_of(tmp_path)["cases"] > 0
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("target", [[], ["--target", "onnxruntime"]])
def test_gen_gives_the_same_bytes_whatever_the_jobs(tmp_path, target):
    for jobs in (1, 3):
        arguments = ["--cases", 120, "--seed", 5, "--max-elements", 256, "--jobs", jobs, *target]
        assert opsieve("gen", *arguments, "--out", tmp_path / str(jobs)).returncode == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    folders = sorted((tmp_path / "1").iterdir())
    assert len(folders) == 120
    for folder in folders:
        onnx.checker.check_model(folder / "model.onnx", full_check=True)
    status, lines = check(*folders, target="recorded")
    assert (status, {line["verdict"] for line in lines}) == (0, {"pass"})


CONFIG = """# what we test
target = "onnxruntime"
ops = ["Neg", "Abs"]
dtypes = "float32"
cases = 7
json = true
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_options_come_from_a_file_unless_typed(tmp_path, encoding, newline):
    config = tmp_path / "opsieve.toml"
    config.write_text(CONFIG, encoding=encoding, newline=newline)
    assert (
        opsieve("fuzz", "--cases", 40, "--config", config, "--seed", 1, "--out", tmp_path / "out").returncode
        == 0
    )
    summary = summary_of(tmp_path / "out")
    assert (summary["cases"], set(summary["reach"]["operators"])) == (40, {"Neg", "Abs"})


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("max_elements = 5", ":1: unknown key 'max_elements'; did you mean 'max-elements'?"),
        ('ops = ["Rleu"]', "did you mean 'Relu'?"),
        ('dtypes = ["flaot32"]', "did you mean 'float32'?"),
        ('nodes = "5..2"', "--nodes takes N or LO..HI"),
        ('time = "soon"', "--time"),
        ("[fuzz]\ncases = 1", "no sections"),
        ("cases = ", "opsieve.toml:1:"),
    ],
)
def test_a_bad_option_is_named(tmp_path, line, complaint):
    config = tmp_path / "opsieve.toml"
    config.write_text(line)
    result = opsieve("fuzz", "--target", "onnxruntime", "--config", config, "--out", tmp_path / "out")
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_support_table_is_that_of_the_declarations():
    table = opsieve("ops", "--markdown").stdout
    assert table.count("\n|") > 170
    assert table in (Path(__file__).parent.parent / "docs/operators.md").read_text()
    assert onnxruntime.__version__ in opsieve("targets").stdout


MOODY = """
import os
import time
import onnxruntime

class prepare:
    loaded = []

    def __init__(self, model):
        operators = {node.op_type for node in model.graph.node}
        self.loaded.append(operators)
        if os.environ["OPSIEVE_FAULT"] == "slow" and len(self.loaded) == 200:
            time.sleep(1.5)
        if os.environ["OPSIEVE_FAULT"] == "crash" and "Sin" in operators:
            os.abort()
        once = __file__ + "~"
        if os.environ["OPSIEVE_FAULT"] == "crash" and len(self.loaded) == 60 and not os.path.exists(once):
            open(once, "w").close()
            os.abort()
        self.session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(self, inputs):
        return self.session.run(None, {i.name: x for i, x in zip(self.session.get_inputs(), inputs)})
"""


def test_a_model_that_is_slow_once_is_no_hang(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    options = ["--cases", 250, "--jobs", 1, "--nodes", 1]
    result = fuzz(tmp_path / "out", *options, target=f"python:{tmp_path / 'moody.py'}", fault="slow")
    assert result.returncode == 0, result.stdout


def test_a_crash_that_does_not_repeat_is_kept_apart_from_one_that_does(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    options = ["--cases", 400, "--jobs", 1, "--nodes", 1]
    fuzz(tmp_path / "out", *options, target=f"python:{tmp_path / 'moody.py'}", fault="crash")
    assert [finding["title"] for finding in summary_of(tmp_path / "out")["findings"]] == ["Sin: crash"]
    assert list((tmp_path / "out/unrepeated").glob("*/case.txtpb"))


def test_no_library_is_loaded_from_the_current_folder(tmp_path, monkeypatch):
    for name in ("libonnx.so", "libstdc++.so.6"):
        (tmp_path / name).write_text("not a library")
    monkeypatch.chdir(tmp_path)
    assert fuzz("out", "--cases", 1, target="onnxruntime").returncode == 0
