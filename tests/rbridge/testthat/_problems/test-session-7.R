# Extracted from test-session.R:7

# test -------------------------------------------------------------------------
problem <- expect_error(deconv_kde(w, normal, -1), class = "deconv_value_error")
expect_s3_class(problem, "deconv_error")
expect_identical(conditionMessage(problem), "bw must be positive and finite, but is -1.")
for (again in 1:2) {
    warned <- expect_warning(deconv_kde(rep(c(0, 1, pi), 50), error_normal(sd = 0), "cv"),
                             class = "deconv_convergence_warning")
  }
