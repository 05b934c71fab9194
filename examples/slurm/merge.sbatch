#!/usr/bin/env bash
#SBATCH --job-name=opsieve-merge
#SBATCH --mem=4G
# merge.sbatch DIR SHARDS merges all that the shards saved. The job fails if one did not finish.
cd -- "$1" || exit 2
unfinished=0
for ((index = 0; index < $2; ++index)); do
  [[ -e shard-$index.done ]] && continue
  echo "shard $index did not finish" >&2
  unfinished=1
done

saved=(shard-*/summary.json)
opsieve merge "${saved[@]%/*}" --out all
status=$?
((status <= 1)) || exit "$status" # 1 means findings
exit "$unfinished"
