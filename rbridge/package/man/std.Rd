\name{std}
\alias{mean.deconv}
\alias{std}
\alias{sigma.deconv}
\alias{spike}
\alias{modes}
\title{The Mean, the Sd, the Share of Nulls and the Peaks}
\description{
\code{mean} and \code{std} are the mean and the sd of the true values. They come from the
likelihood for every model, so they are free of a kernel's smoothing. \code{sigma} is the sd
that the covariates of a \code{deconv_mle} leave, which in a meta-regression is tau. For a Gaussian
\code{\link{deconv_glm}} it is the scatter about the true line. \code{spike} is the share of
nulls in a \code{\link{deconv_mle}} with a \code{spike}. It errs on the high side, since tiny
effects cannot be told from none. \code{modes} lists the peaks of a \code{deconv_mle}.
}
\usage{
\method{mean}{deconv}(x, ...)

std(object, ...)

\method{sigma}{deconv}(object, ...)

spike(object, ..., se.fit = FALSE)

modes(object)
}
\arguments{
  \item{x, object}{A fit of a distribution, or for \code{sigma} a fit with covariates.}
  \item{..., se.fit}{\code{interval}, \code{se.fit} and \code{level}, as for \code{\link{predict.deconv}}.}
}
\value{
A number, or with \code{interval = "confidence"} a matrix of one row. \code{modes} gives a data frame
with each peak's \code{place}, its \code{mass} and its \code{probability} of being real.
}
\examples{
set.seed(1)
w <- c(rep(0, 400), rnorm(100, 4)) + rnorm(500)
fit <- deconv_mle(w, error_normal(sd = 1), spike = 0)
mean(fit)
std(fit, interval = "confidence")
spike(fit, interval = "confidence")
modes(fit)
}
