"""run.py HARNESS [FLAG...]: a short seeded run, or one of $OPSIEVE_FUZZ_SECONDS that keeps its corpus.

An input that fails is saved beside the harness's corpus, in the build's fuzz/ folder.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import first_inputs

LONGEST_INPUT = 12_000
# With the inputs of a short run.
READERS_OF_CASES = {"stored_case": 20_000, "onnx_model": 8000, "nnapi_message": 20_000}
# The readers of cases limit their own allocations: see harness.hpp.
LIMITS = ["-timeout=25", "-rss_limit_mb=2048", "-malloc_limit_mb=64", f"-max_len={LONGEST_INPUT}"]


def main(harness: Path, *flags: str) -> int:
    name = harness.name.removeprefix("fuzz_")
    kept = harness.parents[1] / "fuzz" / name
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        (seeds := Path(scratch, "seeds")).mkdir()
        for index, seed in enumerate(getattr(first_inputs, name)(Path(scratch, "made"), harness.parent)):
            if len(seed) <= LONGEST_INPUT:
                (seeds / str(index)).write_bytes(seed)
        if seconds := os.environ.get("OPSIEVE_FUZZ_SECONDS"):
            run = [f"-max_total_time={seconds}", "-entropic_scale_per_exec_time=1", str(kept / "corpus")]
        else:
            run = ["-seed=1", f"-runs={READERS_OF_CASES.get(name, 50_000)}", "-reload=0"]
        if name in READERS_OF_CASES:
            run.append("-mutate_depth=2")  # more changes in a row leave no case valid
        command = [harness, *LIMITS, f"-artifact_prefix={kept}/", "-print_final_stats=1", *run, *flags, seeds]
        # A step that is given up as large may leak, in libraries that do not expect it.
        options = f"{os.environ.get('ASAN_OPTIONS', '')}:detect_leaks={int(name not in READERS_OF_CASES)}"
        return subprocess.run(
            command, env={**os.environ, "TMPDIR": scratch, "ASAN_OPTIONS": options}
        ).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), *sys.argv[2:]) != 0)
