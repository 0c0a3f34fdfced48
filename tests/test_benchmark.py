import subprocess
import sys

from support import ROOT


def test_the_benchmark_runs_every_race():
    command = [sys.executable, ROOT / "scripts" / "benchmark.py", "--streams=10", "--rounds=1"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.count("times |")) == (0, 7), ran.stderr
