# Extracted from test-inputs.R:37

# test -------------------------------------------------------------------------
whole <- as.integer(round(10 * w))
error <- error_normal(sd = 8)
expect_error(deconv_kde(c(whole, NA), error), "position 151\\). Pass na.rm = TRUE")
expect_same_fit(deconv_kde(c(NA, whole), error, na.rm = TRUE), deconv_kde(as.double(whole), error))
holes <- transform(d, w = replace(w, 1, NaN), s = replace(s, 2, NA), k = replace(k, 3, NA))
by_row <- function(data, ...) deconv_kde(~w, error_normal(sd = "s"), data = data, weights = k, ...)
expect_same_fit(by_row(holes), by_row(d[-(1:3), ]))
expect_error(by_row(holes, na.rm = FALSE), "missing values")
expect_identical(posterior_mean(by_row(holes)), c(NA, NA, NA, posterior_mean(by_row(d[-(1:3), ]))))
expect_identical(which(is.na(posterior_mean(deconv_kde(rbind(NA, d[1:2]))))), 1L)
expect_error(deconv_kde(w, error_normal(sd = NA)), "finite number")
expect_error(deconv_kde(w, normal, na.rm = NA), "TRUE or FALSE")
expect_error(predict(fit, 9, interval = "confidence", level = NA), "between 0 and 1")
expect_identical(predict(fit, c(NA, 9L)), c(NA, predict(fit, 9)))
