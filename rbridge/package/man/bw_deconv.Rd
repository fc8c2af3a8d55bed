\name{bw_deconv}
\alias{bw_deconv}
\alias{bw_selector}
\alias{bw_at}
\title{Bandwidths}
\description{
\code{bw_deconv} chooses the bandwidth of \code{\link{deconv_kde}}, \code{bw_selector} sets a
selector's options, and \code{bw_at} gives the bandwidth that a fit uses at any points.
}
\usage{
bw_deconv(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
          weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL)

bw_selector(name, ...)

bw_at(object, x)
}
\arguments{
  \item{endog, error, formula, data, weights, subset, na.action, na.rm}{As for \code{\link{deconv_kde}}.}
  \item{bw}{A selector, or one of the names below. The default is \code{"pi"}.}
  \item{name}{One of the classes below.}
  \item{...}{The options of \code{deconv_kde}, or of the selector's class, by name.}
  \item{object}{A fit.}
  \item{x}{Points.}
}
\details{
\tabular{lll}{
  \strong{Names} \tab \strong{Class} \tab \strong{Main options} \cr
  pi \tab PlugIn \tab stages \cr
  cv \tab CrossValidation \tab minimum \cr
  normal_reference \tab NormalReference \tab \cr
  bootstrap \tab Bootstrap \tab \cr
  gsimex \tab GlobalSIMEX \tab reps \cr
  ebbsd, ebbsd1, ebbsi, ebbsi1 \tab EBBS \tab integral, diagonals, grid, safeguard \cr
  ipid, ipid1, ipii, ipii1 \tab IPI \tab integral, diagonals, grid, safeguard \cr
  lsimex \tab LocalSIMEX \tab reps, grid, safeguard \cr
  adaptive \tab Adaptive \tab
}
The first five choose one bandwidth. The others are local.
}
\value{
\code{bw_deconv} gives a number; for a local selector, the bandwidths at the points in its
attribute \code{"x"}. Either can be passed on as \code{bw}.
}
\examples{
set.seed(1)
w <- rgamma(300, shape = 4) + rnorm(300, sd = 0.5)
error <- error_normal(sd = 0.5)
bw_deconv(w, error, "cv")

fit <- deconv_kde(w, error, bw = bw_selector("EBBS", integral = TRUE, grid = 40))
bw_at(fit, c(2, 4, 8))
}
