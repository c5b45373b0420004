"""The two ways in which the engine declines to go on."""


class UnsupportedError(NotImplementedError):
    """The network holds something that the engine cannot run."""

    @classmethod
    def naming(cls, name: str, reason: str) -> "UnsupportedError":
        return cls(
            f"The engine cannot run '{name}': {reason}. Run this network on stock Brian2, with "
            "--backend brian2, circuits.engine.StockSimulator or Network.run."
        )


class NonFiniteStateError(FloatingPointError):
    """A state variable became NaN or infinite."""

    @classmethod
    def naming(cls, group: str, variable: str, time_s: float) -> "NonFiniteStateError":
        return cls(
            f"Variable '{variable}' of '{group}' became NaN or infinite by t = {time_s:g} s. "
            "Check its equations and parameters, or use a smaller time step."
        )
