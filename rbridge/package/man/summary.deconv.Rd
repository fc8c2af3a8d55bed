\name{summary.deconv}
\alias{summary.deconv}
\alias{print.deconv}
\alias{nobs.deconv}
\alias{print.summary.deconv}
\alias{as.data.frame.deconv}
\alias{as.data.frame.summary.deconv}
\title{Describe a Fit}
\description{
\code{summary} gives what an analyst checks: the error, the bandwidth, diagnostics and notes.
\code{as.data.frame} gives the curve, one row per point, for example for ggplot2.
\code{nobs} counts the observations used.
}
\usage{
\method{print}{deconv}(x, digits = max(3, getOption("digits") - 3), ...)

\method{summary}{deconv}(object, ...)

\method{nobs}{deconv}(object, use.fallback = FALSE, ...)

\method{as.data.frame}{deconv}(x, row.names = NULL, optional = FALSE, ...,
              stringsAsFactors)
}
\arguments{
  \item{x, object}{A fit.}
  \item{digits}{Significant digits.}
  \item{row.names}{As for \code{\link{as.data.frame}}.}
  \item{optional, use.fallback, stringsAsFactors, ...}{Not used.}
}
\value{
A summary holds the text that it prints, as \code{title}, \code{rows} and \code{notes}, and numbers:
\code{estimates} and \code{statistics}, as \code{\link{tidy.deconv}} and \code{glance} give them, and any
\code{coefficients}. \code{as.data.frame} of a summary is its \code{estimates}. That of a fit has
\code{x}, the estimate under a name such as \code{density} or \code{cdf}, and any \code{bw}.
}
\examples{
set.seed(1)
fit <- deconv_kde(rnorm(200) + rnorm(200, sd = 0.5), error_normal(sd = 0.5))
summary(fit)
head(as.data.frame(fit))
}
