"""check, on ONNX's own node tests and on models as users bring them."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from commands import check
from onnx import numpy_helper

NODE_TESTS = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
# Their outputs were typed in with four digits.
TOO_COARSE = {
    "test_averagepool_2d_ceil_last_window_starts_on_pad",
    "test_gridsample_bicubic",
    "test_roialign_aligned_false",
    "test_roialign_aligned_true",
}


@pytest.fixture(scope="module")
def verdicts():
    return {Path(line["path"]): line["verdict"] for line in check(*NODE_TESTS, target="recorded")[1]}


def test_onnxs_node_tests_pass(verdicts):
    counts = Counter(verdicts.values())
    print(counts)
    assert counts["pass"] >= 1600
    assert counts["invalid"] == 0
    assert {path.name for path, verdict in verdicts.items() if verdict == "finding"} == TOO_COARSE


def moved(values, random):
    """One element moved by 1%, or by one step where that is more."""
    flat = values.flatten()
    at = random.integers(flat.size)
    if flat.dtype == bool:
        flat[at] = not flat[at]
    elif "int" in flat.dtype.name:
        flat[at] = int(flat[at]) - 1 if int(flat[at]) > 0 else int(flat[at]) + 1
    else:
        before = flat[at]
        flat[at] = float(before) * 1.01 if np.isfinite(float(before)) and float(before) != 0 else 0.01
        if flat[at] == before:
            flat.view(f"u{flat.itemsize}")[at] ^= 1
    return flat.reshape(values.shape)


def test_one_moved_element_is_found(verdicts, tmp_path):
    random = np.random.default_rng(0)
    folders = []
    for source in [path for path, verdict in verdicts.items() if verdict == "pass"]:
        values = numpy_helper.to_array(onnx.load_tensor(source / "test_data_set_0/output_0.pb"))
        if values.size > 0:
            folders.append(shutil.copytree(source, tmp_path / source.name))
            onnx.save_tensor(
                numpy_helper.from_array(moved(values, random)), folders[-1] / "test_data_set_0/output_0.pb"
            )
    found = sum(line["verdict"] == "finding" for line in check(*folders, target="recorded")[1])
    print(f"{found} of {len(folders)}")
    assert found >= 0.95 * list(verdicts.values()).count("pass")


def save(path, graph, opset=19):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {graph}'), path)
    return path


def deep_model(path):
    """So deep that the bounds of its output say nothing."""
    layers = "".join(f"m{i} = MatMul(t{i}, w) t{i + 1} = Sin(m{i}) " for i in range(14))
    return save(path, f"g (float[4,64] t0, float[64,64] w) => (float[4,64] t14) {{ {layers} }}")


SLOPPY = """
import onnx.reference
from onnx.reference.op_run import OpRun
import numpy as np

class Sin(OpRun):
    def _run(self, x):
        return (np.sin(x) * np.float32(1.001 if self.onnx_node.output[0] == "t12" else 1),)

class prepare:
    def __init__(self, model):
        self.evaluator = onnx.reference.ReferenceEvaluator(model, new_ops=[Sin])

    def run(self, inputs):
        return self.evaluator.run(None, dict(zip(["t0", "w"], inputs)))
