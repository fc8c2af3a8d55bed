test_that("a density looks like stats::density's", {
  expect_s3_class(fit, c("deconv_kde", "deconv"), exact = TRUE)
  expect_equal(sum(fit$y) * diff(fit$x[1:2]), 1, tolerance = 1e-3)
  expect_identical(as.data.frame(fit), data.frame(x = fit$x, density = fit$y, bw = fit$bw))
  expect_output(print(fit), "Data: w \\(150 obs.\\)")
  expect_output(print(summary(fit)), "Error model: +Normal\\(sd=0.8\\)")
  expect_output(print(error_laplace(scale = 1)), "Laplace\\(sd=1.414\\)")
  expect_identical(update(fit, bw = 2)$bw, 2)
})

test_that("a local bandwidth comes with its points", {
  local <- deconv_kde(w, normal, "ebbsd1")
  h <- bw_deconv(w, normal, "ebbsd1")
  expect_identical(h, structure(local$bw, x = local$x))
  expect_equal(predict(deconv_kde(w, normal, h), local$x), local$y, tolerance = 1e-3)
  expect_error(deconv_kde(w, normal, h, transform = "log"), "pass the selector itself")
  record <- deconv_call(local, "selection")
  expect_identical(dim(record$variance), lengths(record[c("candidates", "grid")], FALSE))
})

test_that("predict finds its points in a data frame", {
  logged <- deconv_kde(~ log(w), error_normal(sd = 0.1), data = d)
  expect_identical(predict(logged, d[1:2, ]), predict(logged, log(w[1:2])))
  expect_identical(predict(fit, d[1:2, ]), predict(fit, x = w[1:2]))
  expect_identical(predict(fit), fit$y)
  expect_error(predict(fit, d[c("s", "k")]), "no column \"w\"")
})

test_that("intervals and quantiles are labelled as in stats", {
  expect_identical(colnames(confint(fit, 9, level = 0.9)), c("5 %", "95 %"))
  expect_identical(confint(fit, 9, alpha = 0.1), confint(fit, 9, level = 0.9))
  expect_named(quantile(fit), c("25%", "50%", "75%"))
  expect_identical(c(median(fit), nobs(fit)), c(quantile(fit)[[2]], 150))
  expect_identical(dimnames(quantile(fit, 0.975, interval = "conf")),
                   list("97.5%", c("fit", "lwr", "upr")))
  expect_named(predict(fit, 9, se.fit = TRUE), c("fit", "se.fit"))
})

has_curve <- function(calls, y) {
  any(vapply(calls$C_plotXY, function(call) identical(call[[1]]$y, y), NA))
}

test_that("plots draw the estimate and its band", {
  calls <- drawn(plot(fit, band = "simultaneous", level = 0.8, main = quote(alpha), lty = 3,
                      col = 2))
  limits <- confint(fit, level = 0.8, simultaneous = TRUE)
  expect_true(has_curve(calls, fit$y))
  expect_identical(calls$C_polygon[[1]][[2]], c(limits[, 1], rev(limits[, 2])))
  expect_identical(calls$C_title[[1]][c(1, 3, 4)], list(quote(alpha), "w", "Density"))
  expect_null(drawn(plot(fit, band = "none", legend = FALSE))$C_polygon)
  expect_true(has_curve(drawn({ plot(density(w)); lines(fit) }), fit$y))
})

test_that("diagnostic plots are drawn, or refused with the choices", {
  local <- deconv_kde(d[1:2], bw = "ipid1", family = "normal")
  expect_true(has_curve(drawn(plot(local, "bandwidth")), local$bw))
  expect_true(has_curve(drawn(plot(fit, "criterion")), deconv_call(fit, "selection")$criterion))
  expect_gt(length(drawn(plot(local, "error"))$C_plotXY), 2)
  expect_error(drawn(plot(fit, "other")), "must be one of 'estimate'")
})

test_that("the other models print, summarise and plot", {
  for (other in list(deconv_cdf(w, normal), deconv_mle(w, normal), deconv_reg(d$y, w, normal, 1))) {
    expect_output(print(other), other$title)
    expect_identical(summary(other)$rows[["No. observations"]], "150")
    expect_true(has_curve(drawn(plot(other)), other$y))
  }
})

test_that("plots honour log, type and add", {
  expect_no_warning(calls <- drawn(plot(fit, log = "xy", type = "p")))
  expect_identical(calls$C_plot_window[[1]][[3]], "xy")
  expect_true(all(unlist(calls$C_polygon[[1]][1:2]) > 0))
  expect_true("p" %in% vapply(calls$C_plotXY[-1], `[[`, "", 2))
  expect_null(drawn(plot(fit, type = "n"))$C_polygon)
  units <- get_posterior(fit, 7:9)
  calls <- drawn({ hist(w, freq = FALSE); plot(fit, add = TRUE); plot(units, add = TRUE) })
  expect_length(calls$C_plot_new, 1)
  expect_true(has_curve(calls, fit$y))
})

