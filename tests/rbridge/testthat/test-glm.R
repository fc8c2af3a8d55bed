set.seed(3)
true <- rgamma(1500, 4) / 2
people <- data.frame(group = sample(c("a", "b", "c"), 1500, TRUE), time = runif(1500, 1, 2),
                     first = rnorm(1500, true, 0.8), second = rnorm(1500, true, 0.8), x = true)
people$ill <- factor(rbinom(1500, 1, plogis(true - 2)), labels = c("no", "yes"))
people$count <- rpois(1500, people$time * sqrt(true))
people$group[5] <- NA

test_that("with no error, deconv_glm is glm", {
  formula <- count ~ poly(x, 2) * group + offset(log(time))
  fit <- deconv_glm(formula, people, list(x = error_normal(sd = 0)), poisson)
  usual <- glm(formula, poisson, people[-5, ], epsilon = 1e-12)
  expect_equal(coef(fit), coef(usual), tolerance = 1e-6)
  new <- data.frame(x = 1:2, group = c("c", "b"), time = 3)
  expect_equal(predict(fit, new, "response"), predict(usual, new, "response"), tolerance = 1e-6)
  expect_equal(fitted(fit)[-5], unname(fitted(usual)), tolerance = 1e-6)
  expect_equal(predict(fit)[-5], unname(predict(usual)), tolerance = 1e-6)
  expect_equal(logLik(fit), logLik(usual), tolerance = 1e-5)
  expect_equal(predict(fit, new, se.fit = TRUE)$se.fit, predict(usual, new, se.fit = TRUE)$se.fit,
               tolerance = 0.2)
})

test_that("replicates and validated rows correct an odds ratio", {
  people$known <- replace(people$x, -(1:400), NA)
  replicated <- list(level = error_replicates(c("first", "second")))
  fits <- list(
    deconv_glm(ill ~ level + group, people, replicated, binomial, weights = time),
    deconv_glm(ill ~ first, people, list(first = error_validation("known")), "binomial")
  )
  for (fit in fits) {
    limits <- confint(fit, 2)
    expect_true(coef(fit, naive = TRUE)[2] < limits[1] && limits[1] < 1 && 1 < limits[2])
    expect_equal(diff(limits[1, ])[[1]], 2 * qnorm(0.975) * sqrt(vcov(fit)[2, 2]))
    expect_equal(coef(summary(fit))[, "Estimate"], coef(fit))
    expect_output(print(summary(fit)), "ill = yes.*Naive")
    expect_output(print(fit), "corrected")
  }
  path <- tempfile()
  deconv_save(fit, path)
  expect_equal(coef(deconv_load(path)), coef(fit))
  expect_identical(predict(deconv_load(path), people[1:2, ]), predict(fit, people[1:2, ]))
})

test_that("a log is taken of the true value, though readings are negative", {
  fit <- deconv_glm(count ~ log(first), people, list(first = error_normal(sd = 0.8)), poisson,
                    exposure = "time", clusters = rep(1:100, 15))
  expect_equal(coef(fit)[[2]], 0.5, tolerance = 0.2)
})

test_that("a GLM's augmented columns add up to its response", {
  table <- generics::augment(deconv_glm(y ~ w + s, d, list(w = normal)))
  expect_equal(table$.fitted + table$.resid, d$y)
})

test_that("a GLM has plots and Pearson residuals, and takes limits and unobserved values", {
  line <- deconv_glm(y ~ w + s, d, list(w = normal))
  expect_equal(sd(residuals(line, "pearson")), 1, tolerance = 0.05)
  expect_length(drawn({ plot(line); plot(line, add = TRUE) })$C_polygon, 2)
  expect_length(ggplot2::ggplot_build(ggplot2::autoplot(line, "residuals"))$data[[1]]$y, 150)
  d$lod <- 6
  limited <- function(...) {
    coef(deconv_glm(y ~ w + s, transform(d, w = pmax(w, 6)), list(w = normal), ...))
  }
  expect_identical(limited(censored = list(w = list(lod, NA))), limited(censored = c(6, NA)))
  expect_false(identical(limited(censored = c(8, NA)), limited()))
  unseen <- transform(d, s = replace(s, 1:9, Inf))
  expect_identical(nobs(deconv_glm(y ~ w + k, unseen, list(w = error_normal(sd = s)))), 150)
})

test_that("deconv_glm names what is wrong", {
  normal <- list(first = error_normal(sd = 0.8))
  expect_error(deconv_glm(ill ~ first, people, normal$first), "must name each")
  expect_error(deconv_glm(ill ~ first, people, subject = "group"), "error_replicates")
  expect_error(deconv_glm(ill ~ second, people, normal), "not a covariate")
  expect_error(deconv_glm(ill ~ first + time + I(2 * time), people, normal), "collinear with time")
  expect_error(deconv_glm(time > 1.5 ~ first + time, people, normal, binomial), "separation")
  expect_error(deconv_glm(ill ~ first + group, people, normal, na.rm = FALSE), "missing values")
})

test_that("a GLM takes detection limits and infinite sds, and has residuals and plots", {
  set.seed(2)
  x <- rnorm(1500)
  low <- data.frame(y = rnorm(1500, x, 0.5), w = pmax(rnorm(1500, x, 0.5), -0.5), s = c(0.5, 0.5, Inf))
  error <- list(w = error_normal(sd = "s"))
  fit <- deconv_glm(y ~ w, low, error, censored = c(-0.5, NA))
  expect_equal(coef(fit)[["w"]], 1, tolerance = 0.1)
  expect_equal(coef(deconv_glm(y ~ w, low, error, censored = list(w = c(-0.5, NA)))), coef(fit))
  expect_equal(sd(residuals(fit, "pearson")), 1, tolerance = 0.1)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(fit)
  expect_lt(graphics::par("usr")[1], -0.5)
  plot(fit, "residuals")
  expect_lt(graphics::par("usr")[3], -2)
})

test_that("sigma is the scatter about the true line", {
  people$y <- rnorm(1500, 2 * true, 1)
  fit <- deconv_glm(y ~ first, people, list(first = error_normal(sd = 0.8)), endog_sd = 0.6)
  limits <- sigma(fit, interval = "confidence", level = 0.999)
  expect_equal(limits[[1, "fit"]], sigma(fit))
  expect_true(limits[[1, "lwr"]] < 0.8 && 0.8 < limits[[1, "upr"]])
  expect_equal(summary(fit)$statistics[["sigma"]], sigma(fit))
  exact <- list(x = error_normal(sd = 0))
  expect_equal(sigma(deconv_glm(y ~ x, people, exact)), sigma(lm(y ~ x, people)), tolerance = 1e-6)
  expect_error(sigma(deconv_glm(ill ~ x, people, exact, binomial)), "no single residual sd")
})
