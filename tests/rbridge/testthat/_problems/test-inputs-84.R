# Extracted from test-inputs.R:84

# test -------------------------------------------------------------------------
name <- "stop('größe') $\\"
named <- deconv_kde(reformulate(deparse(as.name(name), backtick = TRUE)), normal,
                      data = setNames(d["w"], name))
expect_identical(named$data.name, name)
expect_identical(summary(named)$rows[["Variable"]], name)
expect_identical(predict(named, setNames(data.frame(1, 9), c("a", name))), predict(fit, 9))
