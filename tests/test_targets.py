"""The options of targets, OpenCV, the example plug-in, and what is said of a target that is missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import OPSIEVE, check, opsieve, summary_of

ROOT = Path(__file__).parent.parent
SUPPORT = OPSIEVE.parent.parent / "lib/opsieve"
SMALL = ["--dtypes", "float32", "--max-elements", "64", "--seed", "1", "--jobs", "1"]


def fuzz(folder, target, ops, *options):
    return opsieve(
        "fuzz", "--target", target, "--ops", ops, *SMALL, "--cases", 100, "--out", folder, *options
    )


def only_finding(folder):
    [finding] = (folder / "findings").iterdir()
    return finding


def repro(finding):
    return subprocess.run([sys.executable, finding / "repro.py"], cwd="/", capture_output=True).returncode


def test_a_custom_operator_is_fuzzed_and_stays_with_its_finding(tmp_path):
    option = f"custom-ops={os.path.relpath(SUPPORT / 'custom_ops.so')}"
    assert fuzz(tmp_path, "onnxruntime", "Neg", "--nodes", 1, "--option", option).returncode == 1
    finding = only_finding(tmp_path)
    assert repro(finding) == 1
    assert subprocess.run([OPSIEVE, "replay", finding], cwd="/", capture_output=True).returncode == 1
    assert opsieve("check", finding, "--target", "onnxruntime").returncode == 0


@pytest.mark.parametrize(
    ("target", "option", "complaint"),
    [
        ("onnxruntime", "provder=CPU", "did you mean 'provider'?"),
        ("onnxruntime", "provider=Abacus", "in this build, unknown provider 'Abacus'"),
        ("onnxruntime", "provider.threads=2", "needs a provider=NAME"),
        ("onnxruntime", "custom-ops=absent.so", "absent.so"),
        ("onnxruntime", "config.session.load_model_format=ORT", "ORT"),
        ("opencv", "isa=avx3", "did you mean"),
        ("opencv", "ias=avx2", "did you mean 'isa'?"),
    ],
)
def test_a_bad_option_is_named(tmp_path, target, option, complaint):
    result = fuzz(tmp_path, target, "Neg", "--option", option)
    assert (result.returncode, complaint in result.stderr) == (3, True), result.stderr


SCALED = """
import onnxruntime

class prepare:
    def __init__(self, model, scale="1"):
        self.session, self.scale = onnxruntime.InferenceSession(model.SerializeToString()), int(scale)

    def run(self, inputs):
        outputs = self.session.run(None, {i.name: x for i, x in zip(self.session.get_inputs(), inputs)})
        return [y * self.scale for y in outputs]
