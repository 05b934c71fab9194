"""Coverage guidance, the corpus, and the library for libFuzzer."""

import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from commands import FAULTY, OPSIEVE, check, opsieve, summary_of

ROOT = Path(__file__).parent.parent
LIB = OPSIEVE.parent.parent / "lib"
REAL = f'-DREAL_PLUGIN="{LIB}/opsieve/onnxruntime.so"'
SMALL = ["--jobs", "1", "--seed", "1", "--max-elements", "256"]


def build(compiler, *arguments):
    subprocess.run([compiler, "-O1", "-I", ROOT / "include", REAL, *arguments], check=True)


def puzzle(folder, compiler="clang", flags="-fsanitize=fuzzer-no-link"):
    build(compiler, flags, "-shared", "-fPIC", ROOT / "tests/coverage/puzzle.c", "-o", folder / "puzzle.so")
    return f"plugin:{folder}/puzzle.so"


def fuzz(target, folder, *arguments):
    result = opsieve("fuzz", "--target", target, "--out", folder / "out", *arguments)
    assert result.returncode in (0, 1), result.stderr
    return result, summary_of(folder / "out")


def crashing_cases(campaign):
    return [path.read_text() for path in campaign.glob("findings/*-crash-*/case.txtpb")]


def test_guidance_solves_five_nested_conditions(tmp_path):
    target = puzzle(tmp_path)
    # Few operators, since the runtime's own faults in the rest would take most of the time to shrink.
    scope = ["--ops", "MaxPool,Conv,Add,Relu", "--dtypes", "float32", "--max-elements", "4096", "--jobs", "1"]

    def solves(seed, *arguments):
        folder = tmp_path / f"{seed}{arguments}"
        options = ["--corpus", folder / "corpus", "--seed", seed, "--cases", "2500"]
        fuzz(target, folder, *options, *scope, *arguments)
        return any("shape: [3, " in text and ", 11, 37]" in text for text in crashing_cases(folder / "out"))

    # A guided campaign depends on timing, and now and then one needs more cases.
    assert any(solves(seed) for seed in range(3, 9))
    assert not solves(3, "--mutants", "0")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", "-fsanitize-coverage=trace-pc,trace-cmp"), ("clang", "-fsanitize-coverage=trace-pc-guard")],
)
def test_other_kinds_of_counters(tmp_path, compiler, flags):
    target = puzzle(tmp_path, compiler, flags)
    _, summary = fuzz(
        target, tmp_path, "--corpus", tmp_path / "corpus", "--cases", "100", "--ops", "Add,Relu", *SMALL
    )
    assert summary["corpus"]["edges"] >= 3


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bred")
    _, summary = fuzz(
        "onnxruntime",
        folder,
        "--corpus",
        folder / "corpus",
        "--cases",
        "500",
        "--ops",
        "Add,Relu,MatMul",
        *SMALL,
    )
    assert summary["corpus"]["edges"] == 0 and summary["corpus"]["mutants"] > 50
    assert summary["corpus"]["cases"] == len(list((folder / "corpus").iterdir())) > 20
    return folder / "corpus"


def test_minimize_keeps_what_the_corpus_reaches(corpus, tmp_path):
    before = sorted(corpus.iterdir())
    first = opsieve("minimize", corpus, corpus, "--target", "onnxruntime", "--out", tmp_path / "once")
    second = opsieve("minimize", tmp_path / "once", "--target", "onnxruntime", "--out", tmp_path / "twice")
    assert (first.returncode, second.returncode) == (0, 0)
    assert first.stdout.split(":")[-1] == second.stdout.split(":")[-1]
    assert 0 < len(list((tmp_path / "once").iterdir())) < len(before)
    assert sorted(corpus.iterdir()) == before
    assert opsieve("minimize", corpus, "--target", "onnxruntime", "--out", corpus).returncode == 2


def test_campaigns_share_a_corpus(corpus, tmp_path):
    shared = shutil.copytree(corpus, tmp_path / "shared")
    command = [
        OPSIEVE,
        "fuzz",
        "--target",
        "onnxruntime",
        "--corpus",
        shared,
        "--cases",
        "400",
        "--ops",
        "Add,Relu,Neg",
    ]
    runs = [
        subprocess.Popen(
            [*command, "--jobs", "1", "--out", tmp_path / name], stderr=subprocess.PIPE, text=True
        )
        for name in "ab"
    ]
    assert all("skipped" not in run.communicate()[1] and run.returncode in (0, 1) for run in runs)
    assert {path.name for path in shared.iterdir()} > {path.name for path in corpus.iterdir()}
    assert "invalid" not in {line["verdict"] for line in check(*shared.iterdir(), target="onnxruntime")[1]}


