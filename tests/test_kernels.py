"""Libraries of kernels: each memory check and status on a planted fault, from `fuzz` to repro.cpp."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import onnx
import pytest
from commands import OPSIEVE, check, opsieve, summary_of

KERNELS = f"plugin:{OPSIEVE.parent.parent / 'lib/opsieve/faulty_kernels.so'}"


def fuzz(folder: Path, fault: str, *options: Any, cases: int = 150) -> dict[str, Any]:
    fixed = ("--target", KERNELS, "--seed", 1, "--jobs", 1, "--max-elements", 1024)
    result = opsieve(
        "fuzz", *fixed, "--option", f"fault={fault}", "--cases", cases, "--out", folder, *options
    )
    summary: dict[str, Any] = summary_of(folder)
    assert result.returncode == (1 if summary["findings"] else 0), result.stderr
    return summary


def only_finding(folder: Path, summary: dict[str, Any]) -> Path:
    assert len(summary["findings"]) == 1, summary["findings"]
    return folder / "findings" / str(summary["findings"][0]["id"])


def compiled(finding: Path, *flags: str) -> Path:
    """Follows the first line of repro.cpp, in a folder that holds nothing else."""
    folder = finding.parent.parent / "elsewhere"
    folder.mkdir(exist_ok=True)
    shutil.copy(finding / "repro.cpp", folder)
    command = (folder / "repro.cpp").read_text().splitlines()[0].removeprefix("// ").split(" && ")[0]
    subprocess.run([*command.split(), *flags], cwd=folder, check=True)
    return folder / "repro"


def status_of(program: Path, **environment: str) -> int:
    return subprocess.run([program], env={**os.environ, **environment}, timeout=60).returncode


def model(path: Path, text: str) -> Path:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}'), path)
    return path


@pytest.mark.parametrize(
    ("fault", "options"),
    [("none", ()), ("none", ("--nodes", 10)), ("none", ("--option", "device=1")), ("cache", ())],
)
def test_right_kernels_give_no_finding(tmp_path: Path, fault: str, options: tuple[Any, ...]) -> None:
    summary = fuzz(tmp_path, fault, *options, cases=600)
    assert summary["findings"] == []
    assert summary["statuses"]["ok"] == 600
    assert summary["unsupported"] < 200
    assert summary["invalid_statuses"]["bad parameter"] > 0
    assert sorted(summary["operators_in_scope"]) == ["Add", "Neg", "Relu", "Sub"]


# The last column says whether to compile repro.cpp, which takes a second: once per section that it can have.
FAULTS = [
    ("write_past", "write-outside", "write 1 byte past the end of output Y", True),
    ("write_before", "write-outside", "write 1 byte before the start of output Y", False),
    ("read_past", "read-outside", "read 1 byte past the end of input X", True),
    ("read_before", "read-outside", "read 1 byte before the start of input X", False),
    ("workspace_overrun", "write-outside", "write 1 byte past the end of the workspace", False),
    ("stale_workspace", "wrong-value", "in place of", False),
    ("unwritten", "unwritten", "element [4] of output Y is never written (1 of 5 elements)", True),
    ("accumulates", "wrong-value", "unexpected NaN", True),
    ("gap", "gap-written", "write to a gap of output Y", True),
    ("padding", "gap-written", "write to the padding of output Y", False),
    ("input", "input-changed", "input X was written to", True),
    ("input_gap", "input-changed", "input X was written to", False),
    ("misaligned", "crash", "SIGABRT", False),
    ("in_place", "wrong-value", "in place of", False),
    ("leak", "leak", "left about 32 bytes on the heap", True),
    ("bad_parameter", "bad-parameter", "the tensor is too long", True),
    ("internal_error", "internal-error", "no tiling was found", False),
    ("device_fault", "device-fault", "core 3 raised an exception", False),
    ("timed_out", "timed-out", "the stream did not finish", False),
]


@pytest.mark.parametrize(("fault", "kind", "words", "compiles"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_is_one_small_finding(
    tmp_path: Path, fault: str, kind: str, words: str, compiles: bool
) -> None:
    summary = fuzz(tmp_path, fault, "--ops", "Relu", "--dtypes", "float32", cases=300)
    if fault == "unwritten":  # in place there is no poison, and the element shows as a wrong value
        summary["findings"] = [
            found
            for found in summary["findings"]
            if "over_input" not in (tmp_path / "findings" / found["id"] / "case.txtpb").read_text()
        ]
    finding = only_finding(tmp_path, summary)
    record = json.loads((finding / "finding.json").read_text())
    assert record["kind"] == kind
    assert words in record["failure"]["message"]
    assert not (finding / "model.onnx").exists()
    assert "| X of Relu |" in (finding / "report.md").read_text()
    assert opsieve("replay", finding).returncode == 1
    assert opsieve("replay", finding, "--option", "fault=none").returncode == 0
    if compiles:
        program = compiled(finding)
        assert (status_of(program), status_of(program, FAULTY_KERNELS_FIXED="1")) == (1, 0)


def test_statuses_are_counted_apart_and_a_faulted_device_gets_a_new_worker(tmp_path: Path) -> None:
    statuses = fuzz(tmp_path, "device_fault")["statuses"]
    assert statuses["device fault"] > 0
    assert statuses["ok"] > 50
    assert "refused" not in statuses  # which the plug-in answers after a fault


def test_canaries_come_back_from_a_device(tmp_path: Path) -> None:
    finding = only_finding(
        tmp_path, fuzz(tmp_path, "write_past", "--option", "device=1", "--option", "source=1")
    )
    assert "write 1 byte past the end of output Y" in (finding / "report.md").read_text()
    assert status_of(compiled(finding)) == 1


def test_the_repro_uses_the_library_alone_where_the_target_gives_source(tmp_path: Path) -> None:
    finding = only_finding(
        tmp_path, fuzz(tmp_path, "write_past", "--option", "source=1", "--dtypes", "float32")
    )
    assert "dlopen" not in (finding / "repro.cpp").read_text()
    assert status_of(compiled(finding)) == 1
    assert status_of(compiled(finding, "-DFIXED")) == 0


def test_an_invalid_call_must_not_run_out_of_bounds(tmp_path: Path) -> None:
    findings = fuzz(tmp_path, "unchecked", "--ops", "Sub", cases=1500)["findings"]
    assert findings
    assert all("breaks the rule" in finding["title"] for finding in findings)


def test_check_and_shrink_take_a_model(tmp_path: Path) -> None:
    chain = "g(float[7,9] x) => (float[7,9] y) { a = Neg(x)\n b = Add(a, x)\n c = Relu(a)\n y = Sub(c, b) }"
    path = model(tmp_path / "chain.onnx", chain)
    lacking = model(tmp_path / "lacking.onnx", "g(float[2] x) => (float[2] y) { y = Sin(x) }")
    assert [line["verdict"] for line in check(path, lacking, target=KERNELS)[1]] == ["pass", "unsupported"]
    out = tmp_path / "shrunk"
    result = opsieve("shrink", path, "--target", KERNELS, "--option", "fault=write_past", "--out", out)
    assert result.returncode == 1, result.stderr
    assert "float32[5] = Relu" in result.stdout
    assert "from 4 nodes to 1" in result.stdout
    assert opsieve("check", out, "--target", KERNELS, "--option", "fault=write_past").returncode == 1


def test_gen_writes_cases_that_the_target_runs(tmp_path: Path) -> None:
    assert opsieve("gen", "--target", KERNELS, "--cases", 30, "--out", tmp_path).returncode == 0
    assert [line["verdict"] for line in check(*tmp_path.iterdir(), target=KERNELS)[1]] == ["pass"] * 30


@pytest.mark.parametrize("options", [("--ops", "Conv"), ("--ops", "Neg", "--dtypes", "int32")])
def test_an_empty_scope_says_what_the_target_has(tmp_path: Path, options: tuple[str, ...]) -> None:
    result = opsieve("fuzz", "--target", KERNELS, *options, "--out", tmp_path)
    assert result.returncode == 2
    assert "Neg (float32)" in result.stderr


def test_a_sanitizer_can_be_preloaded_under_the_leak_check(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    monkeypatch.setenv("OPSIEVE_PRELOAD", runtime)
    path = model(tmp_path / "relu.onnx", "g(float[7] x) => (float[7] y) { y = Relu(x) }")
    assert opsieve("check", path, "--target", KERNELS).returncode == 0
    assert "leak" in opsieve("check", path, "--target", KERNELS, "--option", "fault=leak").stdout


def test_repro_makes_the_earlier_calls_that_a_failure_needs(tmp_path: Path) -> None:
    finding = only_finding(tmp_path / "out", fuzz(tmp_path / "out", "after_neg", cases=60))
    assert '"Neg"' in (finding / "earlier/0/case.txtpb").read_text()
    program = compiled(finding)
    assert (status_of(program), status_of(program, FAULTY_KERNELS_FIXED="1")) == (1, 0)
