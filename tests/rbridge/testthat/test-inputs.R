test_that("formulas take their data and error in any order", {
  expect_same_fit(deconv_kde(~w, normal, data = d), fit)
  expect_same_fit(deconv_kde(~w, d, normal), fit)
  expect_same_fit(deconv_kde(~w, d, error = normal), fit)
  expect_identical(deconv_kde(~w, d, normal, 2)$bw, 2)
  expect_same_fit(deconv_kde(~w, normal, data = as.list(d)), fit)
  expect_same_fit(deconv_kde(~w, normal), fit)
  expect_same_fit(deconv_kde(~ I(2 * w), normal, data = d), deconv_kde(2 * w, normal))
  for (wrong in c(y ~ w, ~ w + s, ~ w:s, ~1)) {
    expect_error(deconv_kde(wrong, normal, data = d), "must look like", class = "deconv_error")
  }
  expect_error(deconv_kde(w, normal, data = d), "needs a formula")
})

test_that("weights and error sds can be columns", {
  expected <- deconv_kde(w, error_laplace(scale = d$s), weights = d$k)
  expect_same_fit(deconv_kde(~w, error_laplace(scale = "s"), data = d, weights = k), expected)
  expect_same_fit(deconv_kde(~w, error_laplace(scale = "s"), data = d, weights = "k"), expected)
  wrapper <- function(...) deconv_kde(~w, error_laplace(scale = "s"), data = d, ...)
  expect_same_fit(local({ mine <- d$k; wrapper(weights = mine) }), expected)
  expect_error(deconv_kde(~w, error_normal(sd = "z"), data = d), "no column \"z\"")
})

test_that("every kind of NA is missing, and leaves with its whole row", {
  whole <- as.integer(round(10 * w))
  error <- error_normal(sd = 8)
  expect_error(deconv_kde(c(whole, NA), error), "position 151\\). Pass na.rm = TRUE")
  expect_same_fit(deconv_kde(c(NA, whole), error, na.rm = TRUE),
                  deconv_kde(as.double(whole), error))
  holes <- transform(d, w = replace(w, 1, NaN), s = replace(s, 2, NA), k = replace(k, 3, NA))
  by_row <- function(data, ...) {
    deconv_kde(~w, error_normal(sd = "s"), data = data, weights = k, ...)
  }
  expect_same_fit(by_row(holes), by_row(d[-(1:3), ]))
  expect_error(by_row(holes, na.rm = FALSE), "missing values")
  expect_identical(posterior_mean(by_row(holes)),
                   c(NA, NA, NA, unname(posterior_mean(by_row(d[-(1:3), ])))))
  expect_identical(which(is.na(posterior_mean(deconv_kde(rbind(NA, d[1:2]))))), 1L)
  expect_error(deconv_kde(w, error_normal(sd = NA)), "finite number")
  expect_error(deconv_kde(w, normal, na.rm = NA), "TRUE or FALSE")
  expect_error(predict(fit, 9, interval = "confidence", level = NA), "between 0 and 1")
  expect_identical(predict(fit, c(NA, 9L)), c(NA, predict(fit, 9)))
})

test_that("what is not a number is refused", {
  big <- structure(w, class = "integer64")
  for (wrong in list(factor(w), as.character(w), w > 9, Sys.Date() + w, as.list(w), w + 0i, big)) {
    expect_error(deconv_kde(wrong, normal), "wrong must be numeric", class = "deconv_type_error")
  }
  expect_error(deconv_kde(~ factor(k), normal, data = d), "as.numeric\\(as.character")
  expect_error(deconv_kde(w, error_normal(sd = factor(1))), "sd must be numeric")
  expect_error(deconv_kde(w, normal, weights = factor(d$k)), "weights must be numeric")
  expect_error(deconv_kde(data.frame(w, f = factor(w))), "column \"f\" must be numeric")
  expect_error(predict(fit, factor(9)), "newdata must be numeric")
})

test_that("short vectors and other containers keep their meaning", {
  expect_error(deconv_kde(5, normal), "Too few observations")
  expect_error(deconv_kde(numeric(), normal), "Too few observations")
  expect_error(deconv_kde(w, normal, weights = 1), "length of weights is 1")
  expect_error(deconv_kde(w, error_normal(sd = 1:2)), "length of the error sd is 2")
  expect_identical(predict(fit, numeric()), numeric())
  expect_identical(dim(confint(fit, 9)), 1:2)
  for (held in list(matrix(w), d["w"], ts(w), setNames(w, seq_along(w)), I(w))) {
    expect_same_fit(deconv_kde(held, normal), fit)
  }
})

test_that("mistakes in a call name the remedy", {
  expect_error(deconv_kde(w), "error must be an error model")
  expect_error(deconv_kde(w, 0.8), "error must be an error model")
  expect_error(deconv_kde(~w, d), "error must be an error model")
  expect_error(deconv_kde(d[1:2], normal), "leave out error=")
  expect_error(deconv_kde(w, normal, kernal = "sinc"), "'kernal'. Choose from kernel")
  expect_error(deconv_kde(w, normal, "pi", "sinc"), "must be named")
  expect_error(deconv_kde(w, normal, bw_selector("Nothing")), "Choose from.*PlugIn")
  expect_error(deconv_kde(w, normal, bw_selector("PlugIn", stage = 1)), "Choose from stages")
  expect_error(error_laplace(1), "Name the error's spread")
  expect_error(posterior(w, 1), "Expected a fit")
  expect_error(deconv_call(fit, "nothing"), "Choose from.*selection")
})

