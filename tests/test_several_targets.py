"""One campaign on several targets, and what a campaign learns of the forms that a target lacks."""

import json
from pathlib import Path

import pytest
from commands import FAULTY, opsieve, summary_of

SMALL = ["--dtypes", "float32", "--max-elements", "64", "--seed", "1", "--jobs", "1"]
HEALTHY = ["--ops", "Neg,Abs,Sin,Transpose", "--nodes", "1..2", *SMALL]

PICKY = """
import numpy as np
import onnx
import onnxruntime

class prepare:
    def __init__(self, model):
        constants = {tensor.name for tensor in model.graph.initializer}
        self.wrong = False
        for node in model.graph.node:
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            if node.op_type == "Clip" and any(name and name not in constants for name in node.input[1:]):
                raise NotImplementedError("limits at run time")
            if node.op_type == "CumSum" and attributes.get("reverse") and attributes.get("exclusive"):
                raise NotImplementedError("reverse and exclusive")
            self.wrong |= node.op_type == "CumSum" and attributes.get("reverse") == 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(self, inputs):
        if any(x.ndim > 3 for x in inputs):
            raise NotImplementedError("rank")
        outputs = self.session.run(None, {i.name: x for i, x in zip(self.session.get_inputs(), inputs)})
        return [y + np.float32(1) for y in outputs] if self.wrong else outputs
"""


def fuzz(folder: Path, *options: object, fault: str = "value:Sin"):
    return opsieve("fuzz", *HEALTHY, "--cases", 60, "--out", folder, *options, fault=fault)


def test_a_fault_is_put_down_to_the_target_that_has_it(tmp_path):
    both, alone = tmp_path / "both", tmp_path / "alone"
    assert fuzz(both, "--target", "onnxruntime", "--target", FAULTY).returncode == 1
    summary = summary_of(both)
    [finding] = summary["findings"]
    assert finding["others"] == [{"label": "onnxruntime", "verdict": "pass", "message": ""}]
    assert not finding["fails_everywhere"]
    [pair] = summary["agreement"]
    assert (pair["first"], pair["second"]) == ("onnxruntime", "faulty")
    assert pair["only_second_fails"] == summary["targets"][1]["failed"] == 60 - pair["both_pass"] > 0
    assert "onnxruntime passes" in (both / "findings" / finding["id"] / "report.md").read_text()

    fuzz(alone, "--target", FAULTY)
    [own] = summary_of(alone)["findings"]
    assert finding["id"] == "faulty." + own["id"]
    (tmp_path / "known.txt").write_text(own["id"])
    for folder in (both, both / "findings" / finding["id"]):
        assert opsieve("replay", folder, fault="value:Sin").returncode == 1
        assert opsieve("replay", folder).returncode == 0
    assert opsieve("report", both, "--baseline", tmp_path / "known.txt").returncode == 0

    fuzz(both, "--target", "onnxruntime", "--target", FAULTY, fault="")
    assert [target["cases"] for target in summary_of(both)["targets"]] == [120, 120]
    assert summary_of(both)["findings"] == [finding]
    assert "holds a campaign against onnxruntime, faulty=" in fuzz(both, "--target", FAULTY).stderr


def test_a_case_that_every_target_fails_is_flagged(tmp_path):
    result = fuzz(tmp_path, "--target", f"a={FAULTY}", "--target", f"b={FAULTY}")
    assert "likely a fault of opsieve" in result.stdout
    summary = summary_of(tmp_path)
    assert sorted(finding["label"] for finding in summary["findings"]) == ["a", "b"]
    assert summary["failed_by_all"] > 0
    for finding in summary["findings"]:
        assert json.loads((tmp_path / "findings" / finding["id"] / "finding.json").read_text())[
            "fails_everywhere"
        ]


@pytest.mark.parametrize(
    ("options", "status", "complaint"),
    [
        (["--target", "onnxruntime"], 2, "two targets are called onnxruntime"),
        (["--target", FAULTY, "--library", "x.so"], 2, "as in --library onnxruntime:VALUE"),
        (["--target", "old=onnxruntime", "--library", "old:absent.so"], 3, "absent.so"),
        (["--option", "fast"], 2, "--option takes KEY=VALUE"),
    ],
)
def test_each_value_needs_its_target(tmp_path, options, status, complaint):
    result = fuzz(tmp_path, "--target", "onnxruntime", *options)
    assert (result.returncode, complaint in result.stderr) == (status, True), result.stderr


def test_unsupported_forms_are_avoided_and_their_neighbours_still_tested(tmp_path):
    (tmp_path / "picky.py").write_text(PICKY)
    target = ["--target", f"python:{tmp_path / 'picky.py'}"]
    opsieve(
        "fuzz",
        *target,
        "--ops",
        "Clip,CumSum,Neg",
        "--nodes",
        1,
        *SMALL,
        "--cases",
        2000,
        "--out",
        tmp_path / "out",
    )
    summary = summary_of(tmp_path / "out")
    assert 0 < summary["unsupported"] < 100
    assert summary["reach"]["attributes"]["CumSum"]["exclusive=1"] > 20
    assert summary["reach"]["operators"]["Clip"]["float32"]["passed"] > 100
    assert any(
        "CumSum" in finding["title"] and "reverse" in finding["title"] for finding in summary["findings"]
    )
