"""Every test runs with the verifier on, and away from the user's own cache."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def _test_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADNB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ADNB_VERIFY", "1")
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache for one test, and for the processes that it starts."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("ADNB_CACHE_DIR", str(folder))
    return folder
