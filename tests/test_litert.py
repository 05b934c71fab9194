"""TFLite export and the litert target, on the real runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from commands import check, opsieve, summary_of
from onnx import numpy_helper

FOUND = Path(__file__).parent.parent / "docs/found/litert"
BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    result = opsieve(
        "gen", "--target", "litert", "--cases", 1200, "--seed", 1, "--max-elements", 128, "--out", folder
    )
    assert result.returncode == 0, result.stderr
    return sorted(folder.iterdir())


def tensors(case, kind):
    count = len(list(case.glob(f"test_data_set_0/{kind}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/{kind}_{k}.pb")) for k in range(count)
    ]


def test_models_reach_the_mobile_operators(cases):
    """As LiteRT's own schema reads them."""
    used, on_integers, per_channel, fused, types = set(), set(), set(), set(), set()
    for case in cases:
        model = schema.ModelT.InitFromPackedBuf((case / "model.tflite").read_bytes())
        graph = model.subgraphs[0]
        types |= {tensor.type for tensor in graph.tensors}
        for operator in graph.operators:
            name = BUILTINS[model.operatorCodes[operator.opcodeIndex].builtinCode]
            used.add(name)
            scales = [
                len(q.scale) for i in operator.inputs if i >= 0 and (q := graph.tensors[i].quantization)
            ]
            on_integers |= {name} if scales else set()
            per_channel |= {name} if max(scales, default=0) > 1 else set()
            fused |= {name} if getattr(operator.builtinOptions, "fusedActivationFunction", 0) else set()
    assert len(used) >= 80
    assert len(on_integers) >= 35
    assert "CONV_2D" in per_channel
    assert {"ADD", "CONV_2D"} <= fused
    assert types >= {
        getattr(schema.TensorType, name) for name in ("FLOAT32", "FLOAT16", "INT32", "BOOL", "INT8", "UINT8")
    }


