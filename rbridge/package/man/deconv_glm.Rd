\name{deconv_glm}
\alias{deconv_glm}
\alias{error_replicates}
\alias{error_validation}
\alias{as.data.frame.deconv_glm}
\alias{coef.deconv_glm}
\alias{predict.deconv_glm}
\alias{print.deconv_glm}
\title{Regression Coefficients Corrected for Measurement Error}
\description{Fits a generalised linear model on the true values of covariates that are measured with
error. Their distribution is estimated, and not assumed normal.}
\usage{
deconv_glm(formula, data = NULL, error = NULL, family = stats::gaussian, ...,
           weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)

error_replicates(columns)
error_validation(column)

\method{coef}{deconv_glm}(object, naive = FALSE, complete = TRUE, ...)
\method{predict}{deconv_glm}(object, newdata = NULL, type = c("link", "response"),
        se.fit = FALSE, ..., interval = "none", level = 0.95)
}
\arguments{
  \item{formula}{As for \code{\link{glm}}. A mismeasured column's name stands for its true value, in
    every term.}
  \item{data, weights, subset, na.action, na.rm}{As for \code{\link{deconv_kde}}.}
  \item{error}{A named list with an error for each mismeasured column: a model such as
    \code{\link{error_normal}}, or \code{error_replicates}, or \code{error_validation}.}
  \item{family}{\code{gaussian}, \code{binomial}, \code{poisson}, \code{Gamma} or
    \code{inverse.gaussian}, with any of their usual links.}
  \item{...}{For \code{deconv_glm}, any other option of the Python model, as values or the name of
    a column: \code{endog_sd} (the response's own error), \code{offset}, \code{exposure},
    \code{censored} (a pair of limits, or a list of pairs named by variable),
    \code{strata}, \code{clusters} and \code{replicate_weights}. For a long table, \code{subject} and
    \code{occasion}, with \code{error = list(w = error_replicates("w"))} to learn the error.}
  \item{columns}{The names of the columns of repeated readings, or a matrix of them. The covariate
    is their long-run mean, and need not be a column itself.}
  \item{column}{The true values or their column's name, with \code{NA} where they are not known.}
  \item{object}{A fit.}
  \item{naive}{Whether to give the coefficients that ignore the error.}
  \item{complete}{Not used, since aliased coefficients are left out.}
  \item{interval, level}{\code{"confidence"} adds intervals at this level, made on the link's scale.}
  \item{newdata}{True values of the covariates. The default is the readings that were fitted.}
  \item{type, se.fit}{As for \code{\link{predict.glm}}.}
}
\value{
A fit, which also has methods for \code{vcov}, \code{confint}, \code{summary}, \code{logLik},
\code{fitted}, \code{residuals}, \code{plot} and
\code{as.data.frame}. \code{deconv_call(fit, "scale")} is the dispersion: with \code{endog_sd}, the
variance of the intrinsic scatter.
}
\references{
Carroll, R. J., Ruppert, D., Stefanski, L. A. and Crainiceanu, C. M. (2006). Measurement Error in
Nonlinear Models: A Modern Perspective, 2nd edition. Chapman and Hall.
}
\examples{
set.seed(1)
x <- rnorm(1000)
d <- data.frame(first = rnorm(1000, x), second = rnorm(1000, x), ill = rbinom(1000, 1, plogis(x)))
fit <- deconv_glm(ill ~ level, d, list(level = error_replicates(c("first", "second"))), binomial)
summary(fit)
exp(confint(fit, "level"))
}
