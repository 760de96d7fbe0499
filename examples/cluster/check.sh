#!/usr/bin/env bash
# Run the workflow on a simulated study, and compare its scores with those of the plain commands.
#   check.sh local|slurm FOLDER
# On SLURM it also cancels a job and reruns the workflow, and runs the array script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$2"
cd "$(mktemp -d "$2/run.XXXX")"

python "$here/make_study.py"
grisk assoc -q --pfile 'train/chr*' | grisk weights -q --top 45 --pfile 'train/chr*' -o model.tsv
for name in large small; do grisk weights -q gwas/$name.tsv.gz --ld panel -o $name.tsv; done
grisk score -q large.tsv small.tsv model.tsv --pfile 'test/chr*' --reference world --add z,percentile -o expected.tsv
python "$here/make_study.py" expected.tsv

same_scores() {
    cmp expected.tsv "$1/scores.tsv"
    test -s "$1/report.html"
    echo "$2: the same scores as the plain commands"
}
workflow() {
    snakemake -s "$here/Snakefile" "$@" --config 'train=train/chr*.pgen' 'test=test/chr*.pgen' 'gwas=gwas/*.tsv.gz' \
        ld=panel reference=world shards=2 >> snakemake.log 2>&1
}

if [ "$1" = local ]; then
    workflow --cores 2 || { tail snakemake.log; exit 1; }
    same_scores results "The workflow"
    if snakemake -s "$here/Snakefile" --dry-run --config 'test=test/chr*.pgen' train=panel refrence=world > typo.log 2>&1; then
        echo "The workflow took a misspelt setting" >&2
        exit 1
    fi
    grep -q "no setting refrence" typo.log
    exit
fi

on_slurm=(--executor slurm --jobs 4 --slurm-status-command squeue --slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 3)
workflow "${on_slurm[@]}" &
until job=$(squeue --noheader --states=RUNNING --format=%i --user="$(id -un)" | tail -1) && [ -n "$job" ]; do
    kill -0 $! || { tail snakemake.log; exit 1; }
    sleep 0.1
done
scancel "$job"
if wait $! || [ -e results/scores.tsv ]; then
    echo "The workflow gave a result although job $job was cancelled" >&2
    exit 1
fi
workflow "${on_slurm[@]}" --rerun-incomplete || { tail snakemake.log; exit 1; }
same_scores results "The workflow on SLURM, rerun after job $job was cancelled"
SOURCE=--pfile "$here/array.sh" 'train/chr*' 'test/chr*' array 5
grisk score -q model.tsv --pfile 'test/chr*' -o expected.tsv
same_scores array "The array script"
