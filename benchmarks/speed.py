"""Speed and memory, as Markdown. Needs plink1.9, plink2, GNU time and 12 GB of disk.

python -m benchmarks.speed [PATTERN]   runs the jobs whose names match the regular expression
"""

import os
import re
import shutil
import sys

from benchmarks.peers import run_races
from benchmarks.scaling import run_scaling
from benchmarks.sets import ROOT
from benchmarks.summary import run_speed


def main(pattern: str = "") -> None:
    if not all(map(shutil.which, ("plink1.9", "plink2", "/usr/bin/time"))):
        raise SystemExit("The benchmarks need PLINK and GNU time: apt-get install plink1.9 plink2 time")
    os.makedirs(ROOT / "build/bench", exist_ok=True)
    os.chdir(ROOT / "build/bench")
    misses = [
        miss
        for table in (run_races, run_speed, run_scaling)
        for miss in table(lambda job: bool(re.search(pattern, job)))
    ]
    print("\n" + ("\n".join(f"Missed: {miss}" for miss in misses) or "Every target holds."))
    sys.exit(bool(misses))


if __name__ == "__main__":
    main(*sys.argv[1:])
