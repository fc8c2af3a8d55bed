# Extracted from test-methods.R:21

# test -------------------------------------------------------------------------
logged <- deconv_kde(~ log(w), error_normal(sd = 0.1), data = d)
expect_identical(predict(logged, d[1:2, ]), predict(logged, log(w[1:2])))
expect_identical(predict(fit, d[1:2, ]), predict(fit, x = w[1:2]))
