# Extracted from test-inputs.R:75

# test -------------------------------------------------------------------------
expect_error(deconv_kde(w), "error must be an error model")
expect_error(deconv_kde(w, 0.8), "error must be an error model")
expect_error(deconv_kde(~w, d), "error must be an error model")
expect_error(deconv_kde(d[1:2], normal), "leave out error=")
expect_error(deconv_kde(w, normal, kernal = "sinc"), "'kernal'. Choose from kernel")
expect_error(deconv_kde(w, normal, "pi", "sinc"), "must be named")
expect_error(deconv_kde(w, normal, bw_selector("Nothing")), "Choose from.*PlugIn")
expect_error(deconv_kde(w, normal, bw_selector("PlugIn", stage = 1)), "Choose from stages")
expect_error(error_laplace(1), "Name the error's spread")
expect_error(posterior(w, 1), "Expected a fit")
expect_error(deconv_call(fit, "nothing"), "Choose from.*selection")
