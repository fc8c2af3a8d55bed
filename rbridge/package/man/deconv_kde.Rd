\name{deconv_kde}
\alias{deconv_kde}
\alias{deconv_cdf}
\alias{deconv_mle}
\title{The Distribution of a Variable Measured with Error}
\description{
From observations W = X + U, \code{deconv_kde} estimates the density of X with a deconvolution
kernel, \code{deconv_mle} estimates it by likelihood, and \code{deconv_cdf} estimates its
distribution function.
}
\usage{
deconv_kde(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
           weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)

deconv_cdf(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
           weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)

deconv_mle(endog, error = NULL, ..., formula = NULL, data = NULL,
           weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)
}
\arguments{
  \item{endog}{The observations: a numeric vector, or a formula such as \code{~ w} or
    \code{~ log(w)}. For replicates, a matrix or data frame with one row per subject and one
    column per reading, or \code{~ cbind(w1, w2)}. Cells may be \code{NA}.}
  \item{error}{An error model, such as \code{\link{error_normal}(sd = 2)}. Leave it out for
    replicates, from which it is estimated.}
  \item{bw}{A bandwidth h, a function h(x), the name of a selector or a
    \code{\link{bw_selector}}. The default is the plug-in, \code{"pi"}. \code{deconv_cdf} takes a
    number, \code{"pi"}, \code{"normal_reference"} or \code{"bootstrap"}.}
  \item{...}{Any other option of the Python model or of its \code{fit}, by name:
    \describe{
      \item{\code{kernel}}{Not for \code{deconv_mle}. \code{"fourier-triweight"} (the density's default),
        \code{"flat-top"} (the distribution function's), \code{"gaussian"} or \code{"sinc"}.}
      \item{\code{transform}}{\code{"log"}, or an increasing function and its inverse as in
        \code{list(sqrt, function(z) z^2)}, on whose scale the error is additive. Results are on
        the scale of \code{endog}.}
      \item{\code{spike}}{For \code{deconv_mle}, a value that X may equal exactly, such as 0 for
        null effects. See \code{\link{spike}}.}
      \item{\code{bounds}}{Known limits of X, such as \code{c(0, Inf)}.}
      \item{\code{censored}}{Detection limits, lower and upper, with \code{NA} for an open end:
        \code{c(0.5, NA)}, or for each row \code{list(d$lod, NA)} or \code{c("lod", NA)}. A value
        at or past its limit is known only to lie there.}
      \item{\code{subject}, \code{occasion}}{For a long table: rows with the same subject are one
        subject's readings, and shifts between occasions are removed. Each is a vector of labels, or
        a column of \code{data} as \code{id}, \code{"id"} or \code{~ id}. \code{error} is then that of one
        reading, and may be left out.}
      \item{\code{strata}, \code{clusters}}{A survey's strata and primary sampling units, given in
        the same ways. Clusters are nested in strata.}
      \item{\code{replicate_weights}}{Instead of those, a matrix with a column for each replicate,
        or the columns' names. The scale of their variance is read off the weights, unless it is
        given as in \code{list(weights, 0.05)}.}
      \item{\code{family}}{For replicates, \code{"normal"} or \code{"laplace"}. By default the
        error's shape, and any change with the level, are learnt from the readings.}
      \item{\code{true_zeros}}{For a matrix of replicates, \code{TRUE} keeps zeros that look like
        marks of a failed reading.}
      \item{\code{rng}}{A seed for selectors that simulate, in place of \code{set.seed}.}
    }}
  \item{formula}{The formula, by name. Unnamed, it may come in any order with the data and the
    error, so that \code{d |> deconv_kde(~ w, error)} works.}
  \item{data}{A data frame. The formula, \code{weights}, \code{subset}, the error's parameters and
    every other option with a value for each row are first looked up in it.}
  \item{weights}{Sampling weights, or their column as \code{wt}, \code{"wt"} or \code{~ wt}.}
  \item{subset}{The rows to use, as for \code{\link{lm}}. A survey keeps all its strata and clusters.}
  \item{na.action}{\code{na.exclude}, \code{na.omit} or \code{na.fail}. The default is
    \code{na.exclude} with a formula, and otherwise \code{na.fail}. A subject who lacks only some
    replicates is kept.}
  \item{na.rm}{\code{TRUE} is short for \code{na.exclude}, and \code{FALSE} for \code{na.fail}.}
}
\section{Labelled columns and units}{
SPSS's missing codes, as \pkg{haven} reads them, are missing. If the observations have a unit from
\pkg{units}, the error, the limits and new values are converted to it, plain numbers are taken to
be in it, and the answers are plain numbers in it.
}
\value{
A list of class \code{"deconv"}, and of the function's name. It is plain data that includes the
observations, so after \code{\link{saveRDS}} it gives every answer in any later session.
  \item{x, y}{512 points, and the estimate there.}
  \item{bw, bw_method}{The bandwidth, one for each of \code{x} if it is local, and its selector.
    \code{deconv_mle} has neither.}
  \item{n}{The number of observations used.}
  \item{call, data.name}{As for \code{\link[stats]{density}}.}
}
\seealso{
\code{\link{predict.deconv}}, \code{\link{plot.deconv}}, \code{\link{summary.deconv}},
\code{\link{posterior}}, \code{\link{residuals.deconv}}, \code{\link{tidy.deconv}}
}
\references{
Stefanski, L. A. and Carroll, R. J. (1990). Deconvoluting kernel density estimators. Statistics 21,
169-184.

Delaigle, A. and Meister, A. (2008). Density estimation with heteroscedastic error. Bernoulli 14,
562-579.

Hall, P. and Lahiri, S. N. (2008). Estimation of distributions, moments and quantiles in
deconvolution problems. The Annals of Statistics 36, 2110-2134.
}
\examples{
set.seed(1)
x <- rgamma(400, shape = 4)
w <- x + rnorm(400, sd = 0.8)
fit <- deconv_kde(w, error_normal(sd = 0.8), bw = "ebbsd1")
summary(fit)
plot(fit)
lines(deconv_mle(w, error_normal(sd = 0.8), bounds = c(0, Inf)), col = "red")

# Two readings of each subject, and an unknown error
readings <- data.frame(first = w, second = x + rnorm(400, sd = 0.8))
cdf <- deconv_cdf(~ cbind(first, second), data = readings, bounds = c(0, Inf))
prob(cdf, lower = 6, interval = "confidence")
}
