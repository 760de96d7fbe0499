"""What other programs call their columns. A format is a row here, not a reader of its own.

Names are in lower case, best first, and may hold a `*`. Besides the roles that a user can name there are:

    OTHER_ID   a second ID, for rows without the first
    A1_COUNT   copies of A1 among the N people
    A1_MEAN    mean copies of A1
    HALF_N_EFF half the effective sample size
    P_OR_LN    P, or its natural log where that is negative
    DOUBTFUL   true where the authors distrust the row
"""

from dataclasses import dataclass, field

# Names that mean the same in every format. No allele is here, because `Allele1` and `REF` can each mean either one.
COMMON = {
    "CHROM": "hm_chr chrom chr chromosome chr_name",
    "POS": "hm_pos pos bp position base_pair_location chr_position genpos",
    "ID": "hm_rsid rsid rsids rs_id rs snp id snpid markerid markername marker variant_id variant predictor",
    "BETA": "effect_weight beta effect log_or logor b weight",
    "OR": "or odds_ratio hazard_ratio hr or_a1",
    "SE": "se standard_error stderr sebeta beta_se log(or)_se",
    "Z": "z zscore z_score z-score z_stat t_stat",
    "P": "p p_value p.value p-value pval p_val pvalue p_bolt_lmm p_bolt_lmm_inf",
    "NEG_LOG10_P": "neg_log10_p neg_log_10_p_value log10p log10_p mlogp",
    "N": "n obs_ct nmiss n_total total_n totaln sample_size samplesize n_samples",
    "N_CASES": "n_cases n_case n.cases ncases ncase ncas nca",
    "N_CONTROLS": "n_controls n_control n_ctrl n.controls ncontrols ncontrol ncon nco",
    "N_EFF": "n_eff neff",
    "HALF_N_EFF": "neff_half neffdiv2",
    "INFO": "info imputationinfo impinfo mach_r2 rsq",
    "TEST": "test",
}
EFFECT_ALLELES = "ea risk_allele coded_allele effectallele"  # each says what A1 and its like only imply
FREQUENCIES_OF_NO_ALLELE = ("frq", "freq")  # they go with the effect allele, whichever column that is


@dataclass(frozen=True, eq=False)
class Layout:
    """A format is known by its marks, and its own names for a role replace the common ones."""

    name: str
    marks: str
    a1: str  # the effect allele; empty where the header cannot tell
    others: str  # in each row, the other allele is the first of these that is not the effect allele
    frequency: str = ""  # of `a1`, or else of the first of `others`
    roles: dict[str, str] = field(default_factory=dict)
    weights: str = ""  # columns that each make a model, where BETA does not
    mt: str | None = None  # the format's own number for MT


