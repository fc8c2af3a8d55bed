d$g <- rep_len(c("a", "b", "c", "c"), 150)
sd_column <- error_normal(sd = s)

# Each model, from a data frame and any other arguments.
models <- list(
  kde = function(data, ...) deconv_kde(~w, data, error_normal(sd = s), ...),
  cdf = function(data, ...) deconv_cdf(~w, data, error_normal(var = s^2), ...),
  mle = function(data, ...) deconv_mle(w ~ g, data, error_normal(sd = s), ...),
  reg = function(data, ...) deconv_reg(y ~ w + g, data, error_normal(sd = s), ...),
  glm = function(data, ...) deconv_glm(y ~ w + g, data, list(w = error_normal(sd = s)), ...),
  joint = function(data, ...) deconv_joint(~ w + w2, data, error_normal(sd = cbind(s, s)), ...)
)

for (kind in names(models)) {
  test_that(paste("subset, weights and missing rows are as for lm in", kind), {
    s <- k <- "a stray variable"
    holes <- `rownames<-`(d, paste0("p", 1:150))
    holes[c(4, 9), c("w", "w2")] <- NA
    least <- 2
    fit <- models[[kind]](holes, subset = g != "b" & k >= least - 1, weights = k)
    plain <- lm(y ~ w + g, holes, g != "b", k, na.action = na.exclude)
    used <- holes[rownames(model.frame(plain)), ]
    expected <- models[[kind]](used, weights = used$k)
    expect_equal(na.omit(residuals(fit)), residuals(expected), ignore_attr = TRUE)
    expect_identical(rownames(as.matrix(fitted(fit))), names(fitted(plain)))
    expect_identical(is.na(as.matrix(residuals(fit))[, 1]), is.na(residuals(plain)))
    expect_identical(na.action(fit), na.action(plain))
    expect_equal(nobs(fit), nobs(plain))
    expect_equal(weights(fit), weights(plain))
    expect_identical(rownames(model.frame(fit)), rownames(used))
    expect_identical(model.frame(fit)$w, used$w)

    augmented <- generics::augment(fit, data = holes)
    expect_identical(which(!is.na(augmented[[grep("^.fitted", names(augmented))[1]]])),
                     match(rownames(used), rownames(holes)))
    expect_identical(generics::augment(fit)$.rownames, rownames(used))
    table <- generics::tidy(fit, conf.int = TRUE)
    expect_true(all(table$conf.low < table$estimate & table$estimate < table$conf.high))
    expect_identical(as.data.frame(summary(fit)), as.data.frame(table))
    expect_identical(generics::glance(fit)$nobs, summary(fit)$statistics[["nobs"]])

    deconv_save(fit, path <- tempfile())
    expect_identical(residuals(deconv_load(path)), residuals(fit))
    expect_equal(generics::tidy(without_data(fit)), generics::tidy(fit))
    expect_error(models[[kind]](holes[c(1:8, 10:20), ], na.action = na.fail, weights = k + 0 * w),
                 "missing values", class = "deconv_value_error")
    expect_error(coef(fit, nonsense = 1), "Unknown argument 'nonsense'")
    expect_error(models[[kind]](d, nonsense = 1), "Unknown argument 'nonsense'")
  })
}

test_that("na.omit leaves rows out of the outputs, and names the rest", {
  fit <- deconv_kde(~w, transform(d, w = replace(w, 2, NA)), normal, na.action = "na.omit")
  expect_named(residuals(fit), as.character(c(1, 3:150)))
  expect_output(print(summary(fit)), "1 observation deleted")
  expect_error(deconv_kde(~w, d, normal, na.action = na.pass), "na.exclude, na.omit or na.fail")
  expect_error(deconv_kde(~w, d, normal, na.action = na.fail, na.rm = TRUE), "disagree")
})

test_that("a subset takes numbers, vectors and repeats, and messages count the user's rows", {
  rows <- c(100:1, 1:20)
  expect_same_fit(deconv_kde(w, error_normal(sd = d$s), subset = rows, weights = d$k),
                  deconv_kde(w[rows], error_normal(sd = d$s[rows]), weights = d$k[rows]))
  expect_same_fit(deconv_kde(w, normal, subset = -(1:9)), deconv_kde(w[-(1:9)], normal))
  expect_error(deconv_kde(replace(w, 60, NA), normal, subset = 51:150), "position 60\\)")
  expect_error(deconv_kde(w, normal, subset = c(TRUE, FALSE)), "each of the 150 rows")
  expect_error(deconv_kde(~w, d, normal, subset = w > 99), "no rows")
})

test_that("a subset of a survey keeps the clusters that it misses", {
  d$town <- rep(1:10, each = 15)
  d$w <- w <- w + 3 * (d$town %% 2)
  se <- function(fit) prob(fit, 9, se.fit = TRUE)$se.fit
  part <- deconv_cdf(~w, d, normal, clusters = town, subset = town <= 5)
  blanked <- deconv_cdf(~ replace(w, town > 5, NA), d, normal, clusters = town)
  expect_identical(se(part), se(blanked))
  expect_false(se(part) == se(deconv_cdf(~w, d[1:75, ], normal, clusters = town)))
  late <- deconv_kde(~w, d, normal, clusters = town, subset = town > 6)
  expect_equal(fitted(late) + residuals(late), setNames(w[91:150], 91:150))
  expect_identical(model.frame(late)$w, w[91:150])
})

