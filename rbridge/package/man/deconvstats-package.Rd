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
Python does the computing, from sources that this package carries. At the first fit,
\pkg{reticulate} downloads Python and the libraries that those need into a cache of its own, which
needs the internet once.

A Python that you choose is used instead, and is never changed: one named by the environment
variable \env{RETICULATE_PYTHON} or by \code{reticulate::use_python()}, or a virtual environment that
\pkg{reticulate} finds. If it lacks a library, the error gives the command that installs it.
\code{Sys.setenv(RETICULATE_PYTHON = "managed")} overrides every such choice.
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
