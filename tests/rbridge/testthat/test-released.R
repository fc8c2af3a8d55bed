test_that("the first release's fits give the estimates and intervals that they gave", {
  saved <- readRDS(test_path("saved", "0.1.0.rds"))
  found <- do.call(rbind, lapply(saved$fits, predict, saved$at, interval = "confidence"))
  expected <- as.matrix(utils::read.csv(test_path("saved", "0.1.0-intervals.csv")))
  expect_equal(found, expected, tolerance = 1e-5, ignore_attr = TRUE)
  expect_equal(lapply(saved$fits, predict, saved$at, raw = TRUE), saved$raw, tolerance = 1e-4)
  for (old in saved$fits) expect_identical(summary(old)$rows[["No. observations"]], "40")
})

# An answer of NULL is a question that the release refused. Names have been added since.
expect_answers <- function(fit, questions, answers, refitted = "") {
  for (k in which(lengths(answers) > 0)) {
    label <- deparse1(questions[[k]])
    tolerance <- if (label == refitted) 1e-4 else 1e-5
    expect_equal(eval(questions[[k]]), answers[[k]], tolerance = tolerance, ignore_attr = "names",
                 label = label)
  }
}

second <- readRDS(test_path("saved", "0.2.0.rds"))
for (kind in names(second)) {
  test_that(paste("a", kind, "fit of 0.2.0 gives the answers that it gave"), {
    saved <- second[[kind]]
    # saveRDS did not store the likelihood fit behind a kernel fit's posteriors. It is made again
    # with today's priors, which differ for few rows.
    expect_answers(saved$fit, saved$questions, saved$answers,
                   refitted = if (kind == "kde") "posterior_mean(fit)" else "")
    if (!is.null(saved$file)) {
      writeBin(saved$file, path <- tempfile())
      expect_answers(deconv_load(path), saved$questions, saved$loaded)
    }
  })
}
