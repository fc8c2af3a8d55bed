\name{posterior}
\alias{posterior}
\alias{posterior_mean}
\alias{simulate.deconv}
\title{True Values Given Observations}
\description{
\code{posterior} is the density of X given W = w, \code{posterior_mean} is its mean, and
\code{simulate} draws values of X.
}
\usage{
posterior(object, w, x = NULL, ...)

posterior_mean(object, w = NULL, ...)

\method{simulate}{deconv}(object, nsim = 1, seed = NULL, ...)
}
\arguments{
  \item{object}{A fit of \code{\link{deconv_kde}} or \code{\link{deconv_mle}}.}
  \item{w}{Observations. By default, \code{posterior_mean} corrects those of the fit.}
  \item{x}{Where to evaluate the density. The default is \code{object$x}.}
  \item{nsim}{The number of draws.}
  \item{seed}{A seed, in place of \code{set.seed}.}
  \item{...}{\code{sd}, the error sd of \code{w}, if the fit has one per observation. In
    its place, new counts take \code{exposure} or \code{trials}, and Student errors \code{scale}
    and \code{df}.}
}
\details{
\pkg{flexmix} has a \code{posterior} too. Whichever package is attached last, it serves the fits of both.
}
\value{
A vector. For several \code{w}, \code{posterior} gives a matrix with a row for each. The default
\code{posterior_mean} has one value for each row of the data, and \code{NA} in rows left out.
}
\examples{
set.seed(1)
w <- rnorm(500, 130, 18) + rnorm(500, sd = 8)
fit <- deconv_kde(w, error_normal(sd = 8))
plot(fit$x, posterior(fit, 160), type = "l")
head(cbind(w, corrected = posterior_mean(fit)))
simulate(fit, 3)
}
