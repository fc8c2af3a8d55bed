# Extracted from test-session.R:15

# test -------------------------------------------------------------------------
mine <- errorCondition("my own", class = "mine")
expect_identical(expect_error(deconv_kde(w, normal, function(x) stop(mine))), mine)
expect_identical(expect_error(deconv_kde(w, error_custom(function(t) stop(mine), sd = 1))), mine)
