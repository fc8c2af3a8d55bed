set.seed(2)
visits <- transform(d, sex = factor(c("f", "m")), id = factor(rep(sprintf("p%d", 75:1), each = 2)),
                    day = as.Date("2020-01-01") + 1:150)
by_sex <- deconv_mle(w ~ sex, visits, normal)

test_that("a GLM is drawn as before once Python has had to read it back", {
  visits$y[3] <- NA
  fits <- list(
    deconv_glm(y ~ w * sex + as.numeric(day), visits, list(w = normal), subset = k > 1),
    deconv_glm(y ~ level, visits, list(level = error_replicates(cbind(w, w2))))
  )
  for (model in fits) {
    before <- drawn(plot(model))
    deconv_save(model, path <- tempfile())
    expect_equal(drawn(plot(deconv_load(path))), before)
    model$id <- path
    expect_equal(drawn(plot(model)), before)
    expect_null(without_data(model)[["exact"]])
  }
})

test_that("a GLM's file opens whatever its covariates carry", {
  attr(visits$s, "source") <- new.env()
  model <- deconv_glm(y ~ w + s, visits, list(w = normal))
  deconv_save(model, path <- tempfile())
  expect_identical(coef(deconv_load(path)), coef(model))
})

test_that("a column in the wrong place is named, with the right place", {
  expect_error(deconv_kde(~ w, visits, normal, cluster = k), "Did you mean clusters")
  expect_error(deconv_kde(~ w, visits, normal, ids = ~ k), "Those are subject")
  expect_error(visits |> deconv_kde(w2, normal), "as in ~ w2")
  expect_error(deconv_mle(cbind(w2, y), data = visits), "as in ~ cbind")
  expect_error(deconv_kde(~ w, visits, normal, bw = nowhere), "'nowhere' not found")
  expect_error(deconv_kde(w ~ sex, visits, normal), "use deconv_mle")
  expect_error(deconv_mle(w ~ sex + (1 | k), visits, normal), "clusters = k")
  expect_error(deconv_glm(y ~ level, visits, list(level = error_replicates(c(w, w2)))), "cbind")
  expect_error(deconv_load(tempfile()), "There is no file", class = "deconv_file_not_found_error")
})

test_that("a design may be written as for the survey package, but is never added up", {
  expect_same_fit(deconv_kde(~ w, visits, normal, weights = ~ s),
                  deconv_kde(~ w, visits, normal, weights = s))
  expect_error(deconv_kde(~ w, visits, normal, clusters = ~ k + s), "drawn first")
  expect_error(deconv_kde(~ w, visits, normal, strata = ~ k + s), "interaction")
})

test_that("groups go by a bare name, and by haven's labels where the formula uses them", {
  table <- by_group(by_sex, "sex")
  expect_identical(by_group(by_sex, sex), table)
  expect_error(among(by_sex, sex == "f"), "Name each covariate")
  visits$coded <- haven::labelled(as.numeric(visits$sex), c(f = 1, m = 2))
  labelled <- by_group(deconv_mle(w ~ haven::as_factor(coded), visits, normal), coded)
  expect_equal(unname(labelled), unname(table))
})

test_that("predict does not pass over covariates in silence", {
  expect_error(predict(by_sex, visits), "given\\(fit, sex = ")
  expect_identical(predict(by_sex, data.frame(w = 8:9)), predict(by_sex, 8:9))
})

test_that("new rows are corrected at their own covariates", {
  studies <- transform(d, yi = w + 5 * k)
  model <- deconv_mle(yi ~ k, studies, error_normal(sd = s))
  new <- studies[1:7, ]
  new$k[7] <- NA
  means <- posterior_mean(model, new, sd = new$s)
  expect_equal(means, c(fitted(model)[1:6], NA), tolerance = 2e-3)
  expect_equal(generics::augment(model, newdata = new, sd = new$s)$.fitted, means)
  expect_error(get_posterior(model, new, sd = new$s), "posterior_mean")
})

test_that("tables are tibbles, and join to the data", {
  for (method in c(generics::tidy, generics::glance, generics::augment)) {
    expect_s3_class(method(by_sex), "tbl_df")
  }
  long <- deconv_mle(~ w, visits, normal, subject = id)
  joined <- merge(visits, generics::augment(long))
  expect_identical(levels(generics::augment(long)$id), levels(visits$id))
  expect_equal(joined$.fitted, unname(fitted(long)[as.character(joined$id)]))
  expect_equal(cbind(get_posterior(by_sex), k = d$k)$mean, unname(fitted(by_sex)))
})
