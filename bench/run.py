"""Measures opsieve on one core, beside the bare runtime and beside NNSmith: ./dev env python bench/run.py

Rates are per second of CPU time, so other work on the machine moves them little.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import peer

BUILD = Path(__file__).resolve().parents[1] / "build"
PARTS = ["generation", "mutation", "fuzz", "nnsmith", "quality", "scaling"]
CORE_OPERATORS = """
    Abs Neg Sign Floor Ceil Round Sqrt Reciprocal Exp Log Sin Cos Tanh Erf Sigmoid Relu LeakyRelu Clip
    Add Sub Mul Div Pow Min Max Equal Less Greater Not And Or Where Cast
    ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 ArgMax ArgMin Softmax LogSoftmax
    LayerNormalization MatMul Gemm Conv ConvTranspose MaxPool AveragePool GlobalMaxPool GlobalAveragePool
    Reshape Transpose Concat Split Slice Gather Pad Expand
"""
PR_SET_CHILD_SUBREAPER = 36

Request = dict[str, Any]


def show(label: str, text: str) -> None:
    print(f"{label:26}{text}", flush=True)


def share(part: float, whole: float) -> str:
    return f"{part / whole:.2%} of {whole:,.0f}" if whole else "none"


def measure(name: str, request: Request) -> dict[str, float]:
    program = "opsieve-bench-bare" if name == "bare" else "opsieve-bench"
    command = [str(BUILD / "bin" / program), json.dumps(request | {"measure": name})]
    result = subprocess.run(command, stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"measuring {name} ended with status {result.returncode}")
    figures: dict[str, float] = json.loads(result.stdout)
    return figures


def adopt_orphans() -> None:
    """Workers may outlive their supervisor briefly, and their time must count."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children_cpu_seconds() -> float:
    """Waits for every descendant, since only then does its time count."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_campaign(request: Request, seconds: float, kept: Path | None) -> dict[str, Any]:
    """This sitting's summary, with the CPU time of all its processes and the supervisor's peak memory."""
    earlier = json.loads((kept / "summary.json").read_text()) if kept and kept.exists() else {}
    options = {
        "target": request["target"],
        "seed": request["seed"],
        "nodes": request["nodes"],
        "max-elements": request["max_elements"],
        "ops": ",".join(request["ops"]) or None,
        "dtypes": ",".join(request["dtypes"]) or None,
    }
    adopt_orphans()
    before = children_cpu_seconds()
    peak = 0
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        folder = kept or scratch
        command = [str(BUILD / "bin/opsieve"), "fuzz", "--jobs=1", f"--out={folder}"]
        command += [
            f"--time={seconds}",
            *(f"--{key}={value}" for key, value in options.items() if value is not None),
        ]
        campaign = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while campaign.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{campaign.pid}/status").read_text()):
                peak = int(found[1]) * 1024
            time.sleep(0.05)
        if campaign.returncode not in (0, 1):
            log.seek(0)
            sys.exit(log.read())
        summary: dict[str, Any] = json.loads(Path(folder, "summary.json").read_text())
    for key in ("cases", "executions", "unsupported", "seconds", "target_seconds", "triage_seconds"):
        summary[key] -= earlier.get(key, 0)
    return summary | {"cpu_seconds": children_cpu_seconds() - before, "peak_bytes": peak}


def generation(request: Request) -> float:
    figures = measure("generation", request)
    cases = figures["cases"]
    rate = cases / figures["seconds"]
    each = f"{figures['nodes'] / cases:.1f} nodes and {figures['input_sets'] / cases:.1f} input sets each"
    show("generation with bounds", f"{rate:,.0f} cases/s, {each}")
    sizes = figures["median_elements"], figures["median_computed_elements"]
    show("  median tensor", "{:.0f} elements over all operands, {:.0f} over computed ones".format(*sizes))
    return rate


def mutation(request: Request) -> None:
    figures = measure("mutation", request)
    cases = figures["cases"]
    show(
        "mutation with bounds",
        f"{cases / figures['seconds']:,.0f} cases/s, {figures['nodes'] / cases:.1f} nodes each",
    )
    show("  tries that give one", share(cases, figures["tries"]))
    show("  with the parent's graph", share(figures["unchanged"], cases))
    show("  valid by ONNX's checker", share(figures["valid"], figures["checked"]))


def fuzz(request: Request, seconds: float, kept: Path | None) -> float:
    run = run_campaign(request, seconds, kept)
    rate: float = run["cases"] / run["cpu_seconds"]
    show("opsieve fuzz", f"{rate:,.0f} models/s, {run['executions'] / run['cpu_seconds']:,.0f} executions/s")
    show("  by the clock", f"{run['cases'] / run['seconds']:,.0f} models/s")
    spent = run["target_seconds"] / run["seconds"], run["triage_seconds"] / run["seconds"]
    show("  share of the time", "{:.0%} in the target, {:.0%} shrinking and grouping".format(*spent))
    hangs = sum(finding["count"] for finding in run["findings"] if finding["kind"] == "hang")
    show(
        "  besides",
        f"{run['unsupported']:,} unsupported models, {len(run['findings'])} findings, {hangs} hangs",
    )
    show("  supervisor's peak", f"{run['peak_bytes'] / 1e6:.0f} MB")
    bare = measure("bare", request)
    bare_rate = bare["cases"] / bare["seconds"]
    show(
        "bare load and run",
        f"{bare_rate:,.0f} models/s, {bare['executions'] / bare['seconds']:,.0f} executions/s",
    )
    show(
        "  fuzz / bare",
        f"{rate / bare_rate:.2f}, or about {rate / (1 - spent[1]) / bare_rate:.2f} between shrinks",
    )
    return rate


def nnsmith(request: Request, skip: bool, generated: float | None, fuzzed: float | None) -> None:
    other = peer.stated("not run") if skip else peer.measure(request)
    show("NNSmith", f"generates {other.generation:.1f} cases/s, fuzzes {other.fuzzing:.1f} ({other.source})")
    if generated:
        show("  generation / NNSmith", f"{generated / other.generation:.1f}")
    if fuzzed:
        show("  fuzz / NNSmith", f"{fuzzed / other.fuzzing:.1f}")


def quality(request: Request) -> None:
    figures = measure("quality", request)
    show(
        "narrower than 1e-3",
        f"{share(figures['narrow_elements'], figures['elements'])} float32 output elements",
    )
    show("1e-4 error caught", f"{share(figures['caught'], figures['planted'])} graphs")
    show("  where outputs change", share(figures["caught"], figures["reached_outputs"]))
    missed = sorted(
        ((n, key.split()[-1]) for key, n in figures.items() if key.startswith("missed")), reverse=True
    )
    show("  most often missed in", ", ".join(f"{op} ({count:.0f})" for count, op in missed[:8]))


def scaling(request: Request) -> None:
    for nodes in (10, 100, 1000):
        figures = measure("generation", request | {"nodes": nodes})
        case, node = (figures["seconds"] / figures[key] for key in ("cases", "nodes"))
        show(f"generating {nodes:,} nodes", f"{case * 1e3:.2f} ms a case, {node * 1e6:.0f} us a node")


def checker(request: Request, cases: int) -> bool:
    rejected = measure("checker", request | {"cases": cases})
    show("ONNX's full checker", f"rejects {sum(rejected.values()):,.0f} of {cases:,} models")
    for op, count in sorted(rejected.items(), key=lambda item: -item[1]):
        show(f"  {op} ", f"{count:,.0f}")
    return not rejected


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="measure just these")
    add(
        "--checker",
        type=int,
        nargs="?",
        const=100_000,
        metavar="N",
        help="only put N models (100000) through ONNX's checker",
    )
    add("--target", default="onnxruntime", help="for the campaign and the bare loop (onnxruntime)")
    add("--ops", default="", help="only these operators; 'core' is the 60 most common")
    add("--dtypes", default="", help="only these element types")
    add("--nodes", type=int, default=10, help="per graph (10)")
    add("--max-elements", type=int, default=1024, help="per tensor (1024)")
    add("--seed", type=int, default=1, help="where the draws start (1)")
    add("--seconds", type=float, default=5, help="per measure of generation, and per NNSmith method (5)")
    add("--fuzz-seconds", type=float, default=60, help="the campaign's length (60)")
    add(
        "--out",
        type=Path,
        help="where to keep the campaign; one that is there goes on, with its causes known",
    )
    add("--cases", type=int, default=3000, help="for the bare loop and for quality (3000)")
    add("--stated-nnsmith", action="store_true", help="use stated figures in place of installing NNSmith")
    arguments = parser.parse_args()
    for name in ("checker", "nodes", "max_elements", "seconds", "fuzz_seconds", "cases"):
        if (value := getattr(arguments, name)) is not None and value <= 0:
            parser.error(f"--{name.replace('_', '-')} must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    request = {
        key: getattr(arguments, key)
        for key in ("target", "seed", "nodes", "max_elements", "seconds", "cases")
    }
    request["ops"] = names(CORE_OPERATORS if arguments.ops == "core" else arguments.ops)
    request["dtypes"] = names(arguments.dtypes)
    if subprocess.run(
        ["ninja", "-C", BUILD, "--quiet", "opsieve", "opsieve-bench"], stdout=sys.stderr
    ).returncode:
        return 2
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    scope = f"{len(request['ops']) or 'all'} operators"
    show(
        "one core", f"{arguments.nodes} nodes, at most {arguments.max_elements:,} elements a tensor, {scope}"
    )
    if arguments.checker:
        return 0 if checker(request, arguments.checker) else 1
    generated = generation(request) if "generation" in arguments.only else None
    if "mutation" in arguments.only:
        mutation(request)
    fuzzed = fuzz(request, arguments.fuzz_seconds, arguments.out) if "fuzz" in arguments.only else None
    if "nnsmith" in arguments.only:
        nnsmith(request, arguments.stated_nnsmith, generated, fuzzed)
    if "quality" in arguments.only:
        quality(request)
    if "scaling" in arguments.only:
        scaling(request)
    return 0


if __name__ == "__main__":
    sys.exit(main())
