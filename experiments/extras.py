"""Libraries that come only with one of the package's extras."""

from importlib.util import find_spec

from experiments.errors import InputError

_EXTRAS = {"pynwb": "nwb", "pynapple": "nwb", "neo": "nwb", "distributed": "cluster"}


def require(package: str) -> None:
    if find_spec(package) is None:
        raise InputError(
            f"this needs {package}, which is not installed. In the nutrispike folder, run: "
            f'pip install ".[{_EXTRAS[package]}]"'
        )