test_that("a column's name stays text", {
  name <- "stop('größe') $\\"
  named <- deconv_kde(reformulate(deparse(as.name(name), backtick = TRUE)), normal,
                      data = setNames(d["w"], name))
  expect_identical(named$data.name, name)
  expect_identical(summary(named)$rows[["Variable"]], name)
  expect_identical(predict(named, setNames(data.frame(1, 9), c("a", name))), predict(fit, 9))
})

test_that("regression takes vectors, a formula, replicates and a logical response", {
  curve <- deconv_reg(d$y, w, normal, 1)
  expect_same_fit(deconv_reg(y ~ w, normal, data = d, bw = 1), curve)
  expect_same_fit(deconv_reg(y ~ w, d, normal, 1), curve)
  expect_same_fit(deconv_reg(y ~ cbind(w, w2), d, bw = 1), deconv_reg(d$y, d[1:2], bw = 1))
  expect_same_fit(deconv_reg(y > 0 ~ w, d, normal, 1), deconv_reg(as.double(d$y > 0), w, normal, 1))
  expect_identical(fitted(deconv_reg(y ~ w, rbind(NA, d), normal, 1)), c(NA, fitted(curve)))
  expect_identical(predict(curve, 1000), NA_real_)
  expect_error(deconv_reg(~ y + w, d, normal), "must look like y ~ w")
  expect_error(deconv_reg(d$y, error = normal), "the response and the observations")
})

test_that("a curve takes exact covariates", {
  d$group <- rep_len(c("a", "b"), nrow(d))
  d$y <- d$y + 2 * (d$group == "b")
  curve <- deconv_reg(y ~ w + group, d, normal)
  expect_equal(coef(curve), c(groupb = 2), tolerance = 0.1)
  expect_identical(rownames(confint(curve)), rownames(summary(curve)$coefficients))
  both <- predict(curve, data.frame(w = 9, group = c("a", "b")), interval = "confidence")
  expect_equal(diff(both[, "fit"]), unname(coef(curve)))
  expect_equal(predict(curve, 9, covariates = list(group = "b")), both[[2, "fit"]],
               tolerance = 1e-14)
  expect_error(predict(deconv_reg(y ~ w + s, d, normal), data.frame(w = 9, s = c("1", "2"))),
               "type")
  expect_error(predict(curve, data.frame(w = 9, group = "c")), "new level")
  expect_error(deconv_reg(y ~ w * group, d, normal), "only the first term")
})

test_that("variances, and uniform and t errors, reach Python", {
  expect_same_fit(deconv_kde(w, error_normal(var = 0.25)), deconv_kde(w, error_normal(sd = 0.5)))
  expect_same_fit(deconv_kde(w, error_laplace(var = 0.25)), deconv_kde(w, error_laplace(sd = 0.5)))
  expect_output(print(error_uniform(half_width = sqrt(3))), "Uniform(sd=1)", fixed = TRUE)
  expect_same_fit(deconv_kde(~w, error_student(scale = "s", df = "k"),
                             data = transform(d, s = s / 9)),
                  deconv_kde(w, error_student(scale = d$s / 9, df = d$k)))
  expect_error(error_student(1, 3), "Name the error's spread")
})

test_that("messages use R's names and values", {
  set.seed(1)
  d <- data.frame(id = 1:200, age = runif(200, 20, 80), sex = c("f", "m"), w = rnorm(200))
  d$again <- d$w + rnorm(200, sd = 0.5)
  error <- error_normal(sd = 0.5)
  fit <- deconv_mle(w ~ age + sex, d, error)
  says <- function(code, text) expect_error(code, text, fixed = TRUE)
  says(quantile(fit, 90), "probs must be between")
  says(by_group(fit, sex, lower = 1, probs = 0.9), "either probs")
  says(by_group(fit, sex, probs = "a"), "probs must be numeric, but holds text. Pass a vector")
  says(among(fit, age = c(90, NA)), "has age = c(90, NA).")
  says(deconv_kde(c(d$w, Inf), error), "set them to NA and")
  says(deconv_kde(d$w, error_normal(sd = NA)), "but is NA.")
  says(deconv_kde(d$w, error, bounds = c(5, NA)), "c(5, Inf)")
  says(deconv_mle(d$w, error, spike = TRUE), "but is TRUE.")
  says(deconv_mle(~ cbind(id, w, again), d), "column 'id' does not measure")
  says(deconv_kde(cbind(d$id, d$w)), "column 1 does not measure the same quantity as column 2")
  says(deconv_glm(age ~ w, d, list(w = error_replicates(cbind(w, id)))), "column 'id' does not")
})
