"""Five networks as Brian2's users write them, for benchmarks and for tests of the engine.

`scale` multiplies the cell counts. The float type is the one in Brian2's preferences.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    SpikeMonitor,
    Synapses,
    ms,
    mV,
    nF,
    nS,
    pF,
    uS,
)


@dataclass(frozen=True)
class Model:
    network: Network
    monitors: list[SpikeMonitor]


SPARSE_LIF = """
dv/dt = (v_rest - v + excitation + inhibition) / tau_m : volt (unless refractory)
dexcitation/dt = -excitation / tau_e : volt
dinhibition/dt = -inhibition / tau_i : volt
"""
TRAUB_MILES = """
dv/dt = (I_leak + I_sodium + I_potassium + I_synaptic) / C : volt
I_leak = g_leak * (-60 * mV - v) : amp
I_sodium = g_sodium * m**3 * h * (50 * mV - v) : amp
I_potassium = g_potassium * n**4 * (-90 * mV - v) : amp
I_synaptic = -g_e * v + g_i * (-80 * mV - v) : amp
u = v / mV + 63 : 1
dm/dt = (1.28 / exprel((13 - u) / 4) * (1 - m) - 1.4 / exprel((u - 40) / 5) * m) / ms : 1
dh/dt = (0.128 * exp((17 - u) / 18) * (1 - h) - 4 / (1 + exp((40 - u) / 5)) * h) / ms : 1
dn/dt = (0.16 / exprel((15 - u) / 5) * (1 - n) - 0.5 * exp((10 - u) / 40) * n) / ms : 1
dg_e/dt = -g_e / (5 * ms) : siemens
dg_i/dt = -g_i / (10 * ms) : siemens
"""
CONDUCTANCE_LIF = """
dv/dt = (-74 * mV - v - g * v) / (10 * ms) : volt
dg/dt = -g / (5 * ms) : 1
"""
PAIR_RULE = """
w : 1
dpotentiation/dt = -potentiation / (20 * ms) : 1 (event-driven)
ddepression/dt = -depression / (20 * ms) : 1 (event-driven)
"""
CORTICAL = """
dv/dt = (g_leak * (-70 * mV - v) - I_excitatory - I_gaba) / C : volt (unless refractory)
I_excitatory = (g_ampa + g_nmda / (1 + exp(-0.062 * v / mV) / 3.57)) * v : amp
I_gaba = g_gaba * (v + 70 * mV) : amp
dg_ampa/dt = -g_ampa / (2 * ms) : siemens
dg_gaba/dt = -g_gaba / (5 * ms) : siemens
"""
NMDA_GATING = """
dopened/dt = -opened / (100 * ms) + bound * (1 - opened) / (2 * ms) : 1
dbound/dt = -bound / (2 * ms) : 1
"""


def cuba(scale: float = 1.0) -> Model:
    """Current-based integrate-and-fire cells (Brette et al. 2007, benchmark 2)."""
    rng = np.random.default_rng(0)
    cells = NeuronGroup(
        round(4000 * scale),
        SPARSE_LIF,
        threshold="v > -50 * mV",
        reset="v = -60 * mV",
        refractory=5 * ms,
        method="exact",
        namespace={"v_rest": -49 * mV, "tau_m": 20 * ms, "tau_e": 5 * ms, "tau_i": 10 * ms},
    )
    cells.v = rng.uniform(-60, -50, len(cells)) * mV
    return _balanced(cells, "excitation += 1.62 * mV", "inhibition -= 9 * mV", 80, rng)


def coba_hh(scale: float = 1.0) -> Model:
    """Hodgkin-Huxley cells with conductance synapses (Brette et al. 2007, benchmark 3)."""
    rng, size = np.random.default_rng(0), round(4000 * scale)
    cells = NeuronGroup(
        size,
        TRAUB_MILES,
        threshold="v > -20 * mV",
        refractory=3 * ms,
        method="exponential_euler",
        namespace={"C": 200 * pF, "g_leak": 10 * nS, "g_sodium": 20 * uS, "g_potassium": 6 * uS},
    )
    cells.v = rng.normal(-65, 5, size) * mV
    cells.g_e, cells.g_i = rng.normal(40, 15, size) * nS, rng.normal(200, 120, size) * nS
    return _balanced(cells, "g_e += 6 * nS", "g_i += 67 * nS", 80, rng)


def stdp(scale: float = 1.0) -> Model:
    """Cells that each learn from 1,000 Poisson inputs by a pair rule (Song et al. 2000)."""
    inputs = PoissonGroup(1000, 15 * Hz)
    cells = NeuronGroup(
        round(100 * scale),
        CONDUCTANCE_LIF,
        threshold="v > -54 * mV",
        reset="v = -60 * mV",
        method="euler",
    )
    cells.v = -60 * mV
    synapses = Synapses(
        inputs,
        cells,
        PAIR_RULE,
        on_pre="g += w; potentiation += step; w = clip(w - depression, 0, w_max)",
        on_post="depression += 1.05 * step; w = clip(w + potentiation, 0, w_max)",
        namespace={"w_max": 0.01, "step": 1e-4},
    )
    synapses.connect()
    synapses.w = np.random.default_rng(0).uniform(0, 0.01, len(inputs) * len(cells))
    return _recorded(cells, inputs, synapses)


def brunel(scale: float = 1.0) -> Model:
    """Irregular firing with delayed synapses (Brunel 2000, g = 5, input at twice threshold)."""
    rng, size = np.random.default_rng(0), round(2500 * scale)
    cells = NeuronGroup(
        size,
        "dv/dt = -v / (20 * ms) : volt (unless refractory)",
        threshold="v > 20 * mV",
        reset="v = 10 * mV",
        refractory=2 * ms,
        method="exact",
    )
    cells.v = rng.uniform(0, 20, size) * mV
    model = _balanced(cells, "v += 0.5 * mV", "v -= 2.5 * mV", 250, rng, delay=1.5 * ms)
    model.network.add(PoissonInput(cells, "v", 200, 20 * Hz, 0.5 * mV))
    return model


def nmda_decision(scale: float = 1.0) -> Model:
    """Two pools that compete through slow excitation and shared inhibition (Wang 2002)."""
    n_pyramidal, n_inhibitory = round(1600 * scale), round(400 * scale)
    pool_of = np.digitize(np.arange(n_pyramidal), np.array([0.15, 0.3]) * n_pyramidal)
    pools = NeuronGroup(3, "total_opened : 1")
    spiking = {"threshold": "v > -50 * mV", "reset": "v = -55 * mV", "method": "euler"}
    pyramidal = NeuronGroup(
        n_pyramidal,
        CORTICAL + NMDA_GATING + "g_nmda : siemens",
        refractory=2 * ms,
        namespace={"C": 0.5 * nF, "g_leak": 25 * nS},
        **spiking | {"reset": "v = -55 * mV; bound += 1"},
    )
    inhibitory = NeuronGroup(
        n_inhibitory,
        CORTICAL + "g_nmda : siemens",
        refractory=1 * ms,
        namespace={"C": 0.2 * nF, "g_leak": 20 * nS},
        **spiking,
    )
    pooling = Synapses(pyramidal, pools, "total_opened_post = opened_pre : 1 (summed)")
    pooling.connect(i=np.arange(n_pyramidal), j=pool_of)
    strong, weak = 1.7, 1 - 0.15 * 0.7 / 0.85
    between_pools = np.array([[strong, weak, 1], [weak, strong, 1], [weak, weak, 1]])
    parts = [pools, inhibitory, pooling]
    for target, factors, (external, ampa, nmda, gaba) in (
        (pyramidal, between_pools[:, pool_of], (2.1, 0.05, 0.165, 1.3)),
        (inhibitory, np.ones((3, n_inhibitory)), (1.62, 0.04, 0.13, 1.0)),
    ):
        target.v = np.random.default_rng(0).uniform(-60, -50, len(target)) * mV
        fast = Synapses(pyramidal, target, "w : siemens", on_pre="g_ampa += w", delay=0.5 * ms)
        slow = Synapses(
            pools, target, "w : siemens\ng_nmda_post = w * total_opened_pre : siemens (summed)"
        )
        inhibition = Synapses(
            inhibitory,
            target,
            on_pre="g_gaba += w",
            delay=0.5 * ms,
            namespace={"w": gaba / scale * nS},
        )
        for synapses in (fast, slow, inhibition):
            synapses.connect()
        fast.w = factors[pool_of].ravel() * ampa / scale * nS
        slow.w = factors.ravel() * nmda / scale * nS
        parts += [
            fast,
            slow,
            inhibition,
            PoissonInput(target, "g_ampa", 1000, 2.4 * Hz, external * nS),
        ]
    for pool, rate_hz in enumerate((50, 30)):
        first, last = np.flatnonzero(pool_of == pool)[[0, -1]]
        parts.append(PoissonInput(pyramidal[first : last + 1], "g_ampa", 1, rate_hz * Hz, 2.1 * nS))
    return _recorded(pyramidal, *parts)


def _balanced(
    cells: NeuronGroup,
    excite: str,
    inhibit: str,
    out_degree: int,
    rng: np.random.Generator,
    **options: object,
) -> Model:
    """Four fifths of the cells excite, the rest inhibit, and all pick their targets at random."""
    split, parts = len(cells) * 4 // 5, []
    for source, on_pre in ((cells[:split], excite), (cells[split:], inhibit)):
        synapses = Synapses(source, cells, on_pre=on_pre, **options)
        i, j = np.nonzero(rng.random((len(source), len(cells))) < out_degree / len(cells))
        synapses.connect(i=i, j=j)
        parts.append(synapses)
    return _recorded(cells, *parts)


def _recorded(cells: NeuronGroup, *others: object) -> Model:
    spikes = SpikeMonitor(cells)
    return Model(Network(cells, spikes, *others), [spikes])


NETWORKS: dict[str, Callable[..., Model]] = {
    "cuba": cuba,
    "coba_hh": coba_hh,
    "stdp": stdp,
    "brunel": brunel,
    "nmda_decision": nmda_decision,
}
