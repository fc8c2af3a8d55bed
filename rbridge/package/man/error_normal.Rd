\name{error_normal}
\alias{error_normal}
\alias{error_laplace}
\alias{error_uniform}
\alias{error_student}
\alias{error_custom}
\alias{error_empirical}
\alias{print.deconv_object}
\title{Error Models}
\description{The distribution of the measurement error U in W = X + U.}
\usage{
error_normal(..., sd = NULL, var = NULL)

error_laplace(..., sd = NULL, var = NULL, scale = NULL)

error_uniform(..., half_width = NULL, sd = NULL, var = NULL)

error_student(..., scale = NULL, df = NULL)

error_custom(cf, ..., sd = NULL, rvs = NULL)

error_empirical(sample, ...)
}
\arguments{
  \item{sd, var}{The standard deviation or the variance, which must be named. In the four named
    families, each parameter may be one value per observation, or an expression in the columns
    of the fit's \code{data}, such as \code{sqrt(vi)}, or a column's name. A spread of zero means no error. The spread of a normal, Laplace or uniform
    error may also be a vectorised function of the true level.}
  \item{scale}{For a Laplace error, \code{sd / sqrt(2)}. For Student's t, the factor that
    multiplies it.}
  \item{half_width}{The largest size of a uniform error.}
  \item{df}{The degrees of freedom, which are positive. The variance need not be finite.}
  \item{cf}{The characteristic function: a vectorised function of \code{t}, which may be complex.}
  \item{rvs}{A function of \code{n} that draws \code{n} errors. By default they are drawn from
    the numerical inverse of \code{cf}.}
  \item{sample}{At least 10 pure errors, from measuring known values.}
  \item{...}{Any other option of the Python class, by name.}
}
\value{An error model. Its arguments are checked when it is used or printed.}
\examples{
error_laplace(scale = 1)
error_student(scale = 1, df = 3)
error_normal(sd = function(x) 0.1 * x)

set.seed(1)
w <- rnorm(300) + rgamma(300, shape = 4, scale = 0.2)
skewed <- error_custom(function(t) (1 - 0.2i * t)^-4, sd = 0.4)
deconv_kde(w, skewed)
deconv_kde(w, error_empirical(rgamma(200, shape = 4, scale = 0.2)))
}
