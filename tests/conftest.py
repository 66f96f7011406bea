import os
import sys
from pathlib import Path

# Workers share the cores, and OpenMP threads that wait for a busy core are very slow.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from fairaudit import registry

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a package with one entry point on the path."""

    def install(name, source):
        Path(f"{name}.py").write_text(source)
        Path(f"{name}-1.2.dist-info").mkdir()
        Path(f"{name}-1.2.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        Path(f"{name}-1.2.dist-info/entry_points.txt").write_text(f"[fairaudit]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, name, raising=False)
        registry._entry_points.cache_clear()
        registry._installed_offers.cache_clear()

    yield install
    registry._entry_points.cache_clear()
