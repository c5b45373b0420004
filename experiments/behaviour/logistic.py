"""Logistic regression that survives perfect separation and redundant terms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

_MOST_STEPS = 25
_MOST_PENALISED_STEPS = 500


@dataclass(frozen=True)
class Logistic:
    weights: pd.Series
    """A term that earlier terms already determine is left out."""
    covariance: pd.DataFrame
    nll: float
    """Without any penalty. Under separation it is the limit that the likelihood approaches."""
    separated: bool
    """Some choices are predicted perfectly, so the weights are Firth's penalised ones."""

    @property
    def aic(self) -> float:
        return 2 * self.nll + 2 * len(self.weights)


def logistic_regression(terms: pd.DataFrame, outcome: np.ndarray) -> Logistic:
    """Maximum likelihood where a maximum exists, and otherwise Firth's (1993) finite estimate."""
    names = terms.columns[_independent(terms.to_numpy(float))]
    x = terms[names].to_numpy(float)
    weights, information, converged = _newton(x, outcome, penalised=False)
    nll = -_log_likelihood(x, outcome, weights)
    if not converged:
        weights, information, _ = _newton(x, outcome, penalised=True)
    covariance = pd.DataFrame(np.linalg.inv(information), names, names)
    return Logistic(pd.Series(weights, names), covariance, nll, not converged)


def _independent(x: np.ndarray) -> list[int]:
    """The columns that are no combination of earlier ones."""
    residual, kept = x.T @ x, []
    for k, size in enumerate(np.diag(residual).copy()):
        if residual[k, k] > 1e-9 * size and size > 0:
            kept.append(k)
            residual = residual - np.outer(residual[k], residual[k]) / residual[k, k]
    return kept


def _log_likelihood(x: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> float:
    return float(log_expit((2 * outcome - 1) * (x @ weights)).sum())


def _newton(
    x: np.ndarray, outcome: np.ndarray, penalised: bool
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Under separation the unpenalised steps never shrink, which is how it is recognised."""

    def assess(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        p = expit(x @ weights)
        information = (x.T * (p * (1 - p))) @ x + 1e-12 * np.eye(len(weights))
        penalty = np.linalg.slogdet(information)[1] / 2 if penalised else 0
        return _log_likelihood(x, outcome, weights) + penalty, p, information

    weights = np.zeros(x.shape[1])
    merit, p, information = assess(weights)
    for _ in range(_MOST_PENALISED_STEPS if penalised else _MOST_STEPS):
        inverse, residual = np.linalg.pinv(information, rcond=0, hermitian=True), outcome - p
        if penalised:
            residual += ((x @ inverse) * x).sum(axis=1) * p * (1 - p) * (0.5 - p)
        step = inverse @ (x.T @ residual)
        if np.abs(step).max() < 1e-6:
            return weights, information, True
        for share in 0.5 ** np.arange(20):
            tried = assess(weights + share * step)
            if tried[0] >= merit - 1e-9:
                weights, (merit, p, information) = weights + share * step, tried
                break
        else:
            break
    return weights, information, False
