test_that("Python's errors and warnings are classed conditions with the plain message", {
  problem <- expect_error(deconv_kde(w, normal, -1), class = "deconv_value_error")
  expect_s3_class(problem, "deconv_error")
  expect_identical(conditionMessage(problem), "bw must be positive and finite, but is -1.")
  # With near twins, the criterion falls all the way to the smallest bandwidth.
  twins <- outer(sin((1:20)^2) + cos((1:20)^3), 1:5 * 1e-4, "+")
  literal <- bw_selector("CrossValidation", minimum = "global", safeguard = FALSE)
  for (again in 1:2) {
    warned <- expect_warning(deconv_kde(c(twins), error_normal(sd = 0), literal),
                             class = "deconv_convergence_warning")
  }
  expect_s3_class(warned, "deconv_warning")
})

test_that("an error in the user's function arrives unchanged", {
  mine <- errorCondition("my own", class = "mine")
  caught <- function(code) tryCatch(code, error = identity)
  expect_identical(caught(deconv_kde(w, normal, function(x) stop(mine))), mine)
  expect_identical(caught(deconv_kde(w, error_custom(function(t) stop(mine), sd = 1))), mine)
  expect_error(deconv_kde(w, error_custom(function(t) 1, sd = 1)), "vectorised")
  expect_error(deconv_kde(w, normal, function(x) factor(x)), "value must be numeric")
  expect_same_fit(deconv_kde(w, normal), fit)
})

test_that("a fit keeps the values that its functions saw", {
  fits <- list()
  for (h in c(0.5, 2)) fits <- c(fits, list(deconv_kde(w, normal, function(x) h)))
  gc()
  expect_identical(bw_at(fits[[1]], 9), 0.5)
})

test_that("set.seed governs what is random, and nothing else moves the stream", {
  simex <- function(...) deconv_kde(w, normal, bw_selector("GlobalSIMEX", reps = 2), ...)
  set.seed(5)
  first <- simex()
  expect_false(identical(simex()$bw, first$bw))
  set.seed(5)
  deconv_kde(w, normal)
  confint(fit, simultaneous = TRUE)
  simex(rng = 1)
  expect_identical(simex(), first)
})

test_that("a sampler written in R follows rng= and leaves the stream alone", {
  error <- error_custom(function(t) exp(-t^2 / 2), sd = 1, rvs = rnorm)
  before <- .Random.seed
  draws <- deconv_call(error, "rvs", 4, rng = 1)
  expect_identical(.Random.seed, before)
  expect_identical(deconv_call(error, "rvs", 4, rng = 1), draws)
  expect_false(identical(deconv_call(error, "rvs", 4, rng = 2), draws))
})

test_that("old fits work after many new ones", {
  expected <- confint(fit, 9)
  for (h in 1:20) deconv_kde(w, normal, h)
  expect_identical(confint(fit, 9), expected)
})

test_that("fits go through Python's file", {
  path <- tempfile()
  deconv_save(fit, path)
  expect_same_fit(deconv_load(path), fit)
  writeLines("other", path)
  expect_error(deconv_load(path), "damaged", class = "deconv_value_error")
})
