#!/usr/bin/env bash
# Association as a SLURM array, then one job that builds, scores and evaluates the model.
#   examples/cluster/array.sh 'train/chr*' 'test/chr*' results 20
#   SOURCE=--pfile examples/cluster/array.sh 'imputed/chr*' 'test/chr*' results 20   (or --bgen)
# Set the partition, account and time limit through SBATCH_PARTITION and the like.
set -euo pipefail
export TRAIN=$1 TEST=$2 OUT=$3 SHARDS=$4 SOURCE=${SOURCE:---bfile}
mkdir -p "$OUT"

scan=$(sbatch --parsable --array="1-$SHARDS" --cpus-per-task=1 --mem=1G --output="$OUT/assoc-%a.log" <<'JOB'
#!/usr/bin/env bash
set -euo pipefail
grisk assoc "$SOURCE" "$TRAIN" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" -o "$OUT/shard-$SLURM_ARRAY_TASK_ID-of-$SHARDS.tsv.gz"
JOB
)

sbatch --wait --dependency="afterok:${scan%%;*}" --kill-on-invalid-dep=yes --cpus-per-task=1 --mem=2G --output="$OUT/model.log" <<'JOB'
#!/usr/bin/env bash
set -euo pipefail
grisk weights "$OUT"/shard-*-of-"$SHARDS".tsv.gz --top 45 "$SOURCE" "$TRAIN" -o "$OUT/model.tsv"
grisk score "$OUT/model.tsv" "$SOURCE" "$TEST" -o "$OUT/scores.tsv"
grisk evaluate "$OUT/scores.tsv" --report "$OUT/report.html" -o "$OUT/evaluation.tsv"
JOB
