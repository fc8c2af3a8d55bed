\name{get_posterior}
\alias{get_posterior}
\alias{as.data.frame.deconv_posterior}
\alias{cbind.deconv_posterior}
\alias{head.deconv_posterior}
\alias{print.deconv_posterior}
\alias{confint.deconv_posterior}
\alias{plot.deconv_posterior}
\title{Each Unit's True Value}
\description{
Each unit's corrected value, with its sd, interval, probabilities and rank. The uncertainty of the
fitted distribution is included. \code{\link{prob}} gives each unit's probability of any range, and
\code{plot} draws a caterpillar plot.
}
\usage{
get_posterior(object, w = NULL, ..., level = 0.95, alpha = alpha_of(level))

\method{as.data.frame}{deconv_posterior}(x, row.names = NULL, optional = FALSE, ...,
              stringsAsFactors)

\method{head}{deconv_posterior}(x, ...)

\method{print}{deconv_posterior}(x, n = 20, digits = 3, ...)

\method{confint}{deconv_posterior}(object, parm = TRUE, level = 0.95, ..., alpha = alpha_of(level))

\method{plot}{deconv_posterior}(x, ..., labels = NULL, legend = TRUE, add = FALSE)
}
\arguments{
  \item{object, x}{For \code{get_posterior}, a fit of a distribution. Otherwise its result.}
  \item{w}{New observations. The default is those of the fit.}
  \item{...}{For \code{get_posterior}, the error \code{sd} of \code{w}, if the fit has one per
    observation. For \code{plot}, graphical parameters. For \code{head}, the number of rows.}
  \item{level, alpha}{The intervals' probability, or one minus it.}
  \item{row.names, optional, stringsAsFactors}{As for \code{\link{as.data.frame}}.}
  \item{n, digits}{How many rows and digits to print.}
  \item{parm}{The rows to give intervals for.}
  \item{labels}{A name for each row of the data, by default its own. Up to 40 units are named on the axis.}
  \item{legend, add}{As for \code{\link{plot.deconv}}.}
}
\value{
A list of columns, with one value for each row of the data and \code{NA} in rows left out.
  \item{mean, sd, ci_lower, ci_upper}{The posterior mean, sd and interval.}
  \item{prob_positive}{The probability that the true value is above zero.}
  \item{lfsr}{The local false sign rate: the probability that it is not on its likelier side of
    zero, or of the spike if there is one.}
  \item{rank}{The expected rank, from 1 for the smallest.}
  \item{lfdr}{With a \code{spike}, the probability that it is null or cannot be told from null.}
}
\examples{
effect <- c(28, 8, -3, 7, -1, 1, 18, 12)
fit <- deconv_mle(effect, error_normal(sd = c(15, 10, 16, 11, 9, 11, 10, 18)))
schools <- get_posterior(fit)
schools
prob(schools, lower = 10)
plot(schools, labels = LETTERS[1:8])
}
