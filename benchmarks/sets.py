"""The benchmarks' inputs, simulated on first use and kept in the working folder."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import run
from tests.oracles import calls_of, children_of, drifted

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
# Cases, controls, variants, missing rate.
SHAPES = {
    "paper": (3000, 3000, 500_075, 0),
    "bank": (50_000, 50_000, 100_000, 0.01),
    "mid": (10_000, 10_000, 20_000, 0.01),
    "rare": (10_000, 10_000, 5_000, 0.01),
    "unbalanced": (952, 19_048, 5_000, 0.01),
    "short": (10_000, 10_000, 2_000, 0.01),
    "wtccc": (2938, 1860, 460_547, 0.01),
    "tall": (50_000, 450_001, 4_001, 0.1),
    "crowd": (200_001, 200_002, 6_001, 0.01),
    "biobank": (60_001, 60_002, 80_000, 0.01),
    "wide": (251, 252, 2_000_003, 0.002),
    "dense": (250, 250, 10_000_000, 0.01),
    "small": (301, 702, 2_003, 0.05),
    "usual": (2_001, 5_002, 30_011, 0.02),
    "people": (20_010, 50_020, 30_011, 0.02),
    "variants": (2_001, 5_002, 300_110, 0.02),
}


def fileset(name: str) -> str:
    """Also writes NAME.people.tsv, with a quantity Q and 40 covariates, and NAME.half.txt."""
    if not Path(f"{name}.half.txt").exists():
        cases, controls, variants, missing = SHAPES[name]
        Path("rare.toml").write_text("null_frequency = [0.00005, 0.005]")
        source, causal = ("--scenario rare.toml", 0) if name == "rare" else ("--preset grs-nbc", 75)
        run(
            f"grisk simulate {source} --cases {cases} --controls {controls} --null-variants "
            f"{variants - causal} --missing-rate {missing} --out {name}"
        )
        for file in Path().glob(f"{name}.test.*"):
            file.unlink()
        people = pd.read_csv(f"{name}.train.fam", sep="\t", header=None)
        values = np.random.default_rng(1).normal(size=(len(people), 41)) + np.outer(
            people[5], [1, 0.5, 0.3, 0.2, *[0] * 37]
        )
        table = pd.DataFrame(values.round(4), columns=["Q", *(f"C{number}" for number in range(1, 41))])
        pd.concat([people[[0, 1]].set_axis(["FID", "IID"], axis=1), table], axis=1).to_csv(
            f"{name}.people.tsv", sep="\t", index=False
        )
        people[[0, 1]][::2].to_csv(f"{name}.half.txt", sep=" ", header=False, index=False)
    return f"{name}.train"


STRUCTURED = {"peoples": (6000, 50_000, 0), "peoples-large": (12_001, 100_003, 0), "kin": (20_000, 50_000, 1000)}


def structured(name: str) -> str:
    """Four populations of unequal sizes and a random trait. The last few people are children of the first."""
    if not Path(f"{name}.fam").exists():
        from bed_reader import create_bed

        (people, variants, children), rng = STRUCTURED[name], np.random.default_rng(4)
        groups, ids = np.searchsorted([0.5, 0.75, 0.9], np.arange(people) / people), [f"p{i}" for i in range(people)]
        numbers = np.arange(variants)
        properties = {
            "fid": ids,
            "iid": ids,
            "pheno": rng.integers(1, 3, people).astype(str),
            "sid": numbers.astype(str),
        }
        properties |= {"chromosome": (1 + numbers * 22 // variants).astype(str), "bp_position": 1000 * (numbers + 1)}
        properties |= {"allele_1": ["A"] * variants, "allele_2": ["G"] * variants}
        with create_bed(f"{name}.bed", people, variants, properties) as bed:
            for frequencies in drifted(rng, variants, 0.02, 4).T.astype(np.float32):
                calls = calls_of(rng, frequencies[groups])
                calls[people - children :] = children_of(rng, calls[:children], calls[1 : children + 1])
                bed.write(np.where(rng.random(people, np.float32) < 0.01, np.int8(-127), calls))
    return name


def made(path: str, command: str) -> str:
    if not Path(path).exists():
        run(f"{command} -o {path}")
    return path


def statistics(name: str) -> str:
    return made(f"{name}.statistics.tsv", f"grisk assoc --bfile {fileset(name)}")


def model(name: str, style: str = "grisk") -> str:
    """Additive weights of every variant."""
    return made(f"{name}.{style}.tsv", f"grisk weights {statistics(name)} --all --format {style}")


def random_scores(name: str, path: str, variants: int, columns: int = 1, files: int = 1) -> list[str]:
    """PLINK score files, each of a random subset of the variants."""
    paths = [f"{path}{number}.txt" for number in range(files)]
    if not Path(paths[-1]).exists():
        from pyarrow import Table, csv

        bim = csv.read_csv(
            f"{fileset(name)}.bim", csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter="\t")
        )
        rng = np.random.default_rng(2)
        for file in paths:
            rows = bim.take(np.sort(rng.choice(len(bim), variants, replace=False)))
            weights = {f"W{number}": rng.normal(0, 1e-3, variants).round(9) for number in range(columns)}
            csv.write_csv(
                Table.from_pydict({"ID": rows[1], "A1": rows[4], **weights}),
                file,
                csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"),
            )
    return paths


def gnomon_scores(name: str, models: int) -> tuple[str, str]:
    """The same weights of every variant, as a PLINK score file and in gnomon's own layout."""
    paths = f"{name}.{models}.txt", f"{name}.{models}.gnomon.tsv"
    if not Path(paths[1]).exists():
        bim = pd.read_csv(f"{fileset(name)}.bim", sep="\t", header=None)
        weights = pd.DataFrame(
            np.random.default_rng(2).normal(0, 1e-3, (len(bim), models)).round(9),
            columns=[f"W{number:02}" for number in range(models)],
        )
        pd.concat([bim[[1, 4]], weights], axis=1).to_csv(paths[0], sep="\t", index=False, header=False)
        sites = pd.DataFrame(
            {
                "variant_id": bim[0].astype(str) + ":" + bim[3].astype(str),
                "effect_allele": bim[4],
                "other_allele": bim[5],
            }
        )
        pd.concat([sites, weights], axis=1).to_csv(paths[1], sep="\t", index=False)
    return paths


