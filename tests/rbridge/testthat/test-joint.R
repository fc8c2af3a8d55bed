set.seed(2)
true_a <- rnorm(200)
truth <- cbind(a = true_a, b = 3 + 0.8 * true_a + rnorm(200, sd = 0.6))
read <- function(sds) truth + rnorm(400) * rep(sds, each = 200)
both <- read(c(0.4, 0.7))
joint <- deconv_joint(both, error_normal(sd = c(b = 0.7, a = 0.4)))

test_that("a joint fit removes the error from the moments", {
  expected <- cov(both) * 199 / 200 - diag(c(0.16, 0.49))
  expect_equal(covariance(joint), expected, tolerance = 0.03)
  expect_equal(mean(joint), colMeans(both), tolerance = 0.01)
  limits <- correlation(joint, "b", 1, interval = "confidence")
  expect_equal(limits[[1, "fit"]], correlation(joint)[1, 2])
  expect_equal(limits[[1, "fit"]], cov2cor(expected)[1, 2], tolerance = 0.02)
  expect_true(limits[, "lwr"] > cor(both)[1, 2] && limits[, "upr"] > limits[, "fit"])
})

test_that("every form of the error gives the same joint fit", {
  errors <- diag(c(0.16, 0.49))
  frame <- data.frame(both, sa = 0.4, sb = 0.7)
  fits <- list(
    deconv_joint(unname(both), error_mvnormal(cov = errors)),
    deconv_joint(frame[1:2], error_mvnormal(cov = rep(list(errors), 200))),
    deconv_joint(~ a + b, error_normal(sd = c("sa", "sb")), data = frame)
  )
  for (each in fits) expect_equal(unname(covariance(each)), unname(covariance(joint)))
  faulty <- replace(rep(list(errors), 200), 8, list(-errors))
  expect_error(deconv_joint(both, error_mvnormal(cov = faulty)), "position 8 is not positive")
})

test_that("boxes, marginals, draws and densities agree", {
  draws <- simulate(joint, 20000, seed = 1)
  either <- prob(joint, upper = c(b = 4, a = 1), outside = TRUE, interval = "confidence")
  expect_equal(either[[1]], mean(draws[, "a"] > 1 | draws[, "b"] > 4), tolerance = 0.05)
  expect_equal(prob(joint, upper = c(1, 4)), 1 - either[[1]])
  expect_equal(prob(marginal(joint, "b"), 4), prob(joint, c(b = 4)), tolerance = 1e-4)
  grid <- expand.grid(b = seq(-3, 9, 0.2), a = seq(-6, 6, 0.2))
  expect_equal(sum(predict(joint, grid)) * 0.04, 1, tolerance = 1e-3)
  corrected <- get_posterior(joint)
  expect_lt(mean((corrected$mean - truth)^2), 0.7 * mean((both - truth)^2))
  expect_equal(get_posterior(joint, both[3, ])$cov[1, , ], corrected$cov[3, , ])
})

test_that("replicates keep their rows, and are plotted in pairs", {
  readings <- replicate(2, read(c(0.5, 0.5)))
  readings[5, , ] <- NA
  exact <- replace(rnorm(200), 5, NA)
  learnt <- deconv_joint(list(a = readings[, 1, ], b = readings[, 2, ], age = exact))
  expect_equal(correlation(learnt)["a", "b"], cor(truth)[1, 2], tolerance = 0.1)
  expect_equal(get_posterior(learnt)$mean[, "age"], exact)
  expect_length(drawn(plot(learnt))$C_plot_window, 6)
  expect_length(drawn(plot(joint))$C_plot_window, 1)
})

test_that("a misspelt name does not give one variable's sd to another", {
  expect_error(deconv_joint(both, error_normal(sd = c(b = 0.7, A = 0.4))), "has the names b, A")
})

test_that("a joint fit takes a survey's design and a long table", {
  copies <- data.frame(both[rep(1:200, 4), ], person = rep(paste0("p", 1:200), 4))
  clustered <- deconv_joint(~ a + b, error_normal(sd = c(0.4, 0.7)), data = copies,
                            clusters = "person")
  expect_equal(mean(clustered, se.fit = TRUE)$se.fit, mean(joint, se.fit = TRUE)$se.fit,
               tolerance = 0.15)
  again <- read(c(0.4, 0.7))
  long <- deconv_joint(~ a + b, data = data.frame(rbind(both, again), id = 1:200), subject = "id")
  wide <- deconv_joint(list(a = cbind(both[, 1], again[, 1]), b = cbind(both[, 2], again[, 2])))
  expect_equal(covariance(long), covariance(wide), tolerance = 1e-3)
})

test_that("variables may have limits, and counts may be zero", {
  set.seed(4)
  z <- matrix(rnorm(2000), ncol = 2) %*% chol(matrix(c(1, 0.7, 0.7, 1), 2))
  d <- data.frame(a = z[, 1] + rnorm(1000, sd = 0.4), b = z[, 2] + rnorm(1000, sd = 0.4),
                  lod = runif(1000, -1, 0.5))
  d$a <- pmax(d$a, d$lod)
  limited <- deconv_joint(~ a + b, error_normal(sd = 0.4), data = d, subset = 1:900,
                          censored = list(a = c("lod", NA)), bounds = list(b = c(-6, NA)))
  expect_lt(abs(correlation(limited)["a", "b"] - cor(z)[1, 2]), 0.06)
  expect_lt(cor(d$a, d$b), 0.55)
  expect_output(print(summary(limited)), "summary\\(marginal\\(fit,\\s+name\\)\\)")
  counts <- lapply(list(a = 1, b = 2), function(k) matrix(rpois(3000, exp(z[, k])), ncol = 3))
  fit <- deconv_joint(counts)
  expect_lt(abs(prob(fit, lower = c(a = 1, b = 1)) - mean(z[, 1] > 0 & z[, 2] > 0)), 0.05)
  expect_length(drawn(plot(fit))$C_plot_window, 1)
})
