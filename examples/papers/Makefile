# Both papers' experiments at full size. Run with `make -j`; each grisk command then takes one CPU.
SHELL := bash
.SHELLFLAGS := -o pipefail -ec
.DELETE_ON_ERROR:

OUT ?= results
REPLICATES ?= 1000
FOREST_REPLICATES ?= 100
SEEDS := 1 2 3 4 5
CHOICE := --top 200 --no-clump --rank-by bf
SETTINGS := roc-1 roc-1-noise15 roc-1-noise20 roc-1-missing10 roc-1-missing15 roc-2a roc-2b roc-2c roc-3
GRISK = grisk $(1) --quiet --threads 1

.PHONY: all
all: $(OUT)/figure3.png $(OUT)/supplement.md $(OUT)/genome.steps.tsv

$(OUT):
	mkdir -p $@

# Figure 3 of the 2012 paper. A replicate's genotypes, 1.5 GB, are deleted once it is scored.
$(OUT)/seed%/auc.tsv: | $(OUT)
	mkdir -p $(@D)
	$(call GRISK,simulate) --preset grs-nbc --seed $* --out $(@D)/study
	$(call GRISK,assoc) --bfile $(@D)/study.train -o $(@D)/study.statistics.tsv
	for scheme in count additive genotypic; do \
	    $(call GRISK,weights) $(@D)/study.statistics.tsv $(CHOICE) --scheme $$scheme -o $(@D)/$$scheme.tsv; done
	$(call GRISK,nbc) $(@D)/study.statistics.tsv $(CHOICE) --raw -o $(@D)/nbc.tsv
	$(call GRISK,nbc) $(@D)/study.statistics.tsv $(CHOICE) --top 45 --raw -o $(@D)/nbc45.tsv
	$(call GRISK,weights) $(@D)/study.statistics.tsv $(CHOICE) --top 45 --scheme genotypic \
	    --calibrate --in-sample --bfile $(@D)/study.train -o $(@D)/grs45.tsv
	$(call GRISK,score) $(@D)/{nbc45,grs45}.tsv --bfile $(@D)/study.test --add probability --prevalence study -o $(@D)/risk.tsv
	$(call GRISK,score) $(@D)/{nbc,count,additive,genotypic}.tsv --bfile $(@D)/study.test --nested 1:200 | $(call GRISK,evaluate) -o $@
	rm $(@D)/study.*

$(OUT)/figure3.png: $(SEEDS:%=$(OUT)/seed%/auc.tsv) figure3.py
	python figure3.py $@ $(SEEDS:%=$(OUT)/seed%) > $(OUT)/figure3.md

# Supplementary tables 2 to 4 of the 2011 paper.
$(OUT)/%.aucs.json: replicates.py | $(OUT)
	OPENBLAS_NUM_THREADS=1 python replicates.py $* $(REPLICATES) $(FOREST_REPLICATES) > $@

$(OUT)/supplement.md: $(SETTINGS:%=$(OUT)/%.aucs.json) supplement.py
	python supplement.py $(OUT) > $@

# A simulated stand-in for the Wellcome Trust study, which is not public: roc-2c's ten loci, at its size.
$(OUT)/genome.steps.tsv: | $(OUT)
	$(call GRISK,simulate) --preset roc-2c --cases 2938 --controls 1860 --null-variants 460537 --missing-rate 0.01 --out $(OUT)/genome
	$(call GRISK,forward-roc) --raw --bfile $(OUT)/genome.train --path $@ --plot $(OUT)/genome.png | \
	    $(call GRISK,score) --bfile $(OUT)/genome.test | $(call GRISK,evaluate) -o $(OUT)/genome.auc.tsv
	rm $(OUT)/genome.{train,test}.*
