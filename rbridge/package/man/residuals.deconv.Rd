\name{residuals.deconv}
\alias{fitted.deconv}
\alias{residuals.deconv}
\alias{coef.deconv}
\alias{vcov.deconv}
\alias{logLik.deconv}
\alias{formula.deconv}
\alias{terms.deconv}
\alias{model.frame.deconv}
\alias{weights.deconv}
\title{The Usual Methods of a Model}
\description{These serve every fit for which they make sense, as do \code{update} and \code{na.action}.}
\usage{
\method{fitted}{deconv}(object, ...)

\method{residuals}{deconv}(object, type = "response", ...)

\method{coef}{deconv}(object, complete = TRUE, ...)

\method{vcov}{deconv}(object, complete = TRUE, ...)

\method{logLik}{deconv}(object, ...)

\method{formula}{deconv}(x, ...)

\method{model.frame}{deconv}(formula, ...)

\method{weights}{deconv}(object, ...)
}
\arguments{
  \item{object, x, formula}{A fit.}
  \item{type}{For a regression, \code{"pearson"} gives the response less its mean given the
    readings, in sds. Those should show no trend.}
  \item{complete, ...}{Not used.}
}
\value{
For a regression, \code{fitted} is each row's fitted response. For a distribution it is each row's
corrected value, so the \code{residuals} estimate the measurement errors; counts are taken as rates.
Both have the rows' names, and \code{NA} in rows left out unless \code{na.action} was \code{na.omit}.
A long table has one for each subject.

\code{logLik} is for fits by likelihood. Where models are averaged, its \code{df} is the weighted mean
of their numbers of parameters, so \code{AIC} is only a guide. \code{model.frame} has the rows that were
used, with columns such as \code{(weights)} and \code{(sd)}.
}
\examples{
set.seed(1)
d <- data.frame(age = runif(200, 20, 80), s = runif(200, 4, 8))
d$sbp <- 100 + d$age / 2 + rnorm(200, sd = 12) + rnorm(200, sd = d$s)
fit <- deconv_mle(sbp ~ age, d, error_normal(sd = s), subset = age > 30)
coef(fit)
logLik(fit)
head(cbind(model.frame(fit), corrected = fitted(fit)))
}
