import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_compile_cache(tmp_path_factory):
    """Keeps the engine's compiled networks out of the user's cache, in subprocesses too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUTRISPIKE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
