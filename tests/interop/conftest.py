import pytest

import adnb
from tests.interop.programs import SOURCE


@pytest.fixture(scope="session")
def m():
    return adnb.compile(SOURCE)
