"""The openvino target, on the real runtime."""

import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser
import pytest
from commands import check, opsieve, summary_of

FOUND = Path(__file__).parent.parent / "docs/found/openvino"
GRAPHS = {
    "scalar": ("pass", "(float x) => (float y) { y = Relu(x) }"),
    "empty": ("pass", "(float[0,2] x) => (float[0,2] y) { y = Relu(x) }"),
    "unread_input": ("pass", "(float[2] u, float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }"),
    "renamed_input": ("pass", "(float[2] u, float[2] x) => (float[2] y) { y = Dropout(x) }"),
    "half": ("pass", "(float16[5] a, float16[5] b) => (bool[5] y) { y = Less(a, b) }"),
    "float64": ("pass", "(double[9] x) => (double[9] y) { y = Exp(x) }"),
    "int64": ("pass", "(int64[2] x) => (int64[2] y) <int64[2] c = {4294967296, 1}> { y = Add(x, c) }"),
    "no_operator": ("unsupported", "(float[2,2] x) => (float y) { y = Det(x) }"),
    "float8_offset": (
        "unsupported",
        """(float[2] x) => (float8e4m3fn[2] y) <float s = {1}, float8e4m3fn z = {56}>
        { y = QuantizeLinear(x, s, z) }""",
    ),
    "pad_without_a_zero": (
        "pass",
        "(float8e8m0[1] x) => (float8e8m0[2] y) <int64[2] p = {1, 0}> { y = Pad(x, p) }",
    ),
}


def save(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 12, opset_import: ["" : 24]> g {graph}'), path)
    return path


def test_verdicts_on_small_models(tmp_path):
    for name, (_, graph) in GRAPHS.items():
        save(tmp_path / f"{name}.onnx", graph)
    _, lines = check(*tmp_path.iterdir(), target="openvino")
    assert {Path(line["path"]).stem: line["verdict"] for line in lines} == {
        name: verdict for name, (verdict, _) in GRAPHS.items()
    }


def test_a_zero_point_may_be_merged_where_its_range_overflows_float16(tmp_path):
    case = tmp_path / "case.txtpb"
    case.write_text("""version: 1 opset: 21 main {
      operands { id: 0 lifetime: INPUT type: "uint16" shape: [1] buffer { literal { ints: [13] } } }
      operands { id: 1 lifetime: CONSTANT type: "float16" buffer { literal { floats: [0.72021484] } } }
      operands { id: 2 lifetime: CONSTANT type: "uint16" buffer { literal { ints: [12] } } }
      operands { id: 3 lifetime: OUTPUT }
      operations { op: "DequantizeLinear" inputs: [0, 1, 2] outputs: [3] }
      inputs: [0] outputs: [3] }""")
    assert check(case, target="openvino")[1][0]["verdict"] == "pass"


def test_an_error_in_a_run_is_reported():
    [line] = check(FOUND / "split-uneven.txtpb", target="openvino")[1]
    assert "refused" in line["detail"]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ('t = Resize<axes = [-1]>(x, "", one) y = LpNormalization(t)', "All axes values"),
        ("t = MatMul(empty, none) y = Trilu(t)", "Scalars are not"),
    ],
)
def test_a_refusal_is_that_of_the_first_node(tmp_path, nodes, cause):
    constants = "<float[1] one = {1}, float[0,2] none = {}>"
    graph = f"(float[2,2] x, float[2,0] empty) => (float[2,2] y) {constants} {{ {nodes} }}"
    [line] = check(save(tmp_path / "model.onnx", graph), target="openvino")[1]
    assert line["verdict"] == "finding"
    assert line["detail"].splitlines()[-1].startswith(f"Because: {cause}")


def test_a_campaign_finds_nothing_in_sound_operators(tmp_path):
    scope = [
        "--ops",
        "Abs,Floor,Sigmoid",
        "--dtypes",
        "float32",
        "--nodes",
        4,
        "--max-elements",
        64,
        "--seed",
        1,
    ]
    result = opsieve(
        "fuzz",
        "--target",
        "openvino",
        "--option",
        "isa=avx2",
        "--cases",
        40,
        "--jobs",
        1,
        *scope,
        "--out",
        tmp_path,
    )
    summary = summary_of(tmp_path)
    assert summary["cases"] == 40, result.stderr
    # OpenVINO reads any empty constant as a scalar.
    assert [finding for finding in summary["findings"] if "empty" not in finding["title"]] == []


def test_the_script_of_a_finding_shows_it(tmp_path):
    assert (
        opsieve(
            "shrink", FOUND / "div-int8-rounds.txtpb", "--target", "openvino", "--out", tmp_path
        ).returncode
        == 1
    )
    [script] = tmp_path.rglob("repro.py")
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 1, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--library", "missing.so"], "missing.so"),
        (["--library", "libm.so.6"], "libopenvino_c.so"),
        (["--option", "isa=avx3"], "avx512_core"),
    ],
)
def test_a_bad_library_or_option_is_named(tmp_path, arguments, words):
    result = opsieve("fuzz", "--target", "openvino", *arguments, "--cases", 1, "--out", tmp_path)
    assert result.returncode == 3
    assert words in result.stderr
