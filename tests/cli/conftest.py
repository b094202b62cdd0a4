import sys

import pytest

from streamsmooth.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys):
    def fit(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamsmooth", "fit", *map(str, arguments)])
        try:
            status = main() or 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return fit
