# Writes this release's fits, which every later release must open. Run it here, once per release,
# with the version as its argument. Each fit is kept as saveRDS() and as deconv_save() keep it, with
# questions and the answers that it gave.
library(deconvstats)
set.seed(1)
x <- rgamma(40, 9)
d <- data.frame(w = x + rnorm(40, sd = 0.8), w2 = x + rnorm(40, sd = 0.8), s = runif(40, 0.6, 1),
                y = sin(x / 2) + rnorm(40, sd = 0.2), g = c("a", "b"), id = 1:40)
gap <- rbind(NA, d)
long <- data.frame(id = paste0("p", d$id), w = c(d$w, d$w2))
normal <- error_normal(sd = 0.8)

any_fit <- expression(nobs(fit), summary(fit)$rows[["No. observations"]])
curve <- c(any_fit, expression(predict(fit, 7:10), predict(fit, 7:10, interval = "confidence")))
distribution <- c(curve, expression(
  prob(fit, 9, interval = "confidence"), quantile(fit), posterior_mean(fit)
))
kernel <- c(distribution, expression(predict(fit, 7:10, raw = TRUE), fit$bw))
coefficients <- expression(coef(fit), vcov(fit), confint(fit))
new <- quote(data.frame(w = 8:9, g = c("a", "b"), s = 1))

cases <- list(
  kde = list(deconv_kde(~w, gap, error_laplace(sd = "s")), kernel),
  local = list(deconv_kde(~ I(w - 1), d, normal, bw_selector("EBBS", grid = 8)),
               c(curve, bquote(predict(fit, .(new))))),
  cdf = list(deconv_cdf(~ cbind(w, w2), d, transform = "log", family = "normal"), kernel),
  long = list(deconv_kde(~w, data = long, subject = "id"), kernel),
  mle = list(deconv_mle(~w, gap, error_normal(sd = 2)),
             c(distribution, expression(mean(fit), std(fit), get_posterior(fit)$sd))),
  covariates = list(deconv_mle(w ~ s, d, error_normal(sd = 2)), c(curve, coefficients, expression(
    median(given(fit, s = 0.7)), prob(among(fit, s = c(0.8, 1)), 9)
  ))),
  kernel_curve = list(deconv_reg(y ~ w, gap, normal, 1), c(curve, expression(fitted(fit)))),
  spline = list(deconv_reg(y ~ I(w - 1) + g, gap, normal), c(
    curve, coefficients, expression(fitted(fit), residuals(fit)), bquote(predict(fit, .(new)))
  )),
  glm = list(deconv_glm(y ~ w + g + log(s), gap, list(w = normal)), c(
    any_fit, coefficients, expression(fitted(fit), c(logLik(fit))), bquote(predict(fit, .(new)))
  )),
  joint = list(deconv_joint(~ w + y, error_normal(sd = c(0.8, 0.1)), data = gap, na.rm = TRUE),
               c(any_fit, expression(mean(fit), correlation(fit, 1, 2, interval = "confidence"),
                                     prob(fit, c(w = 9)), get_posterior(fit)$mean)))
)

answers <- function(fit, questions) {
  lapply(questions, function(question) tryCatch(eval(question), error = function(problem) NULL))
}
saved <- Map(function(case, name) {
  kept <- list(fit = case[[1]], questions = case[[2]], answers = answers(case[[1]], case[[2]]))
  # The files of kernel fits are large, and R adds the same to each. Python's tests have them all.
  if (name %in% c("kde", "cdf", "long", "kernel_curve")) return(kept)
  deconv_save(case[[1]], path <- tempfile())
  c(kept, list(file = readBin(path, "raw", file.size(path)),
               loaded = answers(deconv_load(path), case[[2]])))
}, cases, names(cases))
saveRDS(saved, paste0(commandArgs(TRUE), ".rds"), compress = "xz")
