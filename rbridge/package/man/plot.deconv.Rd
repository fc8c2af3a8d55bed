\name{plot.deconv}
\alias{plot.deconv}
\alias{lines.deconv}
\title{Plot a Fit}
\description{\code{plot} draws a fit or a diagnostic. \code{lines} adds the curve to a plot.}
\usage{
\method{plot}{deconv}(x, kind = "estimate", ..., band = "pointwise", level = 0.95,
     alpha = alpha_of(level), legend = TRUE, label = NULL, add = FALSE, log_x = NULL)

\method{lines}{deconv}(x, ...)
}
\arguments{
  \item{x}{A fit.}
  \item{kind}{\code{"estimate"} shows the estimate over the naive one, \code{"criterion"} the
    selector's criterion, \code{"bandwidth"} h(x), and \code{"error"} the spread of replicates
    against their level. A GLM has \code{"residuals"}, and takes the \code{variable} to plot against.}
  \item{...}{Graphical parameters. \code{col}, \code{lty}, \code{lwd}, \code{type}, \code{pch} and
    \code{cex} apply to the main curve, and others such as \code{log} to the frame.}
  \item{band}{\code{"pointwise"}, \code{"simultaneous"} or \code{"none"}.}
  \item{level, alpha}{The band's confidence level, or one minus it.}
  \item{legend}{\code{TRUE} for the emptiest corner, a place such as \code{"top"}, or
    \code{FALSE}.}
  \item{label}{A name for the legend. With one, only the estimate and its band are drawn.}
  \item{add}{Whether to draw on the last plot, by default in the next free colour.}
  \item{log_x}{\code{TRUE} or \code{FALSE} forces a log or a linear x axis. By default a positive
    distribution that spans orders of magnitude gets a log axis, unless \code{log} is given or
    \code{xlim} reaches zero.}
}
\details{
With \code{log_x}, a density is drawn per unit of log10 x, so that areas are shares, and the legend
states the share at zero. \code{log = "x"} only changes the frame, and leaves a density per unit
of x. \code{add = TRUE} and \code{lines} use the unit of the plot that they draw on.
}
\value{\code{plot} returns the fit, invisibly.}
\examples{
set.seed(1)
w <- c(rnorm(200, -2), rnorm(200, 2)) + rnorm(400, sd = 0.8)
fit <- deconv_kde(w, error_normal(sd = 0.8))
plot(fit, band = "simultaneous", main = "Two groups")
lines(update(fit, bw = "ipid1"), col = "red")
plot(fit, "criterion")
}
