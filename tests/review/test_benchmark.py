import re
import subprocess
import sys

from tests.harness import SHIPPED


def test_check_finds_a_sample_of_every_kind_of_planted_mistake():
    benchmark = [sys.executable, SHIPPED.parent / "benchmarks/mistakes"]
    benchmark += ["--each", "2", "--misses", "--no-tests"]

    printed = subprocess.run(benchmark, capture_output=True, text=True).stdout

    share, planted = re.search(r"right line: ([\d.]+)% of (\d+)", printed).groups()
    assert (float(share) >= 95, int(planted) >= 100) == (True, True), printed
    assert "in the good flows: 0." in printed
