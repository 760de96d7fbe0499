# Compare a top-K score, naive Bayes and a tuned model on your own data. Make redoes only what changed.
#   make -j -f examples/reanalysis/Makefile TRAIN=study.train TEST=study.test OUT=results
SHELL := bash
.SHELLFLAGS := -o pipefail -ec

TOP ?= 45
OUT ?= results
ifeq ($(and $(TRAIN),$(TEST)),)
$(error give the filesets' prefixes: TRAIN=... TEST=...)
endif
files = $(1).bed $(1).bim $(1).fam

$(OUT)/evaluation.tsv: $(OUT)/additive.tsv $(OUT)/nbc.tsv $(OUT)/tuned.tsv $(call files,$(TEST))
	grisk score $(filter %.tsv,$^) --bfile $(TEST) | grisk evaluate --compare additive --report $(OUT)/report.html -o $@

$(OUT)/statistics.tsv.gz: $(call files,$(TRAIN)) | $(OUT)
	grisk assoc --bfile $(TRAIN) --plot $(OUT)/gwas.png -o $@

$(OUT)/additive.tsv: $(OUT)/statistics.tsv.gz
	grisk weights $< --top $(TOP) --bfile $(TRAIN) -o $@

$(OUT)/nbc.tsv: $(OUT)/statistics.tsv.gz
	grisk nbc $< --top $(TOP) --bfile $(TRAIN) -o $@

$(OUT)/tuned.tsv: $(call files,$(TRAIN)) | $(OUT)
	grisk tune --bfile $(TRAIN) --plot $(OUT)/tuning.png -o $@

$(OUT):
	mkdir -p $@
