# Extracted from test-methods.R:27

# test -------------------------------------------------------------------------
expect_identical(colnames(confint(fit, 9, level = 0.9)), c("5 %", "95 %"))
