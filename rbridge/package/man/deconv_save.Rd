\name{deconv_save}
\alias{deconv_save}
\alias{deconv_load}
\alias{without_data}
\title{Keep or Share a Fit}
\description{
\code{deconv_save} and \code{deconv_load} write and read the file that Python's \code{save} and
\code{load} use. \code{without_data} gives the same fit with nobody's rows in it.
}
\usage{
deconv_save(object, path)

deconv_load(path)

without_data(object)
}
\arguments{
  \item{object}{A fit.}
  \item{path}{A file name.}
}
\details{
\code{\link{saveRDS}} keeps a whole fit. What had not been computed when it was made, such as a
kernel fit's intervals, is computed by the release that reads it. The file of \code{deconv_save}
holds those answers too, with the formula, the units, and the rows that were left out. It has no
call and no model frame.

That file is safe to open, because its formula is evaluated where only plain functions exist:
arithmetic, \code{log}, \code{factor}, \code{cut}, \code{scale}, \code{poly}, \code{ns}, \code{bs} and
the like. \code{deconv_save} warns of any other.

\code{without_data} drops the observations, their names, the call, the model frame and the formula's
environment. Estimates, intervals, the summary and answers for new data stay. It is no formal
guarantee of privacy: a factor's levels and a spline's knots remain, and an estimate shows where an
outlier lies.
}
\value{\code{deconv_load} and \code{without_data} give a fit.}
\examples{
set.seed(1)
d <- data.frame(age = runif(200, 20, 80), s = runif(200, 4, 8))
d$sbp <- 100 + d$age / 2 + rnorm(200, sd = 12) + rnorm(200, sd = d$s)
fit <- deconv_kde(~ I(sbp - 100), d, error_normal(sd = s))
path <- tempfile()
deconv_save(without_data(fit), path)
predict(deconv_load(path), data.frame(sbp = 130))
}
