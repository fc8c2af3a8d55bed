\name{error_normal}
\alias{error_normal}
\alias{error_laplace}
\alias{error_custom}
\alias{error_empirical}
\alias{print.deconv_object}
\title{Error Models}
\description{The distribution of the measurement error U in W = X + U.}
\usage{
error_normal(..., sd = NULL)

error_laplace(..., sd = NULL, scale = NULL)

error_custom(cf, ..., sd = NULL, rvs = NULL)

error_empirical(sample, ...)
}
\arguments{
  \item{sd}{The standard deviation, which must be named. For normal and Laplace errors it may be
    zero, one value per observation, or the name of a column of the fit's \code{data}.}
  \item{scale}{In place of \code{sd}, where \code{sd = scale * sqrt(2)}.}
  \item{cf}{The characteristic function: a vectorised function of \code{t}, which may be complex.}
  \item{rvs}{A function of \code{n} that draws \code{n} errors. By default they are drawn from
    the numerical inverse of \code{cf}.}
  \item{sample}{At least 10 pure errors, from measuring known values.}
  \item{...}{Any other option of the Python class, by name.}
}
\value{An error model. Its arguments are checked when it is used or printed.}
\examples{
error_laplace(scale = 1)

set.seed(1)
w <- rnorm(300) + rgamma(300, shape = 4, scale = 0.2)
skewed <- error_custom(function(t) (1 - 0.2i * t)^-4, sd = 0.4)
deconv_kde(w, skewed)
deconv_kde(w, error_empirical(rgamma(200, shape = 4, scale = 0.2)))
}
