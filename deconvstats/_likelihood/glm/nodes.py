"""The formula's columns at each row's nodes, and the response's moments over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.response import Moments, Response
from deconvstats._likelihood.glm.truths import Truths
from deconvstats.sample.terms import ModelColumns


@dataclass(frozen=True, eq=False)
class _Block:
    rows: slice
    #: Nodes by rows; and for each column that a true covariate enters, the same.
    weights: Floats
    columns: Floats


class Nodes:
    """A product of the covariates' Gauss rules. Blocks that do not fit in memory are remade."""

    def __init__(
        self, truths: Truths, names: Sequence[str], regressors: ModelColumns, varying: Indices
    ) -> None:
        self.truths, self.names, self.regressors, self.varying = truths, names, regressors, varying
        self.plain = regressors.is_plain(names)
        self.rows, count = truths.rules[0][0].shape
        self.picks = np.indices([count] * len(names)).reshape(len(names), -1)
        width = self.picks.shape[1] * (len(varying) if self.plain else len(regressors.names))
        self.size = max((tuned.BLOCK if self.plain else 8 * tuned.BLOCK) // width, 1)
        self._kept: dict[int, _Block] = {}

    def moments(self, params: Floats, response: Response) -> Moments:
        matrix, family = self.regressors.matrix, response.family
        mean, within, between = np.empty((3, self.rows))
        slopes = np.empty(matrix.shape)
        for block, eta, mu in self._means(params, response):
            rows, weights = block.rows, block.weights
            mean[rows] = np.einsum("ki,ki->i", weights, mu)
            rise = weights * family.link.inverse_deriv(eta)
            slopes[rows] = matrix[rows] * rise.sum(axis=0)[:, None]
            slopes[rows, self.varying] = np.einsum("ki,cki->ic", rise, block.columns)
            if family.name == "Binomial":  # One trial's variance is fixed by its mean.
                within[rows], between[rows] = family.variance(mean[rows]), 0.0
            else:
                within[rows] = np.einsum("ki,ki->i", weights, family.variance(mu))
                between[rows] = np.einsum("ki,ki->i", weights, (mu - mean[rows]) ** 2)
        return Moments(mean, slopes, within, between)

    def sensitivities(self, params: Floats, response: Response) -> Floats:
        """The slopes of each row's mean response in each covariate's mean and log variance.

        They are its linear and its quadratic coefficient over the nodes.
        """
        found = np.zeros((2, len(self.names), self.rows))
        for block, _, mu in self._means(params, response):
            z, weights = self._standard(block.rows)
            mu = weights * (mu - (weights * mu).sum(axis=0))
            found[0, :, block.rows] = np.linalg.solve(self.truths.root, (z * mu).sum(axis=1))
            bend = z * z
            bend -= 1 + z * (weights * bend * z).sum(axis=1, keepdims=True)
            found[1, :, block.rows] = (bend * mu).sum(1) / ((weights * bend**2).sum(1) + 1e-6)
        sd = self.truths.sd
        found[0] /= np.where(sd > 0, sd, np.inf)
        return found

    def between_slopes(self, params: Floats, response: Response, by: Floats) -> Floats:
        """The gradient of `by @ between` in the coefficients."""
        found = np.zeros(len(params))
        for block, eta, mu in self._means(params, response):
            rise = 2 * block.weights * (mu - (block.weights * mu).sum(axis=0)) * by[block.rows]
            rise *= response.family.link.inverse_deriv(eta)
            own = rise.sum(axis=0) @ self.regressors.matrix[block.rows]
            own[self.varying] = np.tensordot(block.columns, rise)
            found += own
        return found

    def bends(self, params: Floats, response: Response, root: Floats) -> Floats:
        """For each row's mean, the trace of its second derivatives times root @ root.T."""
        found, own = np.empty(self.rows), root[self.varying]
        for block, eta, _ in self._means(params, response):
            # Measured from the readings, a far origin costs no digits.
            matrix = self.regressors.matrix[block.rows]
            read, moved = matrix @ root, block.columns - matrix[:, self.varying].T[:, None]
            cross = np.tensordot(own @ own.T, moved, 1) + 2 * (own @ read.T)[:, None]
            variance = (read**2).sum(axis=1) + (cross * moved).sum(axis=0)
            # A probability that rounds to one divides by zero, though it has no bend.
            bend = np.nan_to_num(response.family.link.inverse_deriv2(eta), posinf=0.0, neginf=0.0)
            found[block.rows] = (block.weights * bend * variance).sum(axis=0)
        return found

    def explained(self, params: Floats, response: Response) -> float:
        """The share of a binary response's variance, given the readings, that X would remove."""
        family, left, total = response.family, 0.0, 0.0
        for block, _, mu in self._means(params, response):
            used = response.weights[block.rows] > 0
            left += float((block.weights * family.variance(mu)).sum(axis=0) @ used)
            total += float(family.variance((block.weights * mu).sum(axis=0)) @ used)
        return 1 - left / total

    def _means(self, params: Floats, response: Response) -> Iterator[tuple[_Block, Floats, Floats]]:
        exact = params.copy()
        exact[self.varying] = 0.0
        fixed = self.regressors.matrix @ exact
        for start in range(0, self.rows, self.size):
            block = self._kept.get(start) or self._block(slice(start, start + self.size))
            if (start + self.size) * len(block.weights) * (len(self.varying) + 1) < tuned.KEPT:
                self._kept[start] = block
            eta = fixed[block.rows] + np.tensordot(params[self.varying], block.columns, 1)
            eta = response.predictor(eta, block.rows)
            with np.errstate(over="ignore"):  # A probability then rounds to zero.
                mu = response.family.link.inverse(eta)
            yield block, eta, mu

    def _standard(self, rows: slice) -> tuple[Floats, Floats]:
        """Covariates by nodes by rows, independent and standardised; and the nodes' weights."""
        if len(self.names) == 1:  # Views, which take no memory.
            nodes, weights = self.truths.rules[0]
            return nodes[rows].T[None], weights[rows].T
        rules = list(zip(self.truths.rules, self.picks, strict=True))
        z = np.array([nodes[rows].T[pick] for (nodes, _), pick in rules])
        return z, np.prod([weights[rows].T[pick] for (_, weights), pick in rules], axis=0)

    def _block(self, rows: slice) -> _Block:
        z, weights = self._standard(rows)
        sd = self.truths.sd[:, None, rows]
        x = self.truths.mean[:, None, rows] + sd * np.tensordot(self.truths.root.T, z, 1)
        if self.plain:
            return _Block(rows, weights, x)
        values = {}
        for name, own, margin, each in zip(
            self.names, x, tuned.MARGIN * sd, self.truths.calibrations, strict=True
        ):
            lower, upper = each.posterior.bounds
            values[name] = own.clip(lower + margin, upper - margin).ravel()
        repeated = np.tile(np.arange(*rows.indices(self.rows)), len(weights))
        columns = self.regressors.with_values(repeated, values)[:, self.varying].T
        if not (defined := np.isfinite(columns).all(axis=1)).all():
            raise ValueError(
                f"{self.regressors.names[self.varying[defined.argmin()]]} is undefined at true "
                "values that the readings allow. Choose a term that is defined there."
            )
        return _Block(rows, weights, np.ascontiguousarray(columns).reshape(-1, *weights.shape))
