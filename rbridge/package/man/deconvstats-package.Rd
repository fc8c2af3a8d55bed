\name{deconvstats-package}
\alias{deconvstats-package}
\alias{deconvstats}
\docType{package}
\title{Statistics for Data Measured with Error}
\description{
Estimates the density (\code{\link{deconv_kde}}, \code{\link{deconv_mle}}), the distribution
function (\code{\link{deconv_cdf}}) or a regression curve (\code{\link{deconv_reg}}) of X, from
observations W = X + U with an error U (\code{\link{error_normal}}).
}
\section{Python}{
The Python package of the same name does the computing, and starts at the first call.
\command{python -m rbridge --install} installs this package and records which Python to use.
The environment variable \env{RETICULATE_PYTHON}, or an earlier call of
\code{reticulate::use_python()}, overrides the record.
}
\section{Conditions}{
Errors have the class \code{deconv_error}, and one that names their kind, such as
\code{deconv_value_error}, \code{deconv_type_error} or \code{deconv_setup_error}. Warnings have
the class \code{deconv_warning}, and one such as \code{deconv_convergence_warning}. An error in a
function of yours is signalled unchanged. Its warnings are muffled, because it is probed far
beyond the data.
}
\section{Random numbers}{
Whatever simulates follows \code{\link{set.seed}}; other calls leave R's stream where it was.
With \code{rng = 1}, the result is the one that Python gives for the same seed.
}
