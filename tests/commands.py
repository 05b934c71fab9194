"""Runs the opsieve on PATH as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

OPSIEVE = Path(shutil.which("opsieve") or "opsieve").resolve()
FAULTY = f"plugin:{OPSIEVE.parent.parent / 'lib/opsieve/faulty.so'}"
# Operators on which ONNX Runtime is right.
HEALTHY = ["--ops", "Neg,Abs,Sin,Transpose", "--dtypes", "float32", "--max-elements", "64", "--seed", "1"]


def environment(fault=""):
    return {**os.environ, "OPSIEVE_FAULT": fault}


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def opsieve(*arguments, fault=""):
    return subprocess.run(
        [OPSIEVE, *map(str, arguments)],
        env=environment(fault),
        capture_output=True,
        errors="replace",
        timeout=600,
    )


def fuzz(folder, *options, target=FAULTY, fault=""):
    return opsieve("fuzz", "--target", target, *HEALTHY, "--out", folder, *options, fault=fault)


def ids_in(campaign):
    return {path.name for path in campaign.glob("findings/[!.]*")}


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def check(*paths, target, fault=""):
    result = opsieve("check", *paths, "--target", target, "--json", fault=fault)
    return result.returncode, [json.loads(line) for line in result.stdout.splitlines()]