test_that("skewed amounts get a log axis, which what is added follows", {
  amounts <- qlnorm(ppoints(300), 8, 1.6)
  skewed <- deconv_mle(amounts, error_normal(sd = 0.3), transform = "log")
  curves <- function(calls) Filter(function(xy) length(xy$x) > 99, lapply(calls$C_plotXY, `[[`, 1))
  calls <- drawn({ plot(skewed); lines(skewed); plot(skewed, add = TRUE) })
  expect_identical(calls$C_plot_window[[1]][[3]], "x")
  expect_identical(calls$C_title[[1]][[4]], "Density per unit of log10(amounts)")
  expect_true("100,000" %in% unlist(lapply(calls$C_axis, `[[`, 3)))
  expect_length(curves(calls), 4)
  for (xy in curves(calls)[-2]) expect_equal(xy$y, predict(skewed, xy$x) * xy$x * log(10))
  expect_error(drawn({ plot(skewed); plot(skewed, add = TRUE, log_x = FALSE) }), "same log_x")
  expect_error(drawn({ hist(amounts); plot(skewed, add = TRUE, log_x = TRUE) }), "same log_x")

  expect_true(has_curve(drawn(plot(skewed, log_x = FALSE)), skewed$y))
  expect_true(has_curve(drawn(plot(skewed, xlim = c(0, 1e4))), skewed$y))
  expect_true(has_curve(drawn(plot(skewed, log = "x")), skewed$y))
  expect_true(has_curve(drawn({ hist(amounts); plot(skewed, add = TRUE) }), skewed$y))
  expect_identical(drawn(plot(fit, log_x = TRUE, log = "y"))$C_plot_window[[1]][[3]], "xy")
})

test_that("a log axis states the share of zeros", {
  counts <- c(numeric(100), ceiling(qlnorm(ppoints(300), 4, 1.6)))
  rates <- deconv_mle(counts, error_poisson())
  note <- "Naive: 25.0% at 0 (off axis)"
  expect_true(note %in% unlist(lapply(drawn(plot(rates, log_x = TRUE))$C_text, `[[`, 2)))
  expect_match(ggplot2::autoplot(rates, log_x = TRUE)$labels$caption, note, fixed = TRUE)
})

test_that("autoplot draws the same curve and band", {
  plot <- ggplot2::autoplot(fit, level = 0.8)
  layers <- ggplot2::ggplot_build(plot)$data
  expect_true(any(vapply(layers, function(layer) identical(layer$y, fit$y), NA)))
  expect_identical(Find(function(layer) !is.null(layer$ymax), layers)$ymax,
                   confint(fit, level = 0.8)[, 2])
  expect_length(ggplot2::ggplot_build(ggplot2::autoplot(get_posterior(fit, 7:9)))$data[[1]]$xend, 3)
})

test_that("a likelihood fit has logLik, and residuals that are its estimated errors", {
  normal_fit <- deconv_mle(w, normal)
  expect_equal(c(logLik(normal_fit)), c(logLik(lm(w ~ 1))), tolerance = 0.02)
  expect_identical(AIC(normal_fit), generics::glance(normal_fit)$AIC)
  expect_identical(residuals(normal_fit), w - posterior_mean(normal_fit))
  expect_error(logLik(fit), "no likelihood")
})

test_that("errors speak R", {
  curve <- deconv_reg(d$y, w, normal, 1)
  expect_error(prob(curve, 9), "^prob\\(\\) does not apply to this fit")
  expect_error(mean(curve), "^mean\\(\\) does not apply")
  expect_error(coef(fit), "^coef\\(\\) needs a fit with covariates")
  expect_error(deconv_reg(y ~ w, transform(d, y = y / 0), normal),
               "infinite values in y \\(150, the first at position 1\\)")
  expect_error(deconv_kde(~ I(w - 9), d, normal, transform = "log"), "values in I(w - 9)",
               fixed = TRUE)
  expect_error(deconv_kde(round(w), error_poisson()), "Use deconv_mle()", fixed = TRUE)
  expect_error(deconv_kde(w, normal, bounds = 1), "c(lower, upper). Use NA", fixed = TRUE)
  expect_error(deconv_kde(w, normal, bw = 1:2), "not a vector")
  expect_error(deconv_kde(w, error_laplace()), "error_laplace() takes exactly one", fixed = TRUE)
  expect_error(nobs(fit, typo = 1), "Unknown argument 'typo' in nobs()", fixed = TRUE)
})
