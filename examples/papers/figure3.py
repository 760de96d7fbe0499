"""Average the replicates' AUC curves, print them at a few sizes, and draw both panels of Figure 3.

python figure3.py FIGURE.png REPLICATE_FOLDER...
"""

import sys

import numpy as np
from pyarrow import csv

from grisk_cli.reports.figures import COLOURS, GREY, line_style, new_figure, write_figure

MODELS = {
    "genotypic": "Genotypic weights",
    "additive": "Additive weights",
    "count": "Allele count",
    "nbc": "Naive Bayes",
}
SIZES = (10, 20, 45, 100, 200)


def read(path):
    return csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t")).to_pydict()


def main(figure_path, *folders):
    tables = [
        dict(zip(table["MODEL"], table["AUC"], strict=True))
        for table in (read(f"{folder}/auc.tsv") for folder in folders)
    ]
    curves = {
        model: np.mean([[table[f"{model}@{size}"] for size in range(1, 201)] for table in tables], axis=0)
        for model in MODELS
    }
    print(f"| Variants | {' | '.join(map(str, SIZES))} | Peak |\n|---|{'---|' * (len(SIZES) + 1)}")
    for model, curve in curves.items():
        print(
            f"| {MODELS[model]} | {' | '.join(f'{curve[size - 1]:.3f}' for size in SIZES)} | "
            f"{curve.max():.3f} at {curve.argmax() + 1} |"
        )
    print(
        "\nThe greatest gap between naive Bayes and genotypic weights is "
        f"{np.abs(curves['nbc'] - curves['genotypic']).max():.1g}."
    )

    figure = new_figure(9, 3.9)
    left, right = figure.subplots(1, 2, width_ratios=[1.35, 1])
    for number, (model, curve) in enumerate(curves.items()):
        style = (
            {"color": "black", "linestyle": "none", "marker": "o", "markersize": 3, "markevery": 6}
            if model == "nbc"
            else line_style(number)
        )
        left.plot(np.arange(1, 201), curve, label=MODELS[model], **style)
    left.set(xlabel="Variants in the model", ylabel=f"Mean AUC of {len(folders)} replicates")
    left.legend(loc="lower center")
    risk = read(f"{folders[0]}/risk.tsv")
    right.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    right.plot(risk["nbc45:probability"], risk["grs45:probability"], ".", color=COLOURS[0], markersize=2)
    right.set(
        xlabel="Probability by naive Bayes, 45 variants", ylabel="Probability by the genotypic score", aspect="equal"
    )
    write_figure(figure_path, figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
