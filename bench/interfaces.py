"""Times each command and target as a user calls it: ./dev env python bench/interfaces.py

Times are CPU time of all processes, but for the first case and the two jobs, which need a quiet machine.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from run import adopt_orphans, children_cpu_seconds, show

TARGETS = ["onnxruntime", "openvino", "opencv", "litert", "libtorch", "onednn"]
ORT = ["--target", "onnxruntime"]
ELEMENTWISE = ["Add", "Relu", "Mul", "Tanh", "Sub", "Abs"]
# ONNX Runtime is right on these, so that no time goes in triage.
HEALTHY = ["--ops", "Add,Mul,Relu,Tanh,Transpose,Concat", "--dtypes", "float32", "--nodes", 10]


def seconds_of(*arguments: Any) -> float:
    before = children_cpu_seconds()
    result = subprocess.run(["opsieve", *map(str, arguments)], capture_output=True, text=True)
    if result.returncode > 1:
        raise SystemExit(result.stdout + result.stderr)
    return children_cpu_seconds() - before


def summary_of(folder: Path) -> Any:
    return json.loads((folder / "summary.json").read_text())


def chain(folder: Path, nodes: int, elements: int) -> Path:
    """An elementwise model as a case folder, with outputs for the target `recorded`."""
    x = np.random.default_rng(nodes).uniform(-1, 1, elements).astype(np.float32)
    functions: list[Any] = [np.add, lambda t, _: np.maximum(t, 0), np.multiply, lambda t, _: np.tanh(t)]
    functions += [np.subtract, lambda t, _: np.abs(t)]
    steps, y = [], x
    for i in range(nodes):
        inputs = [f"t{i}", "t0"] if i % 2 == 0 else [f"t{i}"]
        steps.append(onnx.helper.make_node(ELEMENTWISE[i % 6], inputs, [f"t{i + 1}"]))
        y = functions[i % 6](y, x)
    first, last = (onnx.helper.make_tensor_value_info(f"t{i}", 1, [elements]) for i in (0, nodes))
    graph = onnx.helper.make_graph(steps, "chain", [first], [last])
    model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", 21)])
    data = folder / f"chain-{nodes}-{elements}/test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, data.parent / "model.onnx")
    for name, array in (("input", x), ("output", y)):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{name}_0.pb")
    return data.parent


def show_steps(label: str, times: list[float]) -> None:
    steps = ", ".join(f"x{later / earlier:.1f}" for earlier, later in zip(times, times[1:], strict=False))
    show(label, f"{', '.join(f'{1e3 * one:,.0f}' for one in times)} ms ({steps})")


def least_seconds_of(*arguments: Any) -> float:
    return min(seconds_of(*arguments) for _ in range(3))


def scaling(folder: Path) -> None:
    for label, sizes in (
        ("check, 1e2 to 1e4 nodes", [(100, 1000), (1000, 1000), (10_000, 1000)]),
        ("check, 1e5 to 1e7 elements", [(12, 10**5), (12, 10**6), (12, 10**7)]),
    ):
        print(label)
        cases = [chain(folder, *size) for size in sizes]
        for target in ("recorded", "onnxruntime"):
            show_steps(f"  {target}", [least_seconds_of("check", case, "--target", target) for case in cases])
    gen = ["gen", "--ops", ",".join(ELEMENTWISE), "--dtypes", "float32", "--jobs", 1, "--out", folder / "gen"]
    by_nodes = [["--cases", 3, "--nodes", count, "--max-elements", 1000] for count in (100, 1000, 10_000)]
    by_elements = [["--cases", 30, "--nodes", 100, "--max-elements", count] for count in (10, 100, 1000)]
    for label, sizes_asked in (("gen, 1e2 to 1e4 nodes", by_nodes), ("gen, 10 to 1e3 elements", by_elements)):
        show_steps(label, [least_seconds_of(*gen, *options) for options in sizes_asked])


def commands(folder: Path) -> None:
    campaign, cases, corpus = folder / "campaign", folder / "cases", folder / "corpus"

    def timed(label: str, *arguments: Any) -> None:
        show(label, f"{1e3 * seconds_of(*arguments):,.0f} ms")

    for name in ("--version", "ops", "targets"):
        timed(name, name)
    timed("gen, 1,000 cases", "gen", "--cases", 1000, "--seed", 91, "--jobs", 1, "--out", cases)
    timed("check, those", "check", *sorted(cases.iterdir()), *ORT, "--timeout", "1s")
    seconds_of("fuzz", *ORT, "--time", "10s", "--seed", 91, "--corpus", corpus, "--out", campaign)
    findings = [one["id"] for one in summary_of(campaign)["findings"] if one["kind"] == "wrong-value"]
    print(f"a campaign with {len(summary_of(campaign)['findings'])} findings")
    timed("  fuzz, going on", "fuzz", *ORT, "--cases", 1, "--jobs", 1, "--out", campaign)
    timed("  report", "report", campaign)
    timed("  replay", "replay", campaign, "--timeout", "1s")
    timed("  shrink, one", "shrink", campaign / "findings" / findings[0], *ORT, "--out", folder / "shrunk")
    timed("  merge", "merge", campaign, "--out", folder / "merged")
    timed(
        f"  minimize, {len(list(corpus.iterdir()))} cases", "minimize", corpus, *ORT, "--out", folder / "few"
    )


def first_case(folder: Path) -> None:
    for target in TARGETS:
        times = []
        for seed in range(5):
            start = time.monotonic()
            out = folder / f"first-{target}-{seed}"
            scope = ["--ops", "Relu", "--dtypes", "float32"]
            seconds_of("fuzz", "--target", target, *scope, "--cases", 1, "--seed", seed, "--out", out)
            times.append(time.monotonic() - start)
        show(f"one case, {target}", f"{1e3 * sorted(times)[2]:,.0f} ms from start to exit")


def jobs(folder: Path) -> None:
    rates = []
    for cores, count in (("0", 1), ("0,1", 2)):
        out = folder / f"jobs-{count}"
        options = [*ORT, *HEALTHY, "--max-elements", 1024, "--time", "8s", "--jobs", count, "--out", out]
        subprocess.run(["taskset", "-c", cores, "opsieve", "fuzz", *map(str, options)], capture_output=True)
        rates.append(summary_of(out)["cases"] / summary_of(out)["seconds"])
    show("one job, two jobs", f"{rates[0]:,.0f} and {rates[1]:,.0f} models/s (x{rates[1] / rates[0]:.2f})")


def main() -> None:
    parts = {part.__name__: part for part in (scaling, commands, first_case, jobs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="measure just these")
    adopt_orphans()
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