def test_the_reference_kernels_agree(cases):
    """They are no part of the target. Inputs and outputs have the order and shapes of the ONNX files."""
    agreed = compared = 0
    for case in cases[:300]:
        model = schema.ModelT.InitFromPackedBuf((case / "model.tflite").read_bytes())
        graph, inputs = model.subgraphs[0], tensors(case, "input")
        assert [tuple(graph.tensors[i].shape) for i in graph.inputs] == [x.shape for x in inputs]
        # Some of LiteRT's known crashes need a subgraph or a quantized operand.
        if len(model.subgraphs) > 1 or any(tensor.quantization for tensor in graph.tensors):
            continue
        interpreter = Interpreter(
            str(case / "model.tflite"), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        try:
            interpreter.allocate_tensors()
            for index, value in zip(graph.inputs, inputs):
                interpreter.set_tensor(index, value)
            interpreter.invoke()
        except RuntimeError:
            continue
        compared += 1
        pairs = [
            (interpreter.get_tensor(index), y)
            for index, y in zip(graph.outputs, tensors(case, "output"), strict=True)
        ]
        assert [(a.dtype, a.shape) for a, _ in pairs] == [(b.dtype, b.shape) for _, b in pairs]
        agreed += all(np.allclose(a, b, 1e-2, 1e-2, equal_nan=True) for a, b in pairs)
    assert compared > 150
    assert agreed > 0.85 * compared  # the rest have NaN or infinities, where kernels differ


def test_a_campaign_is_accepted(tmp_path):
    options = ["--ops", "Reshape,Transpose,Concat,Gather,Slice,Pad", "--dtypes", "int32,bool"]
    result = opsieve(
        "fuzz", "--target", "litert", "--cases", 300, "--seed", 1, "--jobs", 1, *options, "--out", tmp_path
    )
    assert result.returncode in (0, 1), result.stderr
    assert summary_of(tmp_path)["cases"] == 300
    assert summary_of(tmp_path)["unsupported"] < 15


def test_a_script_needs_no_onnx(tmp_path):
    result = opsieve("shrink", FOUND / "infinity-clamped.txtpb", "--target", "litert", "--out", tmp_path)
    assert result.returncode == 1, result.stderr
    (tmp_path / "onnx.py").write_text("raise ImportError")
    script = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert (script.returncode, "expected inf" in script.stdout) == (1, True), script


def stored(folder, op, result):
    operands = (
        'operands { id: 0 lifetime: INPUT type: "int8" shape: [50] quantization { scales: [0.1] }'
        " buffer { seeded { seed: 1 lo: -90 hi: 90 } } }"
        f' operands {{ id: 1 lifetime: OUTPUT type: "int8" quantization {{ scales: [{result}] }} }}'
    )
    path = folder / f"{op}.txtpb"
    path.write_text(
        f"version: 1 opset: 21 main {{ {operands}"
        f' operations {{ op: "{op}" inputs: [0] outputs: [1] }} inputs: [0] outputs: [1] }}'
    )
    return path


@pytest.mark.parametrize(
    ("op", "scale", "steps", "verdict"),
    [
        ("Sin", 0.01, 1, "pass"),
        ("Sin", 0.01, 2, "finding"),
        ("Identity", 0.1, 0, "pass"),
        ("Identity", 0.1, 1, "finding"),
    ],
)
def test_one_step_is_allowed_where_a_kernel_computes(tmp_path, op, scale, steps, verdict):
    target = tmp_path / "target.py"
    target.write_text(
        "import onnx.reference, types\n"
        "TRAITS = {'QUANTIZES_WITHIN_ONE_STEP': 'manual'}\n"
        "def prepare(model):\n"
        "    evaluator = onnx.reference.ReferenceEvaluator(model)\n"
        f"    run = lambda x: [evaluator.run(None, {{'x0': x[0]}})[0] + {steps}]\n"
        "    return types.SimpleNamespace(run=run)\n"
    )
    assert check(stored(tmp_path, op, scale), target=f"python:{target}")[1][0]["verdict"] == verdict


def test_a_dequantization_may_round_both_its_terms(tmp_path):
    path = tmp_path / "case.txtpb"
    path.write_text(
        'version: 1 opset: 21 main { operands { id: 0 lifetime: INPUT type: "int8" shape: [8]'
        " quantization { scales: [0.0156424195] zero_points: [-1] }"
        " buffer { literal { ints: [1, 1, 21, 1, 1, 1, 1, 1] } } }"
        ' operands { id: 1 lifetime: OUTPUT type: "float32" }'
        ' operations { op: "Identity" inputs: [0] outputs: [1] } inputs: [0] outputs: [1] }'
    )
    assert check(path, target="litert")[1][0]["verdict"] == "pass"


def test_an_integer_root_may_refuse_a_negative_value(tmp_path):
    assert check(stored(tmp_path, "Sqrt", 0.1), target="litert")[1][0]["verdict"] != "finding"


def test_a_flushed_sixth_in_hard_swish_is_no_finding(tmp_path):
    path = tmp_path / "case.txtpb"
    path.write_text(
        'version: 1 opset: 22 main { operands { id: 0 lifetime: INPUT type: "float32" shape: [4]'
        " buffer { literal { floats: [1, 1, 5.97577564e-38, 1] } } }"
        ' operands { id: 1 lifetime: OUTPUT type: "float32" }'
        ' operations { op: "HardSwish" inputs: [0] outputs: [1] } inputs: [0] outputs: [1] }'
    )
    assert check(path, target="litert")[1][0]["verdict"] == "pass"


def test_what_tflite_lacks_is_named(tmp_path):
    _, (line,) = check(stored(tmp_path, "Erf", 0.01), target="litert")
    assert (line["verdict"], line["detail"]) == ("unsupported", "TFLite has no Erf")


@pytest.mark.parametrize(
    ("library", "cause"), [("libm.so.6", "is not libLiteRt.so"), ("./none.so", "No such file")]
)
def test_a_wrong_library_is_a_clear_error(tmp_path, library, cause):
    result = opsieve("fuzz", "--target", "litert", "--library", library, "--cases", 1, "--out", tmp_path)
    assert (result.returncode, cause in result.stderr) == (3, True), result.stderr
