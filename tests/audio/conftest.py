import pytest

from support.sounds import DEFAULT, prepared, read


@pytest.fixture(scope="session")
def voices(speech):
    """Eight real clips, levelled and trimmed."""
    paths = sorted(speech.glob("*-en/clips/*"))[::29]
    return [prepared(read(path), DEFAULT) for path in paths]
