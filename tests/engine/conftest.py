import brian2
import numpy as np
import pytest

from circuits.engine import Simulator, StockSimulator, machine


@pytest.fixture(autouse=True)
def _numpy_oracle():
    target, brian2.prefs.codegen.target = brian2.prefs.codegen.target, "numpy"
    yield
    brian2.prefs.codegen.target = target


@pytest.fixture(params=["this processor", "without AVX-512"])
def any_processor(request, monkeypatch):
    """Runs a test on both of the engine's code paths, where the machine has both."""
    host = machine.processor()
    if request.param == "without AVX-512":
        if not host.has("avx512f"):
            pytest.skip("this processor's own path is that one")
        monkeypatch.setattr(machine, "_host", lambda: machine.Processor("haswell", "+sse2,+avx2"))


def _state(network):
    """Every variable that a user can read, keyed by its owner's name."""
    return {
        (each.name, name): np.array(variable.get_value())
        for each in network.sorted_objects
        for name, variable in getattr(each, "variables", {}).items()
        if isinstance(variable, brian2.core.variables.ArrayVariable) and not name.startswith("_")
    }


@pytest.fixture(scope="session")
def on_both():
    """Plays one script on the engine and on stock Brian2, and demands the same outcome.

    The network is stored first and restored in between, so both start from one state.
    """

    def compare(network, script, tolerance=1e-9):
        network.store("start")
        script(Simulator(network, seed=1, namespace={}))
        found = _state(network)
        network.restore("start")
        script(StockSimulator(network, seed=1, namespace={}))
        for key, expected in _state(network).items():
            margin = (
                tolerance * np.abs(expected).max(initial=0) if expected.dtype.kind == "f" else 0
            )
            np.testing.assert_allclose(found[key], expected, rtol=0, atol=margin, err_msg=str(key))

    return compare
