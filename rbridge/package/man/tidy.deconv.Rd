\name{tidy.deconv}
\alias{tidy.deconv}
\alias{glance.deconv}
\alias{augment.deconv}
\alias{autoplot.deconv}
\alias{autoplot.deconv_joint}
\alias{autoplot.deconv_posterior}
\title{Methods for broom and ggplot2}
\description{They are registered when \pkg{broom} or \pkg{ggplot2} is loaded. Neither is required.}
\usage{
\method{tidy}{deconv}(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...)

\method{glance}{deconv}(x, ...)

\method{augment}{deconv}(x, data = stats::model.frame(x), newdata = NULL,
        conf.level = 0.95, ...)

\method{autoplot}{deconv}(object, kind = "estimate", ..., band = "pointwise", level = 0.95,
         alpha = alpha_of(level), log_x = NULL)
}
\arguments{
  \item{x, object}{A fit. \code{autoplot} also takes the result of \code{\link{get_posterior}}.}
  \item{conf.int, conf.level}{Whether to give intervals, and their level.}
  \item{exponentiate}{Whether to exponentiate the estimates and their limits, as for odds ratios.}
  \item{data}{The data that the fit was given, or the rows of it that were used.}
  \item{newdata}{Other rows: true values for a regression, and readings for a distribution. Each
    reading is corrected at its own covariates, if it has them.}
  \item{kind, band, level, alpha, log_x}{As for \code{\link{plot.deconv}}.}
  \item{...}{For \code{augment} of a regression, \code{type.predict}, and with \code{newdata} also
    \code{se_fit} and \code{interval}. For new readings, their \code{sd}. For \code{autoplot}, a joint
    fit's \code{pair}, or the units' \code{labels}.}
}
\value{
The tables are tibbles, with any row names in the column \code{.rownames}.

\code{tidy} gives the coefficients, if there are any. Otherwise it gives a distribution's mean, sd,
quartiles and any spike, a joint fit's means and correlations, or a curve at a few round values.

\code{glance} gives \code{nobs} and, where they apply, \code{bw}, \code{logLik}, \code{df}, \code{AIC},
\code{BIC}, \code{converged} and \code{dispersion}.

\code{augment} adds \code{.fitted} and \code{.resid}, as in \code{\link{residuals.deconv}}. For a
distribution it also adds each corrected value's \code{.sd}, \code{.lower} and \code{.upper}. A long
table gives one row per subject, with the subjects' column to join by.
}
\examples{
set.seed(1)
d <- data.frame(age = runif(200, 20, 80), s = runif(200, 4, 8))
d$sbp <- 100 + d$age / 2 + rnorm(200, sd = 12) + rnorm(200, sd = d$s)
fit <- deconv_mle(~ sbp, d, error_normal(sd = s))
if (requireNamespace("generics")) {
  print(generics::tidy(fit, conf.int = TRUE))
  head(generics::augment(fit, d))
}
}