"""


def test_a_python_target_gets_its_options(tmp_path):
    (tmp_path / "scaled.py").write_text(SCALED)
    target, out = f"python:{tmp_path / 'scaled.py'}", tmp_path / "out"
    assert "did you mean 'scale'?" in fuzz(out, target, "Abs", "--option", "scael=2").stderr
    assert fuzz(out, target, "Abs", "--nodes", 1, "--option", "scale=2").returncode == 1
    assert repro(only_finding(out)) == 1
    assert opsieve("replay", out).returncode == 1
    assert opsieve("replay", out, "--option", "scale=1").returncode == 0


@pytest.mark.parametrize("options", [[], ["--option", "isa=sse3"]])
def test_opencv_passes_where_it_is_right(tmp_path, options):
    result = fuzz(tmp_path, "opencv", "Sin,Cos", "--nodes", 1, *options)
    assert (result.returncode, summary_of(tmp_path)["cases"]) == (0, 100), result.stdout


# What a trait or ONNX allows, or is not judged: the verdict, the output, the nodes and the inputs.
NO_FINDINGS = {
    "subnormal_tie": ("pass", "double[2]", "y, i = TopK(a, b)", [np.float64([0, 1e-310]), np.int64([2])]),
    "float64_stash": (
        "pass",
        "float[1,2,1]",
        "y = GroupNormalization<num_groups=1, stash_type=11>(a, b, b)",
        [np.float32([[[2.61], [2.5102234]]]), np.float32([1, 1])],
    ),
    "unrounded_window": (
        "pass",
        "float[1]",
        "w = HammingWindow<output_datatype=10>(a) y = Cast<to=1>(w)",
        [np.int64(1)],
    ),
    "resized_vector": (
        "unsupported",
        "float[1]",
        'y = Resize<mode="cubic">(a, "", "", b)',
        [np.float32([1]), np.int64([1])],
    ),
    "scale_above_the_rank": (
        "unsupported",
        "int8",
        "y = QLinearMatMul(a, b, c, a, d, e, d, e)",
        [np.int8([1]), np.float32([[1]]), np.int8([[1]]), np.float32(1), np.int8(1)],
    ),
}


@pytest.mark.parametrize("name", NO_FINDINGS)
def test_opencv_is_not_blamed_where_it_may_differ(tmp_path, name):
    verdict, output, nodes, inputs = NO_FINDINGS[name]
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g () => ({output} y) {{ {nodes} }}'
    )
    (tmp_path / "test_data_set_0").mkdir()
    for i, array in enumerate(inputs):
        tensor = onnx.numpy_helper.from_array(np.asarray(array), "abcde"[i])
        model.graph.input.append(
            onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, array.shape)
        )
        onnx.save_tensor(tensor, tmp_path / f"test_data_set_0/input_{i}.pb")
    onnx.save(model, tmp_path / "model.onnx")
    [line] = check(tmp_path, target="opencv")[1]
    assert line["verdict"] == verdict, line


@pytest.mark.parametrize(
    "name", ["size-not-scalar", "classic-bitshift-right", "mod-overflow", "isnan-scalar"]
)
def test_a_finding_in_opencv_has_a_script_that_shows_it(tmp_path, name):
    case = ROOT / f"docs/found/opencv/{name}.txtpb"
    assert (
        opsieve("shrink", case, "--target", "opencv", "--option", "isa=avx", "--out", tmp_path).returncode
        == 1
    )
    assert repro(tmp_path) == 1


@pytest.mark.parametrize(
    ("library", "complaint"),
    [
        ("libz.so.1", "is not OpenCV"),
        ("libopencv_core.so", "lacks the dnn interface"),
        ("absent.so", "absent.so"),
    ],
)
def test_a_library_that_is_not_the_dnn_module_is_refused(tmp_path, library, complaint):
    result = fuzz(tmp_path, "opencv", "Sin", "--library", SUPPORT / "env-opencv/lib" / library)
    assert (result.returncode, complaint in result.stderr) == (3, True), result.stderr


def test_a_missing_target_says_how_to_get_it(tmp_path):
    (tmp_path / "bin").mkdir()
    bare = shutil.copy(OPSIEVE, tmp_path / "bin")
    listed = subprocess.run([bare, "targets"], capture_output=True, text=True)
    assert "not installed; in a checkout, `./dev env opsieve targets` installs libopencv" in listed.stdout
    result = subprocess.run(
        [bare, "fuzz", "--target", "opencv", "--out", tmp_path / "out"], capture_output=True, text=True
    )
    assert (result.returncode, "'opencv' is not installed" in result.stderr) == (3, True)


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["-DWITH_BUG"], 1)])
def test_the_example_plugin(tmp_path, flags, status):
    source, library, out = ROOT / "examples/plugin/plugin.c", tmp_path / "libexample.so", tmp_path / "out"
    assert len(source.read_text().splitlines()) < 100
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-I", ROOT / "include", *flags, source, "-o", library], check=True
    )
    assert fuzz(out, f"plugin:{library}", "Relu,Neg", "--nodes", "1..2").returncode == status
    assert summary_of(out)["cases"] == 100
    if status == 1:
        assert repro(only_finding(out)) == 1
