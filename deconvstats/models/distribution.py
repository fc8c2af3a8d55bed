"""What the models of the distribution of X share: a transform, bounds and replicates."""

from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from deconvstats._arrays import Seed
from deconvstats._data.scale import Bounds, Transform
from deconvstats._fourier.deconvolution import fourier_view
from deconvstats._fourier.kernels import Kernel, as_argument, as_kernel
from deconvstats.bandwidth.problem import Problem
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.count_base import refuse_counts
from deconvstats.models.base import Model
from deconvstats.sample import Censored, Replicated
from deconvstats.sample.partitions import distribution_sample, formula_arguments
from deconvstats.sample.replicated import from_table


class DistributionModel(Model):
    def __init__(
        self,
        endog: ArrayLike,
        error: ErrorModel | None = None,
        *,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        transform: Transform = None,
        bounds: Bounds = None,
        censored: Censored = None,
        missing: str = "raise",
    ) -> None:
        sample = distribution_sample(
            endog,
            error,
            subject=subject,
            occasion=occasion,
            weights=weights,
            strata=strata,
            clusters=clusters,
            replicate_weights=replicate_weights,
            transform=transform,
            bounds=bounds,
            censored=censored,
            missing=missing,
        )
        super().__init__(sample)

    @classmethod
    def _from_dask(cls, formula: str, data: Any, error: Any, weights: Any, **options: Any) -> Self:
        endog, error, weights = formula_arguments(formula, data, error, weights)
        return cls(endog, error, weights=weights, **options)

    @classmethod
    def from_replicates(
        cls,
        readings: ArrayLike,
        *,
        family: str | None = None,
        true_zeros: bool = False,
        **options: Any,
    ) -> Self:
        """Make the model from repeated readings, which also give the error's distribution.

        X is a subject's long-run mean reading. An error that is skewed, or changes with the level,
        is recognised and modelled.

        Parameters
        ----------
        readings : array-like or DataFrame
            One row per subject and one column per reading. Cells may be missing.
        family : {None, "normal", "laplace"}
            The error of one reading. None takes its shape from the readings.
        true_zeros : bool
            Whether zeros are real readings, even where they look like marks of a failure.
        **options
            The model's other arguments, with one row per subject: `weights`, or `exog` for
            `DeconvMLE`. A transform shapes the error, and leaves X as it is.

        Returns
        -------
        model
            Of this class, ready to fit.
        """
        means, error, options = from_table(readings, family, true_zeros, options)
        return cls(means, error, **options)


class KernelModel(DistributionModel):
    _default_kernel: ClassVar[str]

    def __init__(
        self,
        endog: ArrayLike,
        error: ErrorModel | None = None,
        *,
        kernel: str | Kernel | None = None,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        transform: Transform = None,
        bounds: Bounds = None,
        censored: Censored = None,
        missing: str = "raise",
    ) -> None:
        chosen = as_kernel(self._default_kernel if kernel is None else kernel)
        refuse_counts(error)
        super().__init__(
            endog,
            error,
            subject=subject,
            occasion=occasion,
            weights=weights,
            strata=strata,
            clusters=clusters,
            replicate_weights=replicate_weights,
            transform=transform,
            bounds=bounds,
            censored=censored,
            missing=missing,
        )
        self.options["kernel"] = chosen

    @property
    def _kernel(self) -> Kernel:
        kernel: Kernel = self.options["kernel"]
        return kernel

    @property
    def kernel(self) -> str | Kernel:
        """The kernel's name, or the kernel itself if it is the user's own."""
        return as_argument(self._kernel)

    def problem(self, rng: Seed = None) -> Problem:
        """What `fit` gives to a bandwidth selector.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            The source of randomness for selectors that simulate.

        Returns
        -------
        Problem
            The data, the error and the kernel.
        """
        return Problem(fourier_view(self.sample), self._kernel, rng)
