"""Makes the Brian2 objects that the anatomy lists, with strengths derived from what they carry."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from brian2 import Clock, NeuronGroup, Synapses, amp, mV, pF, second
from numpy.typing import ArrayLike, NDArray

from circuits import cells as cell
from circuits.anatomy import Anatomy
from circuits.cells import Cells, Floats
from circuits.parameters import CircuitParameters, EngineParameters
from circuits.wiring import Contacts, draw_contacts


class Projection(NamedTuple):
    """A pathway's Brian2 synapses."""

    synapses: Synapses
    contacts: Contacts


def assign(owner: NeuronGroup | Synapses, **values: ArrayLike) -> None:
    """Set state variables, in SI units."""
    for name, value in values.items():
        variable = owner.variables[name]
        variable.set_value(np.asarray(value, variable.dtype))


class Tissue:
    """The circuit under construction. Currents are given as the rates that they would drive."""

    def __init__(
        self, anatomy: Anatomy, parameters: CircuitParameters, engine: EngineParameters, seed: int
    ) -> None:
        self.anatomy = anatomy
        self.parameters = parameters
        self.cells: dict[str, Cells] = {}
        self.projections: dict[str, Projection] = {}
        self.pools: dict[str, NeuronGroup] = {}
        """One-element groups: signals that are summed once, and that many cells read."""
        membrane = parameters.membrane
        self.amps_per_hz = membrane.capacitance_pf * 1e-12 * membrane.reset_by_mv * 1e-3
        self._seed = seed
        self._clock = Clock(engine.dt_s * second, name="circuit_clock")
        self._dtype = np.dtype(engine.precision).type

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that one change leaves the rest as it was."""
        return np.random.default_rng([self._seed, zlib.crc32(purpose.encode())])

    def current(self, rate_hz: float) -> Any:
        return rate_hz * self.amps_per_hz * amp

    def spread(self, name: str, trait: str, half_range: float) -> Floats:
        size = self.anatomy.population(name).size
        return cell.spread(size, half_range, self.rng(f"{name} {trait}"))

    def sample(self, name: str, fraction: float, purpose: str) -> NDArray[np.bool_]:
        """A mask over a population that picks `fraction` of each pool at random."""
        population = self.anatomy.population(name)
        picked = np.arange(population.pool_size) < round(fraction * population.pool_size)
        pools = np.tile(picked, (len(population.pools), 1))
        return self.rng(f"{name} {purpose}").permuted(pools, axis=1).ravel()

    def grow(
        self,
        name: str,
        model: str,
        namespace: Mapping[str, object],
        *,
        gain_hz: ArrayLike,
        baseline_hz: ArrayLike = 0.0,
        tonic_hz: ArrayLike | None = None,
        noise_hz: float = 0.0,
        floor: float = cell.DEEP_FLOOR,
        on_spike: str = "",
        events: Mapping[str, str] | None = None,
    ) -> Cells:
        """A population whose `model` defines I_input.

        `noise_hz` is the variance that the membrane noise adds to a second's spike count.
        """
        population, membrane = self.anatomy.population(name), self.parameters.membrane
        reset_by = membrane.reset_by_mv * mV
        group = NeuronGroup(
            population.size,
            cell.MEMBRANE.format(noise=cell.NOISE if noise_hz else "") + model,
            threshold=cell.THRESHOLD,
            reset=f"{cell.RESET}\n{on_spike}",
            events=dict(events or {}),
            method="euler",
            namespace={
                "C": membrane.capacitance_pf * pF,
                "v_threshold": membrane.threshold_mv * mV,
                "v_reset_by": reset_by,
                "v_floor": membrane.threshold_mv * mV - floor * reset_by,
                "tau_floor": cell.FLOOR_TAU_S * second,
                "tau_ampa": membrane.ampa_s * second,
                "sigma": reset_by * (noise_hz / second) ** 0.5,
                **namespace,
            },
            clock=self._clock,
            dtype=self._dtype,
            name=name,
        )
        phase = self.spread(name, "phase", 0.999) / 2
        assign(group, v=(membrane.threshold_mv - phase * membrane.reset_by_mv) / 1e3)
        traits = (baseline_hz, gain_hz, baseline_hz if tonic_hz is None else tonic_hz)
        baseline, gain, tonic = (np.full(population.size, trait, float) for trait in traits)
        self.cells[name] = Cells(population, group, baseline, gain, tonic)
        return self.cells[name]

    def pool(self, name: str, model: str, namespace: Mapping[str, object]) -> NeuronGroup:
        self.pools[name] = NeuronGroup(
            1,
            model,
            method="euler",
            namespace=dict(namespace),
            order=1,  # after its readers, or they would lose a step's decay of every input
            clock=self._clock,
            dtype=self._dtype,
            name=name,
        )
        return self.pools[name]

    def wire(
        self, name: str, model: str, onto: NeuronGroup | None = None, **options: Any
    ) -> Projection:
        """A pathway's synapses, onto its target or onto a pool that stands for all of its cells."""
        pathway = self.anatomy.pathway(name)
        source, target = self.cells[pathway.source], self.cells[pathway.target]
        if onto is None:
            contacts = draw_contacts(pathway, source.population, target.population, self.rng(name))
        else:
            pre = np.arange(source.population.size)
            contacts = Contacts(pre, np.zeros_like(pre), pre // source.population.pool_size)
        synapses = Synapses(
            source.group,
            target.group if onto is None else onto,
            model,
            **({"namespace": {}} | options),
            clock=self._clock,
            dtype=self._dtype,
            name=name,
        )
        synapses.connect(i=contacts.pre, j=contacts.post)
        self.projections[name] = Projection(synapses, contacts)
        return self.projections[name]

    def scale(
        self, name: str, gain_hz: ArrayLike, tau_s: float, factor: Floats | float = 1.0
    ) -> Floats:
        """Set `jump`, so that a pool's signal of 1 adds exactly `gain_hz` to each target cell.

        `factor` multiplies that for each synapse. Returns the drive that each target cell gets
        while the source's signal is 0.
        """
        pathway, projection = self.anatomy.pathway(name), self.projections[name]
        source, size = self.cells[pathway.source], self.cells[pathway.target].population.size
        pre, post, bundle = projection.contacts
        spikes = (
            factor * np.full(size, gain_hz)[post] / np.bincount(bundle, source.gain_hz[pre])[bundle]
        )
        assign(projection.synapses, jump=spikes * self.amps_per_hz / tau_s)
        return np.asarray(np.bincount(post, spikes * source.baseline_hz[pre], size), float)

    def project(
        self,
        name: str,
        current: str,
        gain_hz: ArrayLike,
        tau_s: float | None = None,
        delay_s: float | None = None,
    ) -> Floats:
        """Fixed synapses onto `current`, which decays with `tau_s` (by default, AMPA's).

        Returns the resting drive, as `scale` does.
        """
        delay = None if delay_s is None else delay_s * second
        self.wire(name, "jump : amp", on_pre=f"{current}_post += jump", delay=delay)
        sign = -1 if self.anatomy.pathway(name).receptor == "gaba" else 1
        return self.scale(
            name, sign * np.asarray(gain_hz), tau_s or self.parameters.membrane.ampa_s
        )

    def relay(
        self,
        name: str,
        current: str,
        gain_hz: ArrayLike,
        tau_s: float | None = None,
        delay_s: float | None = None,
    ) -> None:
        """Project, and cancel the source's baseline firing with the target's tonic current."""
        target = self.cells[self.anatomy.pathway(name).target]
        resting_hz = self.project(name, current, gain_hz, tau_s, delay_s)
        target.tonic_hz -= resting_hz
        target.resting_hz[current] = target.resting_hz.get(current, 0) + resting_hz
