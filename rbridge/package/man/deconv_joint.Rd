\name{deconv_joint}
\alias{deconv_joint}
\alias{error_mvnormal}
\alias{correlation}
\alias{covariance}
\alias{marginal}
\alias{mean.deconv_joint}
\alias{plot.deconv_joint}
\alias{predict.deconv_joint}
\alias{simulate.deconv_joint}
\title{Joint Distributions of Variables Measured with Error}
\description{
Estimates the joint distribution of 2 to 10 variables, by averaging normal mixtures. There is
nothing to tune.
}
\usage{
deconv_joint(endog, error = NULL, ..., formula = NULL, data = NULL,
             weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)

error_mvnormal(..., cov = NULL)

correlation(object, a = NULL, b = NULL, ...)

covariance(object, a = NULL, b = NULL, ...)

marginal(object, name)

\method{mean}{deconv_joint}(x, ...)

\method{plot}{deconv_joint}(x, pair = NULL, ..., legend = TRUE, add = FALSE)

\method{predict}{deconv_joint}(object, newdata, ...)

\method{simulate}{deconv_joint}(object, nsim = 1, seed = NULL, ...)
}
\arguments{
  \item{endog}{A matrix or data frame of rows by variables, or a formula such as \code{~ a + b}.
    Rows may lack some values. For repeated readings, a named list with a matrix of subjects by
    occasions for each variable.}
  \item{error}{\code{error_mvnormal}, or \code{\link{error_normal}} with one sd, one for each
    variable, a matrix of them, or the names of columns of \code{data}. Leave it out for repeated
    readings.}
  \item{formula, data, weights, subset, na.action, na.rm}{As for \code{\link{deconv_kde}}. A row is
    missing if it lacks its weight, its error or all its values.}
  \item{cov}{The errors' covariance matrix. For one per row, a list of matrices, or an array of
    rows by variables by variables.}
  \item{object, x}{A fit of \code{deconv_joint}.}
  \item{a, b, name}{Variables, by name or by number.}
  \item{pair}{Two variables to plot. The default is every pair.}
  \item{legend, add}{As for \code{\link{plot.deconv}}.}
  \item{newdata}{Points at which to evaluate the density, one per row.}
  \item{nsim}{The number of draws.}
  \item{seed}{A seed, in place of \code{set.seed}.}
  \item{...}{For \code{deconv_joint}, a long table's \code{subject} and \code{occasion}, and a
    survey's \code{strata}, \code{clusters} or \code{replicate_weights}, as in
    \code{\link{deconv_mle}}. Also \code{bounds} and \code{censored}, each a list of pairs of limits
    named by variable. For estimates, \code{interval}, \code{level} and \code{se.fit}, as in
    \code{\link{prob}}. For plots, graphical parameters.}
}
\details{
\code{prob(fit, lower, upper)} is the probability of a box, whose corners may name only some of the
variables. With \code{outside = TRUE} it is that of being past at least one limit.
\code{get_posterior(fit)} gives a list of each row's corrected \code{mean}, \code{sd} and \code{cov}.
For new rows, pass them as \code{w}, with their \code{error}.
}
\value{
\code{correlation} and \code{covariance} give a matrix, or for two variables one estimate.
\code{marginal} gives a fit like that of \code{\link{deconv_mle}}.
}
\examples{
set.seed(1)
a <- rnorm(300)
b <- 0.8 * a + rnorm(300, sd = 0.6)
fit <- deconv_joint(cbind(a, b) + rnorm(600, sd = 0.5), error_normal(sd = 0.5))
correlation(fit, "a", "b", interval = "confidence")
prob(fit, upper = c(a = 1, b = 1), outside = TRUE)
plot(fit)
}
