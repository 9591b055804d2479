from pathlib import Path

import pytest
from hypothesis import settings

from support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def speech():
    """Human recordings that are kept beside the checkout, never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "speech"
    if not folder.is_dir():
        pytest.skip("no real speech beside the checkout")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One lite service for every test that leaves it running. Its judges load on first use."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