def test_a_users_models_are_seeds(tmp_path):
    seeds = tmp_path / "corpus"
    opsieve(
        "gen",
        "--cases",
        "2",
        "--ops",
        "Softmax,Tanh",
        "--nodes",
        "30",
        "--seed",
        "1",
        "--out",
        seeds / "mine",
    )
    (seeds / "README.md").write_text("Our models")
    (seeds / "cut.onnx").write_bytes(next(seeds.glob("mine/*/model.onnx")).read_bytes()[:100])
    result, summary = fuzz(
        "onnxruntime", tmp_path, "--corpus", seeds, "--mutants", "1", "--cases", "60", *SMALL
    )
    assert result.stderr.count("skipped") == 1 and "cut.onnx" in result.stderr
    assert summary["corpus"]["mutants"] > 20
    assert {"Softmax", "Tanh"} <= set(summary["reach"]["operators"])


def test_raw_mutants_are_refused_or_findings(corpus, tmp_path):
    shared = shutil.copytree(corpus, tmp_path / "shared")
    _, summary = fuzz(
        "onnxruntime",
        tmp_path,
        "--corpus",
        shared,
        "--raw",
        "0.9",
        "--cases",
        "600",
        "--ops",
        "Add,Relu,MatMul",
        *SMALL,
    )
    assert summary["invalid_cases"] > 200
    assert opsieve("fuzz", "--target", "onnxruntime", "--raw", "0.5", "--out", tmp_path / "x").returncode == 2


RAW = """version: 1 opset: 21 broken: "Graph: raw size"
main {
  operands { id: 0 lifetime: INPUT type: "float32" shape: [2] buffer { literal { floats: [1, 2] } } }
  operands { id: 1 lifetime: CONSTANT type: "float32" shape: [2] buffer { literal { floats: [3, 4] } } }
  operands { id: 2 lifetime: OUTPUT type: "float32" shape: [2] }
  operations { op: "Add" inputs: [0, 1] outputs: [2]
               attributes { name: "raw size" ints { values: [1, 0, SIZE] } } }
  inputs: [0] outputs: [2]
}"""
DIES_OF_A_BAD_SIZE = """import os
def prepare(model):
    if any(list(one.dims) != [len(one.raw_data) // 4] and one.dims for one in model.graph.initializer):
        os.abort()
    raise NotImplementedError
"""


@pytest.mark.parametrize("size", [-1, 200])
def test_the_script_of_a_raw_finding_has_its_damaged_constant(tmp_path, size):
    (tmp_path / "raw.txtpb").write_text(RAW.replace("SIZE", str(size)))
    (tmp_path / "dies.py").write_text(DIES_OF_A_BAD_SIZE)
    target = f"python:{tmp_path}/dies.py"
    assert (
        opsieve("shrink", tmp_path / "raw.txtpb", "--target", target, "--out", tmp_path / "bug").returncode
        == 1
    )
    assert subprocess.run([sys.executable, tmp_path / "bug/repro.py"]).returncode == 1


def test_a_refusal_that_onnx_shares_is_no_finding(tmp_path):
    text = """<ir_version: 10, opset_import: ["" : 21]> g(int64 i) => (float[3] y)
        <int64 depth = {3}, float[2] values = {0, 1}> { y = OneHot(i, depth, values) }"""
    (tmp_path / "corpus").mkdir()
    onnx.save(onnx.parser.parse_model(text), tmp_path / "corpus/scalar.onnx")
    scope = ["--ops", "OneHot", "--mutants", "0", "--cases", "1", *SMALL]
    result, summary = fuzz("onnxruntime", tmp_path, "--corpus", tmp_path / "corpus", *scope)
    assert summary["statuses"].get("refused") == 1, result.stderr
    assert "rank" not in result.stdout


def test_a_libfuzzer_crash_file_opens_in_every_command(tmp_path, monkeypatch):
    sources = [ROOT / "examples/libfuzzer/harness.c", ROOT / "tests/run/plugins/faulty.c"]
    linking = ["-L", LIB, "-lopsieve_fuzzer", f"-Wl,-rpath,{LIB}", "-o", tmp_path / "fuzzer"]
    build("clang", "-fsanitize=fuzzer", '-DOPERATORS="Abs,Neg,Floor"', *sources, *linking)
    monkeypatch.chdir(tmp_path)
    command = ["./fuzzer", "-runs=300", "-seed=1"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    monkeypatch.setenv("OPSIEVE_FAULT", "value:Floor")
    assert "opsieve: wrong-value in output" in subprocess.run(command, capture_output=True, text=True).stderr
    (crash,) = tmp_path.glob("crash-*")
    assert check(crash, target="onnxruntime")[0] == 0
    assert check(crash, target=FAULTY, fault="value:Floor")[0] == 1
    assert opsieve("replay", crash, "--target", FAULTY, fault="value:Floor").returncode == 1
    assert opsieve("shrink", crash, "--target", FAULTY, "--out", "bug", fault="value:Floor").returncode == 1
    assert (tmp_path / "bug/repro.py").exists()
