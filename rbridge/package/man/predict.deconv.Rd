\name{predict.deconv}
\alias{predict.deconv}
\alias{confint.deconv}
\alias{prob}
\alias{median.deconv}
\alias{quantile.deconv}
\title{Estimates, Probabilities and Quantiles, with Intervals}
\description{
\code{predict} evaluates the fitted curve, and \code{confint} gives its confidence limits.
\code{prob} is P(lower < X <= upper), and \code{quantile} inverts it. For a fit of
\code{deconv_kde}, those two come from \code{deconv_cdf} on the same data.
}
\usage{
\method{predict}{deconv}(object, newdata = x, interval = "none", ..., x = NULL)

\method{confint}{deconv}(object, parm = NULL, level = 0.95, ..., alpha = alpha_of(level))

prob(object, lower = -Inf, upper = Inf, ...)

\method{quantile}{deconv}(x, probs = q, ..., names = TRUE, q = c(0.25, 0.5, 0.75))

\method{median}{deconv}(x, na.rm = FALSE, ...)
}
\arguments{
  \item{object}{A fit.}
  \item{newdata, parm}{Values of X, or a data frame in which the fit's formula finds them. The
    default is \code{object$x}. If the fit has coefficients, \code{confint} gives theirs by default or
    by name.}
  \item{x}{For \code{quantile} and \code{median}, a fit.
    For \code{predict}, another name for \code{newdata}.}
  \item{lower, upper}{The ends of ranges of X.}
  \item{probs, q}{Probabilities, under either name.}
  \item{names}{Whether quantiles are named by their percentages.}
  \item{na.rm}{Not used.}
  \item{interval}{\code{"none"} or \code{"confidence"}. \code{prob} and \code{quantile} take it
    too.}
  \item{level, alpha}{The confidence level, or one minus it. All these functions take them.}
  \item{...}{\code{se.fit = TRUE} adds standard errors. With intervals,
    \code{simultaneous = TRUE} covers all the values at once, and \code{resamples} and \code{rng}
    set its bootstrap. Without intervals, \code{predict} takes \code{raw = TRUE} for the
    uncorrected formula, and \code{deriv} for a density's derivatives.}
}
\value{
A vector; with intervals, a matrix with the columns \code{fit}, \code{lwr} and \code{upr}; with
\code{se.fit}, a list of that and the standard errors. \code{confint} gives two columns.
}
\examples{
set.seed(1)
w <- rnorm(500, 130, 18) + rnorm(500, sd = 8)
fit <- deconv_kde(w, error_normal(sd = 8))
predict(fit, c(120, 140), interval = "confidence")
head(confint(fit, simultaneous = TRUE))
prob(fit, lower = 140, interval = "confidence", level = 0.9)
quantile(fit, c(0.1, 0.9))
}
