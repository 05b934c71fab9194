#!/usr/bin/env bash
#SBATCH --job-name=opsieve
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=6G
# One shard: shard.sbatch DIR FUZZ_OPTION... opsieve learns from Slurm which one it is.
shard=$1/shard-$SLURM_ARRAY_TASK_ID

# When the job is cancelled or out of time, wait for opsieve to save, and do not count as done.
trap 'exit 143' TERM
opsieve fuzz --out "$shard" "${@:2}"
status=$?
((status <= 1)) || exit "$status" # 1 means findings, which is no failure of the job
touch "$shard.done"