OURS = Layout("grisk", "a1 a2 a1_freq neg_log10_p fit trait", "a1", "a2", "a1_freq")
# Its fields are unpacked into columns with these names.
GWAS_VCF = Layout(
    "GWAS-VCF",
    "chrom pos id ref alt info format",
    "alt",
    "ref",
    "af",
    {"BETA": "es", "NEG_LOG10_P": "lp", "Z": "ez", "N": "ss", "N_CASES": "nc", "INFO": "si", "ID": "id rsid"},
)
PRS_CS = Layout("PRS-CS", "", "a1", "a2")
PRS_CS_COLUMNS = ("CHR", "SNP", "BP", "A1", "A2", "BETA")  # it has no header
LAYOUTS = (
    OURS,
    GWAS_VCF,
    Layout(
        "the GWAS Catalog's harmonised columns",
        "hm_effect_allele",
        "hm_effect_allele",
        "hm_other_allele",
        "hm_effect_allele_frequency",
        {"CHROM": "hm_chrom", "POS": "hm_pos", "BETA": "hm_beta", "OR": "hm_odds_ratio", "Z": ""},
        mt="25",
    ),
    Layout(
        "GWAS-SSF",
        "effect_allele base_pair_location",
        "effect_allele",
        "other_allele",
        "effect_allele_frequency",
        mt="25",
    ),
    Layout(
        "PGS Catalog or GIANT",
        "effect_allele",
        "effect_allele",
        "other_allele non_effect_allele noneffect_allele reference_allele hm_inferotherallele",
        "allelefrequency_effect effect_allele_frequency effect_allele_freq eaf frq freq",
    ),
    Layout("GIANT", "tested_allele", "tested_allele", "other_allele", "freq_tested_allele*"),
    Layout("GIANT", "allele1 allele2 freq*allele1*", "allele1", "allele2", "freq*allele1*"),
    Layout("GIANT", "pgs_effect_allele", "pgs_effect_allele", "pgs_other_allele", weights="pgs_weight"),
    Layout("PLINK 2", "a1 ref alt", "a1", "omitted ax a2 ref alt", "a1_freq"),
    Layout("FinnGen", "ref alt sebeta", "alt", "ref", "af_alt maf"),  # its early `maf` is of alt, minor or not
    Layout("Biobank Japan", "ref alt rsq *frq", "alt", "ref", "frq ctrl_frq"),
    Layout(
        "Pan-UKBB",
        "ref alt beta_* se_*",
        "alt",
        "ref",
        "af_{} af_controls_{}",  # {} is the population of the effect's column
        {
            "BETA": "beta_meta_hq beta_meta beta_eur beta_*",
            "SE": "se_{}",
            "NEG_LOG10_P": "neglog10_pval_{}",
            "P_OR_LN": "pval_{}",
            "DOUBTFUL": "low_confidence_{}",
        },
    ),
    Layout(
        "the Neale lab's",
        "variant minor_allele",
        "variant",
        "",
        roles={"N": "n_complete_samples", "A1_COUNT": "ac", "DOUBTFUL": "low_confidence_variant"},
    ),
    Layout("GEMMA", "allele0 allele1 rs ps", "allele1", "allele0", "af", {"POS": "ps", "P": "p_wald p_lrt p_score"}),
    Layout("REGENIE or BOLT-LMM", "allele0 allele1", "allele1", "allele0", "a1freq"),
    Layout("SAIGE", "allele1 allele2 af_allele2", "allele2", "allele1", "af_allele2"),
    Layout("METAL", "allele1 allele2 effect", "allele1", "allele2", "freq1", {"NEG_LOG10_P": "log(p)"}),
    Layout("METAL", "allele1 allele2 zscore", "allele1", "allele2", "freq1", {"NEG_LOG10_P": "log(p)"}),
    Layout("COJO's joint", "refa bj", "refa", "", "freq", {"BETA": "bj", "SE": "bj_se", "P": "pj"}, weights="bj"),
    Layout("COJO's conditional", "refa bc", "refa", "", "freq", {"BETA": "bc", "SE": "bc_se", "P": "pc"}),
    Layout("SBayesR", "name a1 a1effect", "a1", "a2", "a1frq", {"ID": "name", "BETA": "a1effect"}, weights="a1effect"),
    Layout("SBayesRC", "a1 beta pip", "a1", "a2", weights="beta"),
    Layout(
        "LDAK", "predictor a1 a2 centre", "a1", "a2", roles={"A1_MEAN": "centre"}, weights="effect* model* ensemble"
    ),
    Layout(
        "LDpred2", "a0 a1", "a1", "a0", "a1_freq freq", weights="beta_auto* beta_inf* beta_grid* *ldpred* final_beta*"
    ),
    Layout(
        "PLINK 1.9, PGC, GCTA or LDSC",
        "a1",
        "a1",
        "a2",
        "a1_freq af1 a1freq freq1* frq_u_* f_u fcon hrc_frq_a1 eaf frq freq",
        {"Z": f"{COMMON['Z']} stat"},
    ),
    Layout("EA and NEA", "ea", "ea", "nea oa", "eaf frq freq"),
    Layout("named columns", "allele1 allele2", "", "allele1 allele2", "freq1 frq freq"),
    Layout("named columns", "ref alt", "", "alt ref", "alt_freq af_alt alt_af frq freq"),
    Layout("named columns", "", "", "a2 other_allele", "frq freq"),
)
