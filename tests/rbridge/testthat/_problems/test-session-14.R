# Extracted from test-session.R:14

# test -------------------------------------------------------------------------
mine <- errorCondition("my own", class = "mine")
expect_identical(expect_error(deconv_kde(w, normal, function(x) stop(mine))), mine)
