import subprocess
import sys
from pathlib import Path


def test_the_papers_simulations_are_reproduced(tmp_path):
    command = [
        sys.executable,
        "-m",
        "benchmarks.papers",
        "--runs",
        "200",
        "--figures",
        tmp_path / "papers.png",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "papers.png").stat().st_size > 10_000
