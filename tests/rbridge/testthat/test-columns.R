test_that("SPSS's missing codes are missing, in every role and under any arithmetic", {
  coded <- function(x, rows) {
    haven::labelled_spss(replace(x, rows, c(999, -8)), c(refused = 999), na_values = 999,
                         na_range = c(-9, -7))
  }
  survey <- transform(d, w = coded(w, 1:2), s = coded(s, 3:4), k = coded(as.double(k), 5:6),
                      y = coded(y, 7:8))
  haven::write_sav(survey, path <- tempfile())
  survey <- haven::read_sav(path, user_na = TRUE)
  expect_same_fit(deconv_kde(survey$w, normal, na.rm = TRUE), deconv_kde(w[-(1:2)], normal))
  expect_error(deconv_kde(survey$w, normal), "missing values \\(NA\\) in survey\\$w")
  density <- function(data) deconv_kde(~ I(w - 1), data, error_normal(var = s^2), weights = k)
  expect_same_fit(density(survey), density(d[-(1:6), ]))
  expect_same_fit(deconv_kde(~ cbind(w, w2), survey, family = "normal"),
                  deconv_kde(cbind(replace(w, 1:2, NA), d$w2), family = "normal"))
  line <- function(data) deconv_glm(y ~ w + factor(k), data, list(w = error_normal(sd = "s")))
  expect_equal(coef(line(survey)), coef(line(d[-(1:8), ])))
  expect_identical(which(is.na(predict(line(d), survey))),
                   c(`1` = 1L, `2` = 2L, `5` = 5L, `6` = 6L))
  expect_identical(is.na(predict(fit, survey$w[1:3])), c(TRUE, TRUE, FALSE))
})

cm <- function(x) units::set_units(x, "cm")
m <- function(x) units::set_units(x / 100, "m")
lengths <- transform(d, w = cm(w), w2 = m(w2), s = m(s))

test_that("units are converted to those of the observations", {
  expected <- deconv_kde(w, error_normal(sd = d$s), bounds = c(2, 30))
  for (error in list(error_normal(sd = s), error_normal(var = s^2), error_normal(sd = "s"))) {
    found <- deconv_kde(~w, lengths, error, bounds = m(c(2, 30)))
    expect_equal(found$y, expected$y)
  }
  expect_output(print(found), "w in cm")
  expect_equal(prob(found, m(9), cm(11)), prob(expected, 9, 11))
  expect_equal(predict(found, data.frame(w = m(9))), predict(expected, 9))
  expect_equal(posterior_mean(found, m(9), sd = m(1)), posterior_mean(expected, 9, sd = 1))
  expect_equal(deconv_kde(lengths[1:2], family = "normal")$y,
               deconv_kde(d[1:2], family = "normal")$y)
  deconv_save(found, path <- tempfile())
  expect_equal(predict(deconv_load(path), data.frame(w = m(9))), predict(expected, 9))
})

test_that("regressions and joint fits convert each variable's own unit", {
  line <- function(data) deconv_glm(y ~ w + w2, data, list(w = error_normal(sd = s)))
  expect_equal(coef(line(lengths)), coef(line(d)) * c(1, 1, 100), tolerance = 1e-6)
  expect_equal(predict(line(lengths), data.frame(w = m(9), w2 = cm(8))),
               predict(line(d), data.frame(w = 9, w2 = 8)), tolerance = 1e-6)
  both <- deconv_joint(~ w + w2, lengths, error_normal(sd = cm(0.8)))
  plain <- deconv_joint(d[1:2], normal)
  expect_equal(correlation(both), correlation(plain), tolerance = 1e-4)
  expect_equal(prob(both, list(w2 = cm(9))), prob(plain, c(w2 = 9)), tolerance = 1e-4)
})

test_that("a unit that cannot be honoured is refused", {
  expect_error(deconv_kde(w, error_normal(sd = m(1))), "sd is in m, but")
  expect_error(deconv_kde(cm(w), error_normal(sd = units::set_units(1, "s"))), "converted to cm")
  expect_error(deconv_kde(cm(w), error_normal(sd = cm(0.1)), transform = "log"), "transformed")
  expect_error(predict(fit, m(9)), "newdata is in m")
  expect_error(deconv_kde(~ cbind(w, f), transform(d, f = factor(w2))), "f must be numeric")
})
