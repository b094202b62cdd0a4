"""Fit and save models, for `record.py`, which runs this on the release's code. JSON goes in and comes out."""

import json
import pickle
import sys
import tempfile
from pathlib import Path

from streamsmooth import Density, Regression


def record(case, path):
    kind = Regression if case["kind"] == "Regression" else Density
    original = kind(**case["keywords"]).fit(**case["rows"])
    original.save(path)
    model = kind.load(path)
    opened = json.loads(model.estimate().to_json())
    later = json.loads(model.partial_fit(**case["later_rows"]).estimate().to_json())
    stored = {"file": path.read_bytes().hex(), "pickle": pickle.dumps(original).hex()}
    return case | stored | {"opened": opened, "later": later}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cases = json.load(sys.stdin)
        json.dump({name: record(case, Path(folder, "model")) for name, case in cases.items()}, sys.stdout)
