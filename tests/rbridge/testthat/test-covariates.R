set.seed(1)
d <- data.frame(age = runif(600, 20, 80), sex = sample(c("f", "m"), 600, TRUE),
                smoker = runif(600) < 0.3)
d$x <- 80 + d$age / 2 + 5 * (d$sex == "m") + rgamma(600, 3, scale = 7)
d$sbp <- d$x + rnorm(600, sd = 6)
fit <- deconv_mle(sbp ~ age + sex + smoker, d, error_normal(sd = 6))

test_that("coefficients read like those of lm", {
  plain <- lm(sbp ~ age + sex + smoker, d)
  expect_named(coef(fit), names(coef(plain)))
  expect_lt(max(abs(coef(fit) - coef(plain)) / sqrt(diag(vcov(plain)))), 0.3)
  expect_equal(vcov(fit), vcov(plain), tolerance = 0.15)
  expect_equal(confint(fit, "age", level = 0.9), confint(plain, "age", 0.9), tolerance = 0.05)
  expect_equal(coef(summary(fit))[, "Estimate"], coef(fit))
  expect_output(print(summary(fit)), "Std. Error")
  expect_equal(coef(deconv_mle(d$sbp, error_normal(sd = 6), exog = d[1:3])), coef(fit))
})

test_that("given evaluates splines and factors as predict does", {
  formula <- sbp ~ splines::ns(age, 3) * ordered(sex)
  curved <- deconv_mle(formula, d, error_normal(sd = 6))
  new <- data.frame(age = 33, sex = "m")
  expect_equal(deconv_call(given(curved, new), "mean"), unname(predict(lm(formula, d), new)),
               tolerance = 0.005)
})

test_that("tables hold what among gives, and differences are joint", {
  table <- by_group(fit, list(smoker = NULL, age = c(20, 50, 80)), lower = 140)
  expect_equal(table$nobs, c(table(d$age >= 50, d$smoker)))
  expect_equal(table$estimate[4], prob(among(fit, smoker = TRUE, age = c(50, NA)), 140))
  expect_equal(by_group(fit, ~ sex, probs = 0.5)$sex, c("f", "m"))
  at <- function(age) given(fit, age = age, sex = "f", smoker = FALSE)
  year <- difference(median(at(51)), median(at(50)), se.fit = TRUE)
  expect_equal(year$se.fit, sqrt(vcov(fit)["age", "age"]), tolerance = 0.3)
  kde <- deconv_kde(d$sbp, error_normal(sd = 6))
  between <- difference(prob(kde, upper = 140), prob(kde, upper = median(kde)), se.fit = TRUE)
  expect_equal(between$se.fit, prob(kde, median(kde), 140, se.fit = TRUE)$se.fit, tolerance = 0.1)
})

test_that("long tables, missing rows and saved fits work with covariates", {
  long <- transform(d[rep(1:600, 2), ], id = rep(1:600, 2), sbp = x + rnorm(1200, sd = 8))
  repeated <- deconv_mle(sbp ~ age + sex, long, subject = "id")
  expect_lt(abs(coef(repeated)[["age"]] - 0.5), 0.1)
  d$age[3] <- NA
  expect_equal(which(is.na(posterior_mean(deconv_mle(sbp ~ age, d, error_normal(sd = 6))))), 3)
  again <- unserialize(serialize(fit, NULL))
  expect_equal(given(again, d[1, 1:3])$y, given(fit, d[1, 1:3])$y)
})

test_that("mistakes about covariates are explained", {
  expect_error(given(fit, age = 50), "lacks sex, smoker")
  expect_error(given(fit, age = 50, sex = "x", smoker = TRUE), "new level")
  expect_error(given(fit, age = 50, sex = "f", smoker = TRUE, bmi = 1), "no covariate bmi")
  expect_error(deconv_mle(sbp ~ age + I(2 * age), d, error_normal(sd = 6)), "collinear")
  expect_error(deconv_mle(sbp ~ 0 + age, d, error_normal(sd = 6)), "intercept")
  expect_error(coef(deconv_mle(sbp ~ 1, d, error_normal(sd = 6))), "with covariates")
  expect_error(difference(1, 2), "Write both questions out")
})

test_that("a covariate may have any name", {
  named <- deconv_mle(sbp ~ o + object, transform(d[1:150, ], o = age, object = sex),
                      error_normal(sd = 6))
  expect_identical(given(named, o = 50, object = "f")$y, given(named, list(o = 50, object = "f"))$y)
  expect_identical(among(object = named, o = c(20, 50))$y, among(named, list(o = c(20, 50)))$y)
})

test_that("a category whose rows are all dropped gets no coefficient", {
  rows <- data.frame(town = rep(c("a", "b", "c"), 30), w = rnorm(90))
  rows$w[rows$town == "a"] <- NA
  fit <- deconv_mle(w ~ town, rows, error_normal(sd = 0.3), na.rm = TRUE)
  expect_equal(coef(fit), coef(lm(w ~ town, rows)), tolerance = 0.02)
  expect_error(given(fit, town = "a"))
})

test_that("sigma is a meta-regression's tau", {
  trials <- metafor::escalc("RR", ai = tpos, bi = tneg, ci = cpos, di = cneg,
                            data = metadat::dat.bcg)
  meta <- deconv_mle(yi ~ ablat, trials, error_normal(var = vi))
  theirs <- metafor::rma(yi, vi, mods = ~ ablat, data = trials)
  expect_equal(sigma(meta), sqrt(theirs$tau2), tolerance = 0.2)
  expect_equal(sigma(meta, interval = "confidence")[[1, "fit"]], sigma(meta))
  expect_equal(summary(meta)$statistics[["sigma"]], sigma(meta))
  expect_output(print(summary(meta)), "Residual sd")
  expect_error(sigma(deconv_mle(~ yi, trials, error_normal(var = vi))), "needs a fit with cov")
})
