#!/usr/bin/env bash
# Run the workflow on a simulated study, and compare its scores with those of the one-line pipeline.
#   check.sh local|slurm FOLDER
# On SLURM it also cancels a job and reruns the workflow, and runs the array script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$2"
cd "$(mktemp -d "$2/run.XXXX")"

grisk simulate --quiet --preset grs-nbc --null-variants 20000 --out study
for part in train test; do  # cut into chromosomes: a row of 6,000 people is 1,500 bytes
    mkdir $part
    row=0
    for chromosome in {1..22}; do
        awk -v c="$chromosome" '$1 == c' study.$part.bim > "$part/chr$chromosome.bim"
        cp study.$part.fam "$part/chr$chromosome.fam"
        count=$(wc -l < "$part/chr$chromosome.bim")
        { head -c 3 study.$part.bed; dd if=study.$part.bed iflag=skip_bytes bs=1500 skip=$((3 + row * 1500)) count="$count" status=none; } > "$part/chr$chromosome.bed"
        row=$((row + count))
        if [ $part = test ] && command -v plink2 > /dev/null; then  # so that another format is read too
            plink2 --silent --bfile "test/chr$chromosome" --make-pgen --out "test/chr$chromosome"
            ending=.pgen
        fi
    done
done
grisk assoc -q --bfile study.train | grisk weights -q --top 45 --bfile study.train | grisk score -q --bfile study.test > expected.tsv

same_scores() {
    cmp <(tail -n +2 expected.tsv) <(tail -n +2 "$1/scores.tsv")
    test -s "$1/report.html"
    echo "$2: the same scores as the one-line pipeline"
}
workflow() {
    snakemake -s "$here/Snakefile" "$@" --config 'train=train/chr*' "test=test/chr*${ending:-}" >> snakemake.log 2>&1
}

if [ "$1" = local ]; then
    workflow --cores 2 || { tail snakemake.log; exit 1; }
    same_scores results "The workflow"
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
"$here/array.sh" 'train/chr*' 'test/chr*' array 5
same_scores array "The array script"
