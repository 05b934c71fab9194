#!/usr/bin/env bash
# Submits a campaign as a job array, and a job that merges the shards once all have ended:
#
#   examples/slurm/submit.sh 16 /shared/nightly --target onnxruntime --time 1h
#
# The nodes must see DIR, and opsieve on the PATH that you have now. The report is DIR/all/report.html.
# With the same DIR again, the campaign goes on. Ask for resources in the two .sbatch files, or through
# SBATCH_PARTITION, SBATCH_TIMELIMIT and the like.
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SHARDS DIR FUZZ_OPTION..." >&2
  exit 2
fi
here=$(dirname -- "$(realpath -- "$0")")
shards=$1
mkdir -p -- "$2"
out=$(realpath -- "$2")
logs=${out//%/%%} # sbatch expands a single %
rm -f "$out"/shard-*.done

array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/shard-%a.log" "$here/shard.sbatch" "$out" "${@:3}")
array=${array%;*} # the cluster's name may follow
# afterany: what the other shards found counts even if one fails.
merge=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/merge.log" "$here/merge.sbatch" "$out" "$shards")
echo "the shards are job $array, and the merge is job ${merge%;*}"
