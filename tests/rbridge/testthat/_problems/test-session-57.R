# Extracted from test-session.R:57

# test -------------------------------------------------------------------------
path <- tempfile()
deconv_save(fit, path)
