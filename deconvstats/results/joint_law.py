"""A joint distribution in the user's units: the mixtures, and any marginals of their own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Function, Indices, chunks, even
from deconvstats._likelihood.joint.copula import probits, stepped_cov
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.plausible import PlausibleValues, correction_factors
from deconvstats._likelihood.joint.rows import FARTHEST
from deconvstats.results import moments
from deconvstats.results.joint_margin import Margin

# In sds of a mixture's variable: where its CDF is tabulated.
_GRID = even(-8.0, 8.0, 641)
# For correlations, a marginal is cut into slices at these normal scores.
_CUTS = even(-4.8, 4.8, 65)
# Integration points. Draws need few, since they differ from their modes on the same points.
_POINTS, _POINTS_PER_DRAW = 4096, 256


@dataclass(frozen=True, eq=False)
class JointLaw:
    """A variable among the `margins` takes only its ranks from the mixtures.

    A draw pairs a change of the mixtures with one of the marginals, and their effects are added.
    """

    fit: JointFit
    margins: Mapping[int, Margin]
    #: What the rows add to the mixtures' `covs`.
    shift: float | Floats = 0.0
    _tables: dict[tuple[Mixtures, int], Floats] = field(default_factory=dict, init=False)

    def standard(self, x: Floats, which: Indices | None = None) -> Floats:
        """Where the estimate has these rows: of all the variables, or of some."""
        which = np.arange(len(self.fit.unit)) if which is None else which
        z = (x - self.fit.centre[which]) / self.fit.unit[which]
        for at, k in enumerate(which):
            if k in self.margins:
                known = np.isfinite(x[:, at])
                scores = _ndtri(self.margins[k].cdf(x[known, at])[:, 0])
                z[known, at] = self._places(self.fit.estimate, k, scores)
        return np.asarray(z)

    def density(self, x: Floats, which: Indices) -> Floats:
        """Of these variables, away from any atoms."""
        mixture, values = self.fit.estimate.of_variables(which), np.empty(len(x))
        for part in chunks(len(x), len(mixture.weights)):
            z = self.standard(x[part], which).clip(-FARTHEST, FARTHEST).T
            values[part] = mixture.density(z)
            for at, k in enumerate(which):
                if k in self.margins:
                    alone = mixture.of_variables(np.array([at])).density(z[[at]]) + 1e-300
                    own = self.margins[k].density(np.nan_to_num(x[part, at]))
                    values[part] = values[part] / alone * own
                else:
                    values[part] /= self.fit.unit[k]
        return values

    def random(self, size: int, rng: np.random.Generator) -> Floats:
        from scipy.special import ndtr

        z = self.fit.estimate.random(size, rng)
        x = self.fit.centre + self.fit.unit * z
        for k, margin in self.margins.items():
            scores = np.interp(z[:, k], self._grid[k], self._table(self.fit.estimate, k))
            x[:, k] = margin.quantile(ndtr(scores))
        return x

    def mass(self, corners: Floats) -> Floats:
        """Of the box with this lower and upper corner."""
        return _mass(self.fit.estimate, self.standard(corners), _POINTS)

    def mass_draws(self, corners: Floats) -> Floats:
        from scipy.special import ndtr

        plain = self.standard(corners)
        closed = {k: np.flatnonzero(np.isfinite(corners[:, k])) for k in self.margins}
        scores = {k: _ndtri(m.cdf(corners[closed[k], k], True)).T for k, m in self.margins.items()}

        def probit(mixtures: Mixtures, places: Callable[[int], Floats]) -> Floats:
            ends = np.repeat(plain[:, None], len(mixtures.weights), axis=1)
            for k in self.margins:
                ends[closed[k], :, k] = places(k).T
            return _ndtri(_mass(mixtures, ends, _POINTS_PER_DRAW).clip(1e-12, 1 - 1e-12))

        draws = self.fit.draws(
            lambda each: probit(each, lambda k: self._places(each, k, scores[k][0]))
        )
        if self.margins:
            copies = self._leader[None][np.zeros(len(draws) + 1, np.intp)]
            moved = probit(copies, lambda k: self._places(self._leader, k, scores[k]))
            draws += moved[1:] - moved[0]
        return np.asarray(ndtr(draws))

    def matched(self, plausible: PlausibleValues) -> PlausibleValues:
        """With the margins' own distributions, so that only the dependence is left to check."""
        values = plausible.values.copy()
        for k in self.margins:
            values[k] = self._places(self.fit.estimate, k, _ndtri(plausible.levels(k)))
        return replace(plausible, values=values)

    def shift_by(self, plausible: PlausibleValues, check: Function | None) -> Floats:
        """Skewed amounts' correlations hang on their tails, which the rows show best.

        Any `check` then corrects those correlations.
        """
        values = plausible.values.copy()
        for k, rises in self._rises.items():
            steps = np.append(0.0, rises[0].cumsum())
            values[k] = steps[_CUTS.searchsorted(_ndtri(plausible.levels(k)))]
        weights = plausible.weights.repeat(values.shape[2])
        seen, own = (
            np.cov(values.reshape(len(values), -1), aweights=weights),
            self._cov(self.fit.estimate),
        )
        unit, sds = np.sqrt(seen.diagonal().clip(1e-300)), np.sqrt(own.diagonal())
        corr = seen / unit / unit[:, None]
        return np.asarray((check(corr) if check else corr) * np.outer(sds, sds) - own)

    @cached_property
    def means(self) -> Floats:
        """Here and below: the estimate, followed by the draws."""
        fit = self.fit
        means = fit.centre + fit.unit * np.vstack([fit.estimate.mean(), fit.draws(Mixtures.mean)])
        for k, margin in self.margins.items():
            own = moments.mean(margin.fit, margin.sample)
            draws = moments.all_moments(margin.fit, margin.sample.scale)[0][1:]
            # They get the margin's own standard error, which has a floor.
            apart = (draws - draws.mean()) / own.se_mean
            draws = draws.mean() + own.se_mean * apart / (apart.std() or 1.0)
            means[:, k] = np.append(own.predicted_mean, draws)
        return np.asarray(means)

    @cached_property
    def units(self) -> Floats:
        """Those of `covs`, in which nothing overflows. For a margin it is the sd."""
        units = self.fit.unit.copy()
        for k, margin in self.margins.items():
            (units[k],) = moments.std(margin.fit, margin.sample.scale).predicted_mean
        return units

    @cached_property
    def covs(self) -> Floats:
        covs = np.array([self._cov(self.fit.estimate), *self.fit.draws(self._cov)])
        if self.margins:
            copies = self._leader[None][np.zeros(len(covs), np.intp)]
            moved = self._cov(copies, slice(None), self._leader)
            covs += (
                moved - moved[0] + np.append(1.0, correction_factors())[:, None, None] * self.shift
            )
        for k, margin in self.margins.items():
            sds = moments.all_moments(margin.fit, margin.sample.scale)[1][1:]
            factors = np.append(1.0, sds / (self.units[k] or np.inf))[:, None]
            covs[:, k] *= factors
            covs[:, :, k] *= factors
        return covs

    @cached_property
    def _rises(self) -> dict[int, Floats]:
        """From each slice of a margin to the next, in some unit: typically, and in each draw."""
        from scipy.special import ndtr

        levels = np.concatenate([[0.0], ndtr(_CUTS), [1.0]])
        slices = {k: margin.slices(levels) for k, margin in self.margins.items()}
        # The average of the draws would have the tail of the wildest.
        return {k: np.diff([np.median(x, axis=0), *x]) / np.ptp(x) for k, x in slices.items()}

    def _cov(
        self, mixtures: Mixtures, rows: int | slice = 0, like: Mixtures | None = None
    ) -> Floats:
        """With these `rows` of the `_rises`, and a variance of one for each margin."""
        if not self.margins:
            return mixtures.cov()
        steps = {
            k: (self._places(like or mixtures, k, _CUTS), x[rows]) for k, x in self._rises.items()
        }
        covs = stepped_cov(mixtures, steps)
        own = np.isin(np.arange(len(self.fit.unit)), list(self.margins))
        sds = np.where(own, np.sqrt(covs.diagonal(axis1=-2, axis2=-1).clip(1e-300)), 1.0)
        return np.asarray(covs / sds[..., None] / sds[..., None, :])

    @cached_property
    def _leader(self) -> Mixtures:
        return self.fit.modes[int(self.fit.weights.argmax())]

    @cached_property
    def _grid(self) -> Floats:
        estimate = self.fit.estimate
        sds = np.sqrt(estimate.cov().diagonal())
        return np.asarray(estimate.mean()[:, None] + np.outer(sds, _GRID))

    def _table(self, mixtures: Mixtures, k: int) -> Floats:
        if (mixtures, k) not in self._tables:
            self._tables[mixtures, k] = probits(mixtures, k, self._grid[k])
        return self._tables[mixtures, k]

    def _places(self, mixtures: Mixtures, k: int, scores: Floats) -> Floats:
        """Each mixture's quantiles at these normal scores."""
        tables = self._table(mixtures, k)
        places = [np.interp(scores, table, self._grid[k]) for table in np.atleast_2d(tables)]
        return np.reshape(places, tables.shape[:-1] + scores.shape)


def _ndtri(levels: Floats) -> Floats:
    from scipy.special import ndtri

    return np.asarray(ndtri(levels))


def _mass(mixtures: Mixtures, corners: Floats, size: int) -> Floats:
    from deconvstats._likelihood.joint.boxes import box

    unknown, shape = np.isnan(corners).any(), mixtures.weights.shape[:-1]
    if unknown or (corners[0] == corners[1]).any(axis=-1).all():
        return np.full(shape, np.nan if unknown else 0.0)
    return box(mixtures, corners[0], corners[1], size)
