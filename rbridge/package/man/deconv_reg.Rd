\name{deconv_reg}
\alias{deconv_reg}
\alias{predict.deconv_reg}
\title{Regression on a Covariate Measured with Error}
\description{Estimates the curve E[Y | X] from observations of Y and of W = X + U, by a penalised
spline. \code{coef}, \code{vcov}, \code{confint} and \code{summary} give the coefficients of any exact
covariates. Without those, or with a numeric \code{parm}, \code{confint} is the curve's.}
\usage{
deconv_reg(endog, exog = NULL, error = NULL, bw = NULL, ..., formula = NULL,
           data = NULL, weights = NULL, subset = NULL, na.action = NULL,
           na.rm = NULL, rng = 0)

\method{predict}{deconv_reg}(object, newdata = x, interval = "none", ..., x = NULL,
        covariates = NULL, deriv = 0)
}
\arguments{
  \item{endog}{The response, which may be logical, or a formula such as \code{y ~ w}, \code{y ~ cbind(w1, w2)}
    or \code{y ~ w + age + sex}. The first term has the error.}
  \item{exog}{The covariate as observed; for replicates, a matrix with a column per reading.}
  \item{error, formula, data, weights, subset, na.action, na.rm}{As for \code{\link{deconv_kde}}.}
  \item{bw}{A bandwidth, or \code{"simex"} for SIMEX cross-validation, gives the kernel estimator
    instead of the spline.}
  \item{rng}{The seed of SIMEX's folds and pseudo-errors. They only approximate an average, so the
    default is fixed, as in Python. \code{NULL} follows \code{set.seed}.}
  \item{...}{Any other option of the Python model or of its \code{fit}, by name: \code{covariates},
    \code{link}, \code{endog_sd}, \code{transform}, \code{bounds}, a survey's design or \code{subject}.
    These three give the kernel estimator: \code{degree}
    (1 for local linear, the default, or 0 for local constant), \code{kernel}
    (\code{"fourier-triweight"} or \code{"gaussian"}) and \code{ridge} (the density of X below which
    the local fit gives way to a steadier one). Both take \code{censored} (the covariate's detection limits,
    as for \code{\link{deconv_kde}}), \code{subject} and \code{occasion} for a long table and
    \code{strata}, \code{clusters} or \code{replicate_weights} for a survey (likewise),
    and \code{family} and \code{true_zeros} for replicates.}
  \item{object}{A fit.}
  \item{newdata, x, interval}{As for \code{\link{predict.deconv}}. A data frame also gives the covariates.}
  \item{covariates}{A list or data frame, with one row or one for each point. By default, the means.}
  \item{deriv}{1 gives the slope in X.}
}
\value{
A fit as for \code{\link{deconv_kde}}. The curve is \code{NA} where the data say nothing of it.
See also \code{\link{residuals.deconv}}.
}
\references{
Fan, J. and Truong, Y. K. (1993). Nonparametric regression with errors in variables. The Annals of
Statistics 21, 1900-1925.

Delaigle, A., Fan, J. and Carroll, R. J. (2009). A design-adaptive local polynomial estimator for
the errors-in-variables problem. Journal of the American Statistical Association 104, 348-359.

Delaigle, A. and Hall, P. (2008). Using SIMEX for smoothing-parameter choice in errors-in-variables
problems. Journal of the American Statistical Association 103, 280-287.
}
\examples{
set.seed(1)
x <- rnorm(400)
d <- data.frame(w = x + rnorm(400, sd = 0.4), y = sin(2 * x) + rnorm(400, sd = 0.3))
fit <- deconv_reg(y ~ w, data = d, error = error_normal(sd = 0.4))
plot(fit)
predict(fit, data.frame(w = c(0, 1, 50)), interval = "confidence")
}