test_that("an error's parameters are columns first, and otherwise what they were when it was made",
          {
  expected <- deconv_kde(w, error_normal(sd = d$s))
  expect_same_fit(deconv_kde(~w, d, sd_column), expected)
  expect_output(print(sd_column), "Normal(sd = s)", fixed = TRUE)
  expect_error(deconv_kde(w, sd_column), "'s' not found")
  errors <- list()
  for (size in 1:2) errors[[size]] <- error_normal(sd = size * s)
  expect_same_fit(deconv_kde(~w, d, errors[[1]]), expected)
  passing <- function(...) error_normal(...)
  expect_same_fit(local({ one <- 1; deconv_kde(~w, d, passing(sd = one * s)) }), expected)
  other <- list(s = 0.8)
  expect_same_fit(deconv_kde(~w, d, error_normal(sd = other$s)), fit)
})

test_that("a table of metafor's gives its variances", {
  trials <- metafor::escalc("RR", ai = tpos, bi = tneg, ci = cpos, di = cneg,
                            data = metadat::dat.bcg)
  vi <- rep(9, 13)
  expected <- mean(deconv_mle(c(trials$yi), error_normal(var = trials$vi)))
  expect_equal(mean(deconv_mle(~yi, trials, error_normal(sd = sqrt(vi)))), expected)
  expect_equal(mean(deconv_mle(yi ~ 1, trials, error_normal(var = vi))), expected)
  expect_equal(expected, coef(metafor::rma(yi, vi, data = trials))[[1]], tolerance = 0.1)
})

test_that("data can be piped in, and the call can be updated", {
  piped <- d |> deconv_kde(~w, normal, 2)
  expect_identical(piped$call, quote(deconv_kde(data = d, formula = ~w, error = normal, bw = 2)))
  expect_same_fit(update(piped, ~w2, bw = 1, subset = k > 1), deconv_kde(d$w2[d$k > 1], normal, 1))
  line <- d |> deconv_glm(y > 0 ~ w, list(w = normal), binomial)
  expect_equal(formula(line), y > 0 ~ w)
  expect_equal(coef(update(line, . ~ . + g)),
               coef(deconv_glm(y > 0 ~ w + g, d, list(w = normal), binomial)))
  expect_identical((d |> deconv_reg(y ~ w, normal, 1))$bw, 1)
  expect_error(formula(fit), "no formula")
})

test_that("new data give the formula's variables, and change none of its constants", {
  centre <- 10
  curve <- deconv_reg(y ~ I(w - centre) + I(s - mean(s)), d, normal)
  expected <- predict(curve, d)[1:2]
  centre <- 0
  s <- c(1, 1)
  expect_equal(predict(curve, d[1:2, ]), expected, ignore_attr = TRUE)
  expect_error(predict(curve, d[1:2, c("w", "y")]), 'no column "s"')
  expect_error(predict(curve, d[1:2, c("s", "y")]), 'no column "w"')
  expect_error(predict(fit, data.frame(age = 9)), 'no column "w"')
  expect_identical(predict(deconv_kde(d$w, normal), data.frame(w = 9)), predict(fit, 9))
  expect_error(predict(curve, 1, type = "link"), "Unknown argument 'type'")
})

test_that("limits are columns too, and follow the subset", {
  d$lod <- 5 + (d$k == 1)
  expected <- deconv_mle(w[1:99], normal, censored = list(d$lod[1:99], NA))
  expect_same_fit(deconv_mle(~w, d, normal, censored = list(upper = NA, lower = lod),
                             subset = 1:99),
                  expected)
})

test_that("names are kept", {
  at <- c(low = 7, high = 11)
  for (answer in list(predict(fit, at), prob(fit, at), posterior_mean(fit, at), bw_at(fit, at),
                      get_posterior(fit, at)$sd, predict(fit, data.frame(w = at)))) {
    expect_named(answer, names(at))
  }
  expect_identical(rownames(confint(fit, at)), names(at))
  expect_identical(rownames(as.data.frame(get_posterior(fit, at))), names(at))
  axes <- drawn(plot(get_posterior(fit, rev(at))))$C_axis
  expect_identical(axes[[length(axes)]][[3]], names(at))
})

test_that("a large fit keeps R's column once, whatever happens to the user's", {
  many <- rep(w, 200) + seq(0, 1, length.out = 30000)
  large <- deconv_kde(many, normal)
  expect_lt(length(large$state$file), 8 * 30000 / 4)
  expect_false(identical(large$id, deconv_kde(many[c(2, 1, 3:30000)], normal)$id))
  expected <- many[1:3]
  many[] <- 0
  copy <- unserialize(serialize(large, NULL))
  copy$id <- paste("not live", copy$id)
  for (each in list(large, copy)) expect_identical(deconv_call(each, "model.endog")[1:3], expected)
})

test_that("a curve's response may be a factor of two levels", {
  w <- seq(-2, 2, length.out = 80)
  ill <- sin(37 * w) < w / 2
  curve <- function(y) predict(deconv_reg(y, w, error_normal(sd = 0.2)), c(-1, 1))
  expect_equal(curve(factor(ill, labels = c("No", "Yes"))), curve(ill))
})
