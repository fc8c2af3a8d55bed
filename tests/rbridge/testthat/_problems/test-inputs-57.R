# Extracted from test-inputs.R:57

# test -------------------------------------------------------------------------
expect_error(deconv_kde(5, normal), "Too few observations")
expect_error(deconv_kde(numeric(), normal), "Too few observations")
expect_error(deconv_kde(w, normal, weights = 1), "length of weights is 1")
expect_error(deconv_kde(w, error_normal(sd = 1:2)), "length of the error sd is 2")
expect_identical(predict(fit, numeric()), numeric())
