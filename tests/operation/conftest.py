import pytest

from support import infra


@pytest.fixture(scope="session")
def new_database():
    with infra.postgres() as make:
        yield make


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Empty for SQLite."""
    return request.getfixturevalue("new_database")() if request.param == "postgresql" else ""
