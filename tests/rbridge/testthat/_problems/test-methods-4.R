# Extracted from test-methods.R:4

# test -------------------------------------------------------------------------
expect_s3_class(fit, c("deconv_kde", "deconv"), exact = TRUE)
expect_equal(sum(fit$y) * diff(fit$x[1:2]), 1, tolerance = 1e-3)
expect_identical(as.data.frame(fit), data.frame(x = fit$x, density = fit$y, bw = fit$bw))