def linked_study(architecture: str, seed: int = 1, people: int = 8000) -> str:
    """A mosaic of real genotypes, from the public data beside the checkout."""
    prefix = f"{architecture}-{seed}-{people}"
    if not Path(f"{prefix}.true-auc").exists():
        script, panel = SHARED / "tools/make_cohort.py", SHARED / "data/bolt-eur/EUR_subset"
        if not script.exists():
            raise FileNotFoundError("the public data are not beside the checkout")
        truth = run(
            f"{sys.executable} {script} {panel} {prefix} --seed {seed} --architecture {architecture} --people {people}"
        ).output
        Path(f"{prefix}.true-auc").write_text(truth)
    return prefix


def world(seed: int = 1) -> str:
    """A folder with a GWAS of 50,000 people on coalescent linkage, its statistics, panels and a test set."""
    if not Path(f"world-{seed}/test.tsv").exists():
        if not (script := SHARED / "tools/make_world.py").exists():
            raise FileNotFoundError("the simulation scripts are not beside the checkout")
        run(f"{sys.executable} {script} world-{seed} --seed {seed}")
    return f"world-{seed}"


def genome(name: str, copies: int, density: int = 1, seed: int = 1) -> str:
    """NAME.tsv and the panel NAME: the world's polygenic statistics, once for each of so many chromosomes.

    With a `density` above 1, as in a sequenced panel, every variant gains rare neighbours and near-copies in turn.
    """
    if not Path(f"{name}.fam").exists():
        from pyarrow import Table, csv

        folder, rng = world(seed), np.random.default_rng(3)
        table = pd.read_csv(f"{folder}/polygenic.messy.tsv", sep="\t")
        packed = np.fromfile(f"{folder}/panel.bed", np.uint8, offset=3).reshape(len(table), -1).repeat(density, axis=0)
        table, kind = table.loc[table.index.repeat(density)], np.tile(np.arange(density), len(table))
        changed, rare = np.flatnonzero(kind > 0), kind % 2 == 1
        packed[rare] = 0xFF  # no copies of the first allele
        packed[changed, rng.integers(packed.shape[1] - 1, size=len(changed))] = 0xFE  # or one, in one person of four
        table.loc[rare, ["effect_allele_frequency", "standard_error", "beta", "p_value"]] = 0.001, 0.1, 0.1, 0.3173
        table["base_pair_location"] += 15_000_000 * (table.chromosome - 1) + kind
        table["n"] *= copies  # so that the copies together have the one trait's heritability
        with (
            open(f"{name}.bed", "wb") as bed,
            open(f"{name}.bim", "wb") as bim,
            open(f"{name}.tsv", "wb") as statistics,
        ):
            bed.write(b"\x6c\x1b\x01")
            for copy in range(copies):
                table["chromosome"], table["rsid"] = (
                    copy + 1,
                    [f"rs{copy * len(table) + row}" for row in range(len(table))],
                )
                listed = table[["chromosome", "rsid", "n", "base_pair_location", "effect_allele", "other_allele"]]
                for file, rows in ((bim, listed.assign(n=0)), (statistics, table)):
                    style = csv.WriteOptions(
                        include_header=file is statistics and not copy, delimiter="\t", quoting_style="none"
                    )
                    csv.write_csv(Table.from_pandas(rows, preserve_index=False), file, style)
                bed.write(packed)
        Path(f"{name}.fam").write_bytes(Path(f"{folder}/panel.fam").read_bytes())
    return name


