# Extracted from test-session.R:52

# test -------------------------------------------------------------------------
expected <- confint(fit, 9)
for (h in 1:20) deconv_kde(w, normal, h)
expect_identical(confint(fit, 9), expected)
