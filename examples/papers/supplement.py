"""Print the replicates' results beside the supplement's tables, as Markdown.

python supplement.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

METHODS = {
    "forward": "10 folds",
    "bagged": "50 bags",
    "forest": "Random forest",
    "cart": "CART",
    "count": "Allele count",
}
# Mean, bias, SD and MSE, from supplementary tables 2 to 4 of Ye et al. (2011).
PUBLISHED = {
    "Table 2": {
        ("roc-1", "forward"): (0.6198, -0.0312, 0.0305, 0.0019),
        ("roc-1", "bagged"): (0.6178, -0.0333, 0.0297, 0.0020),
        ("roc-1-noise15", "forward"): (0.6018, -0.0492, 0.0343, 0.0036),
        ("roc-1-noise15", "bagged"): (0.6036, -0.0474, 0.0329, 0.0033),
        ("roc-1-noise20", "forward"): (0.5985, -0.0525, 0.0398, 0.0043),
        ("roc-1-noise20", "bagged"): (0.6000, -0.0510, 0.0379, 0.0040),
        ("roc-1-missing10", "forward"): (0.6078, -0.0432, 0.0317, 0.0029),
        ("roc-1-missing10", "bagged"): (0.6102, -0.0408, 0.0311, 0.0026),
        ("roc-1-missing15", "forward"): (0.6007, -0.0504, 0.0327, 0.0036),
        ("roc-1-missing15", "bagged"): (0.6044, -0.0467, 0.0323, 0.0032),
    },
    "Table 3": {
        ("roc-2a", "forward"): (0.6679, None, None, 0.0007),
        ("roc-2a", "forest"): (0.6537, None, None, 0.0014),
        ("roc-2b", "forward"): (0.6538, None, None, 0.0021),
        ("roc-2b", "forest"): (0.6561, None, None, 0.0018),
        ("roc-2c", "forward"): (0.6365, None, None, 0.0060),
        ("roc-2c", "forest"): (0.6736, None, None, 0.0017),
    },
    "Table 4": {
        ("roc-3", "forward"): (0.7892, -0.0122, 0.0114, 0.0003),
        ("roc-3", "cart"): (0.7633, -0.0381, 0.0132, 0.0016),
        ("roc-3", "count"): (0.7366, -0.0647, 0.0118, 0.0043),
    },
}


def main(folder):
    results = {
        path.name.split(".")[0]: json.loads(path.read_text()) for path in sorted(Path(folder).glob("*.aucs.json"))
    }
    for title, rows in PUBLISHED.items():
        print(f"### {title}\n\n| Setting | Method | Replicates | Mean | Bias | SD | MSE |\n{'|---' * 7}|")
        for (setting, method), published in rows.items():
            aucs, truth = np.array(results[setting][method]), np.mean(results[setting]["true"])
            ours = (aucs.mean(), aucs.mean() - truth, aucs.std(ddof=1), np.mean((aucs - truth) ** 2))
            cells = (
                f"{own:.4f}" + ("" if theirs is None else f" ({theirs:.4f})")
                for own, theirs in zip(ours, published, strict=True)
            )
            print(f"| `{setting}` | {METHODS[method]} | {len(aucs):,} | {' | '.join(cells)} |")
        print()
    print(
        "### The ensemble\n\n| Preset | Replicates | One path | `--ensemble` | "
        f"Random forest | True model |\n{'|---' * 6}|"
    )
    for setting, aucs in sorted(results.items()):
        if count := len(aucs.get("ensemble", [])):
            means = (f"{np.mean(aucs[method][:count]):.4f}" for method in ("forward", "ensemble", "forest", "true"))
            print(f"| `{setting}` | {count} | {' | '.join(means)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
