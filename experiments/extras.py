"""Libraries that come only with one of the package's extras."""

from importlib.util import find_spec

from experiments.errors import InputError


def require(package: str, install: str | None = None) -> None:
    """`install` is what pip is to be asked for, if that is not the package's own name."""
    if find_spec(package) is None:
        raise InputError(
            f"this needs {package}, which is not installed. Run: pip install {install or package}"
        )
