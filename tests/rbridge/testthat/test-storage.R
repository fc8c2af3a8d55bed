d$g <- rep_len(c("a", "b", "c"), 150)
again <- function(fit) {
  deconv_save(fit, path <- tempfile())
  deconv_load(path)
}

test_that("a file keeps the formula, its bases and its constants", {
  shift <- 1 / 3
  curve <- deconv_reg(y ~ I(w - 10 - shift) + splines::ns(s, 2) + ordered(g), d, normal)
  expect_identical(predict(again(curve), d[1:3, ]), predict(curve, d[1:3, ]))
  expect_equal(formula(again(curve)), formula(curve), ignore_formula_env = TRUE)
  line <- deconv_glm(k ~ poly(w, 2) + g, d, list(w = normal), poisson, offset = log(s))
  expect_identical(predict(again(line), d[1:3, ], se.fit = TRUE),
                   predict(line, d[1:3, ], se.fit = TRUE))
  expect_equal(predict(line, d), predict(line), ignore_attr = TRUE)
  groups <- deconv_mle(w ~ g + scale(s), d, normal)
  expect_identical(given(again(groups), g = "b", s = 0.7)$y, given(groups, g = "b", s = 0.7)$y)
})

test_that("a file runs no code of the user's", {
  log <- function(x) x / 2
  halved <- deconv_kde(~ log(w), d, error_normal(sd = 0.4))
  expect_warning(loaded <- again(halved), "will not evaluate log\\(\\)")
  expect_error(predict(loaded, d), "saveRDS")
  expect_identical(predict(loaded, 4), predict(halved, 4))
  marker <- tempfile()
  for (text in c('file.create("%s")', 'list(term = quote(base::file.create("%s")))')) {
    deconv_call(fit, ".save", path <- tempfile(), sprintf(text, marker))
    expect_error(predict(deconv_load(path), d["s"]), "file.create")
  }
  expect_false(file.exists(marker))
})

test_that("a file cannot name a function as a factor's contrasts", {
  line <- deconv_glm(y ~ w + g, d, list(w = normal))
  deconv_call(line, ".save", path <- tempfile(), 'list(design = list(
    variables = c("w", "g"),
    terms = list(formula = quote(~ w + g), dataClasses = c(w = "numeric", g = "factor"),
                 predvars = quote(list(w, structure(factor(g), contrasts = "stop"))))
  ))')
  expect_equal(predict(deconv_load(path), d[1:3, ]), predict(line, d[1:3, ]))
})

test_that("a kernel fit from saveRDS gives its intervals", {
  for (kernel in list(deconv_kde(w, normal, 0.9), deconv_cdf(w, normal),
                      deconv_reg(d$y, w, normal, 1))) {
    saveRDS(kernel, path <- tempfile())
    copy <- readRDS(path)
    copy$id <- paste("not live", copy$id)
    expect_identical(confint(copy, 7:9), confint(kernel, 7:9))
  }
})

test_that("without_data leaves no row in the fit or in its environments", {
  fit_within <- function(data) {
    half <- 0.5
    shrunk <- function(x) half * x
    do.call(deconv_reg, list(y ~ shrunk(w) + shrunk(s), data, normal))
  }
  curve <- fit_within(`rownames<-`(d, paste0("person", 1:150)))
  holds <- function(fit, bytes) {
    length(grepRaw(bytes, serialize(fit, NULL, xdr = FALSE), fixed = TRUE)) > 0
  }
  bare <- without_data(curve)
  loaded <- without_data(suppressWarnings(again(curve)))
  for (secret in list(writeBin(d$y[7], raw()), writeBin(w[7], raw()), charToRaw("person7"))) {
    expect_true(holds(curve, secret))
    expect_false(holds(bare, secret))
    expect_false(holds(loaded, secret))
  }
  expect_identical(predict(unserialize(serialize(bare, NULL)), d[1:2, ]), predict(curve, d[1:2, ]))
  expect_error(residuals(bare), "without_data")
  expect_error(model.frame(bare), "without_data")
})
