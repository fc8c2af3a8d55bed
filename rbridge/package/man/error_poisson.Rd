\name{error_poisson}
\alias{error_poisson}
\alias{error_binomial}
\title{Counts}
\description{For \code{\link{deconv_mle}} on counts. X is then each unit's rate, or its probability
  of success. The likelihood is the exact one, for counts of any size.}
\usage{
error_poisson(exposure = 1, ...)

error_binomial(trials, ...)
}
\arguments{
  \item{exposure}{The time, population or expected count. A count has mean \code{exposure * X}.}
  \item{trials}{The whole number of trials.}
  \item{...}{Any other option of the Python class, by name.}
}
\details{Each is a number, one value per observation, or an expression in the fit's
  \code{data}. A row with no exposure or no trials says nothing, and its posterior is the
  population's. The posteriors of new counts take their \code{exposure} or \code{trials}.}
\value{An error model. Its arguments are checked when it is used or printed.}
\examples{
set.seed(1)
years <- runif(500, 1, 5)
claims <- rpois(500, years * rgamma(500, shape = 4, rate = 2))
fit <- deconv_mle(claims, error_poisson(exposure = years))
quantile(fit, c(0.1, 0.9))
posterior_mean(fit, c(0, 30), exposure = c(1, 5))
}
