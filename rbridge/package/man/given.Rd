\name{given}
\alias{given}
\alias{among}
\alias{by_group}
\alias{difference}
\title{Covariates, Groups and Differences}
\description{
\code{\link{deconv_mle}} takes exact covariates of the distribution of X, in a formula such as
\code{sbp ~ age + sex} or as \code{exog}. The fit itself then describes the whole population.
\code{given} is the distribution at one value of every covariate, and \code{among} that among some
of the rows. \code{by_group} tabulates shares, quantiles or means. \code{difference} subtracts two
estimates of any fits.
}
\usage{
given(...)

among(...)

by_group(object, by, lower = NULL, upper = NULL, probs = q, ..., level = 0.95,
         alpha = alpha_of(level), q = NULL)

difference(a, b, ..., se.fit = FALSE, level = 0.95, alpha = alpha_of(level))
}
\arguments{
  \item{object}{A fit with covariates.}
  \item{...}{For \code{given} and \code{among}, a fit, and then the covariates by name, or one list of them.
    \code{among} also takes several categories, or a range \code{c(lower, upper)} that holds its
    lower end but not its upper. For \code{difference}, \code{simultaneous}.}
  \item{by}{Names of covariates, in quotes or bare, or a formula such as \code{~ sex}. A named list cuts continuous
    ones into bands: \code{list(sex = NULL, age = c(20, 50, 80))}.}
  \item{lower, upper}{The table then holds P(lower < X <= upper).}
  \item{probs, q}{It then holds these quantiles. With neither, it holds means.}
  \item{a, b}{Calls of \code{\link{prob}}, \code{quantile}, \code{median}, \code{predict} or the
    like, written out in place.}
  \item{se.fit}{Whether to give the standard errors too.}
  \item{level, alpha}{The confidence level, or one minus it.}
}
\details{
The coefficients are differences in the mean of X. Where X reaches a bound they are log ratios, or
between two bounds log odds ratios, and the summary says so. Within one fit, its \code{given} and
\code{among} included, a difference allows for the errors that the two sides share. Different fits
are taken as independent.
}
\value{
\code{given} and \code{among} give a fit, \code{by_group} a data frame, and \code{difference} a
matrix with the columns \code{fit}, \code{lwr} and \code{upr}.
}
\examples{
set.seed(1)
d <- data.frame(age = runif(500, 20, 80), sex = sample(c("f", "m"), 500, TRUE))
d$sbp <- 80 + d$age / 2 + 5 * (d$sex == "m") + rgamma(500, 3, scale = 7) + rnorm(500, sd = 6)
fit <- deconv_mle(sbp ~ age + sex, d, error_normal(sd = 6))
summary(fit)
quantile(given(fit, age = 50, sex = "f"), interval = "confidence")
by_group(fit, "sex", lower = 140)
difference(prob(among(fit, sex = "m"), 140), prob(among(fit, sex = "f"), 140))
}
