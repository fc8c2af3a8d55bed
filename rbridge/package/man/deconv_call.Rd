\name{deconv_call}
\alias{deconv_call}
\title{Reach the Python Results}
\description{
Reads any attribute, or calls any method, of the Python object behind a fit or an error model.
}
\usage{
deconv_call(..., object, name)
}
\arguments{
  \item{object}{A fit or an error model. It need not be named.}
  \item{name}{The attribute or method, which need not be named. Several are followed in turn.}
  \item{...}{Other unnamed arguments go to the first method, and named ones to any that takes them.}
}
\value{Numbers, text, lists and data frames.}
\examples{
set.seed(1)
fit <- deconv_kde(rnorm(200) + rnorm(200, sd = 0.5), error_normal(sd = 0.5))
str(deconv_call(fit, "selection"))
cat(deconv_call(fit, c("summary", "as_latex")))
deconv_call(error_laplace(sd = 1), "cf", 0:2)
}
