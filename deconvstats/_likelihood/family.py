"""The response's family: one of statsmodels', checked, and saved by name."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.checks import look_up
from deconvstats._io.storage import Savable, State
from deconvstats._wording import say

_FAMILIES = ("Gaussian", "Binomial", "Poisson", "Gamma", "InverseGaussian", "NegativeBinomial")
_LINKS = (
    *("Identity", "Log", "Logit", "Probit", "CLogLog", "LogLog", "Cauchy", "LogC", "Sqrt"),
    *("InversePower", "InverseSquared", "Power", "NegativeBinomial"),
)
#: A curve names its link, and has the family whose canonical link that is.
CANONICAL = {"identity": "gaussian", "logit": "binomial", "log": "poisson"}
# Keeps the square of a mean finite, wherever a search may wander.
_LARGEST_LOG = 100.0


@dataclass(frozen=True, eq=False)
class Family(Savable, saved_as="Family"):
    statsmodels: Any

    @classmethod
    def of(cls, family: Any) -> Self:
        """From a family, its name, or the names of a family and a link."""
        from deconvstats._io.statsmodels import families

        if family is None or isinstance(family, str | tuple):
            name, *link = family if isinstance(family, tuple) else [family or "gaussian"]
            kind = look_up(name, "family", {k.lower(): getattr(families(), k) for k in _FAMILIES})
            links = {k.lower(): getattr(families().links, k) for k in _LINKS}
            family = kind(*(look_up(each, "The link", links)() for each in link))
        if not any(isinstance(family, getattr(families(), name)) for name in _FAMILIES):
            raise TypeError(
                f"family must be a statsmodels family such as sm.families.Binomial(), or its name, "
                f"but is {family!r}. Choose from {', '.join(_FAMILIES)}."
            )
        return cls(family)

    @property
    def name(self) -> str:
        return next(k.__name__ for k in type(self.statsmodels).__mro__ if k.__name__ in _FAMILIES)

    @property
    def link(self) -> Any:
        return self.statsmodels.link

    @property
    def has_scale(self) -> bool:
        return self.name in ("Gaussian", "Gamma", "InverseGaussian")

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(self.statsmodels.variance(mean))

    @property
    def limits(self) -> tuple[float, float]:
        """Of a mean."""
        return -np.inf if self.name == "Gaussian" else 0, 1 if self.name == "Binomial" else np.inf

    def allows(self, mean: Floats) -> bool:
        lower, upper = self.limits
        return bool(np.isfinite(mean).all() and lower <= mean.min() and mean.max() <= upper + 1e-9)

    def check(self, y: Floats) -> None:
        if not self.allows(y) or (self.has_scale and self.name != "Gaussian" and y.min() == 0):
            wanted = "from 0 to 1" if self.name == "Binomial" else "that are not negative"
            raise ValueError(
                f"The {self.name} family needs responses {'above 0' if self.has_scale else wanted}"
                f", but they run from {y.min():g} to {y.max():g}. Recode them, or change family."
            )
        if not np.ptp(y):
            raise ValueError(f"The response is constant, at {y[0]:g}, so there is nothing to fit.")

    def log_likelihoods(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        """Under the family's member with these moments. Counts are then negative binomial."""
        from scipy.special import betaln

        if self.has_scale or self.name == "Binomial":
            scale = variance / self.variance(mean) if self.has_scale else 1.0
            inside = mean if self.has_scale else mean.clip(1e-15, 1 - 1e-15)
            return np.asarray(self.statsmodels.loglike_obs(y, inside, scale=scale))
        excess = np.maximum(variance / mean - 1, 1e-8)
        size = mean / excess
        ways = -betaln(size, y + 1) - np.log(size + y)
        return np.asarray(ways + y * np.log(excess) - (size + y) * np.log1p(excess))

    def saved_state(self) -> State:
        link = type(self.link)
        if link.__name__ not in _LINKS or not link.__module__.startswith("statsmodels."):
            raise TypeError(
                f"The link {link.__name__} cannot be saved. Use {say('pickle')} for this fit."
            )
        argument = {"Power": "power", "NegativeBinomial": "alpha"}.get(link.__name__)
        return {
            "name": self.name,
            "link": link.__name__,
            "link_arguments": [getattr(self.link, argument)] if argument else [],
            "arguments": [self.statsmodels.alpha] if self.name == "NegativeBinomial" else [],
        }

    @classmethod
    def restored(cls, state: State) -> Self:
        from deconvstats._io.statsmodels import families

        if state["name"] not in _FAMILIES or state["link"] not in _LINKS:
            raise ValueError("This is not a family that can be saved.")
        link = getattr(families().links, state["link"])(*state["link_arguments"])
        return cls(getattr(families(), state["name"])(link, *state["arguments"], check_link=False))


@cache
def canonical(link: str) -> Family:
    return Family.of(CANONICAL[link])


def inverse_link(link: str, predictor: Floats) -> Floats:
    if link == "identity":  # This spares the usual curve statsmodels' slow import.
        return predictor
    return np.asarray(canonical(link).link.inverse(predictor.clip(-_LARGEST_LOG, _LARGEST_LOG)))


def link_slope(link: str, mean: Floats) -> Floats:
    """The mean's derivative in the predictor, which is also its family's variance function."""
    return np.ones_like(mean) if link == "identity" else canonical(link).variance(mean)