"""


def test_a_deep_model_is_judged_node_by_node(tmp_path):
    model = deep_model(tmp_path / "deep.onnx")
    status, [line] = check(model, target="onnxruntime")
    assert (status, line["verdict"], line["judged"]) == (0, "pass", "node by node")
    assert line["judged_share"] > 0.9
    (tmp_path / "sloppy.py").write_text(SLOPPY)
    status, [line] = check(model, target=f"python:{tmp_path / 'sloppy.py'}")
    assert (status, line["verdict"], line["judged"]) == (1, "finding", "node by node")
    assert "node 23 (Sin)" in line["detail"]


@pytest.mark.parametrize(
    ("graph", "status", "verdict", "words"),
    [
        ("g (float[N,3] x) => (float[N,3] y) { y = Neg(x) }", 0, "pass", ""),
        (
            "g (float[2] x) => (float[2] y) { y = RandomUniformLike(x) }",
            3,
            "unsupported",
            "RandomUniformLike",
        ),
        ("g (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }", 2, "invalid", "broadcasting of B"),
        ("g (float[2] x) => (float[5] y) { y = Neg(x) }", 2, "invalid", "declared as float32[5]"),
        ("g (float[2] x) => (float[2] y) { y = Softmax<axis = 3>(x) }", 2, "invalid", "range of axis"),
        (
            "g (float[1,1] a, float b) => (float[N] y) { y = Range(a, b, b) }",
            2,
            "invalid",
            "a scalar has one element",
        ),
    ],
)
def test_verdicts_name_their_cause(tmp_path, graph, status, verdict, words):
    returned, [line] = check(save(tmp_path / "model.onnx", graph), target="onnxruntime")
    assert (returned, line["verdict"]) == (status, verdict)
    assert words in line.get("detail", "")


def test_half_a_cache_is_not_judged(tmp_path):
    graph = "g (float[1,1,1,1] x) => (float[1,1,1,1] y, float[1,1,1,1] keys) { y, keys = Attention(x, x, x) }"
    _, [line] = check(save(tmp_path / "model.onnx", graph, opset=23), target="onnxruntime")
    assert line["verdict"] == "unsupported"
    assert "past and present come together" in line["detail"]


def test_a_scalar_for_a_list_is_not_judged(tmp_path):
    graph = "g (float[1,2] x) => (float[2] y) <int64 axes = {0}> { y = Squeeze(x, axes) }"
    _, [line] = check(save(tmp_path / "model.onnx", graph), target="onnxruntime")
    assert line["verdict"] == "unsupported"
    assert "a scalar for the list axes" in line["detail"]


def test_a_nan_may_displace_any_element_of_a_maximum(tmp_path):
    graph = """g () => (float[2] y) <float[2,4] x = {1, nan, 1, 2, 5, 6, 7, 8}, int64[1] axes = {1}>
        { y = ReduceMax<keepdims = 0>(x, axes) }"""
    for result, verdict in [(1, "pass"), (2, "pass"), (np.nan, "pass"), (3, "finding")]:
        data = tmp_path / str(result) / "test_data_set_0"
        data.mkdir(parents=True)
        save(data.parent / "model.onnx", graph)
        onnx.save_tensor(numpy_helper.from_array(np.float32([result, 8])), data / "output_0.pb")
        assert check(data.parent, target="recorded")[1][0]["verdict"] == verdict


def test_either_diagonal_passes_for_an_outside_cache(tmp_path):
    graph = """g () => (float[1,1,1,1] y)
        <float[1,1,1,1] q = {1}, float[1,1,3,1] k = {1, 1, 1}, float[1,1,3,1] v = {1, 2, 30},
         int64[1] n = {2}>
        { y = Attention<is_causal = 1>(q, k, v, "", "", "", n) }"""
    for result, verdict in [(1, "pass"), (1.5, "pass"), (11, "finding")]:
        data = tmp_path / str(result) / "test_data_set_0"
        data.mkdir(parents=True)
        save(data.parent / "model.onnx", graph, opset=24)
        onnx.save_tensor(numpy_helper.from_array(np.float32([[[[result]]]])), data / "output_0.pb")
        assert check(data.parent, target="recorded")[1][0]["verdict"] == verdict


def test_a_bad_path_does_not_stop_the_others(tmp_path):
    whole = save(tmp_path / "whole.onnx", "g (float[2] x) => (float[2] y) { y = Neg(x) }")
    (tmp_path / "cut.onnx").write_bytes(whole.read_bytes()[:-9])
    status, lines = check(tmp_path / "cut.onnx", tmp_path / "absent", whole, target="onnxruntime")
    assert (status, [line["verdict"] for line in lines]) == (2, ["invalid", "invalid", "pass"])