def imputed(name: str, people: int, variants: int, dosages: bool = True, bgen: bool = False) -> str:
    """A .pgen of PLINK's random genotypes, two fifths of them uncertain; and if asked an 8-bit .bgen with its index."""
    if not Path(f"{name}.psam").exists():
        run(f"plink2 --dummy {people} {variants} 0.001 acgt {'dosage-freq=0.4' * dosages} --seed 1 --out {name}")
        listed = pd.read_csv(f"{name}.psam", sep="\t")
        values = np.random.default_rng(1).normal(size=(people, 10)) + np.outer(listed.PHENO1, [0.5, 0.3, 0.2, *[0] * 7])
        table = pd.DataFrame(values.round(4), listed["#IID"].rename("IID"), [f"C{number}" for number in range(1, 11)])
        table.to_csv(f"{name}.people.tsv", sep="\t")
        sites = pd.read_csv(f"{name}.pvar", sep="\t").assign(
            W=np.random.default_rng(2).normal(0, 1e-3, variants).round(9)
        )
        for label, rows in (
            ("all", sites),
            ("few", sites[:: variants // 200]),
            ("thousand", sites[:: variants // 1000]),
        ):
            rows[["ID", "ALT", "W"]].to_csv(f"{name}.{label}.txt", sep="\t", header=False, index=False)
    if bgen and not Path(f"{name}.bgen.bgi").exists():
        from bgen import BgenReader, BgenWriter

        run(f"plink2 --pfile {name} --export bgen-1.2 bits=8 ref-first --out {name}.plain")
        with BgenReader(f"{name}.plain.bgen") as source, BgenWriter(f"{name}.bgen", people, compression="zlib") as copy:
            for variant in source:  # the writer makes the index
                copy.add_variant_direct(variant)
        Path(f"{name}.plain.sample").rename(f"{name}.sample")
        Path(f"{name}.plain.bgen").unlink()
    return name
