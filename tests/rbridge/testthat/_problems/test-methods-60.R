# Extracted from test-methods.R:60

# prequel ----------------------------------------------------------------------
drawn <- function(code) {
  pdf(NULL)
  on.exit(dev.off())
  dev.control("enable")
  code
  calls <- lapply(recordPlot()[[1]], function(entry) as.list(entry[[2]]))
  split(lapply(calls, `[`, -1), vapply(calls, function(call) call[[1]]$name, ""))
}
has_curve <- function(calls, y) any(vapply(calls$C_plotXY, function(call) identical(call[[1]]$y, y), NA))

# test -------------------------------------------------------------------------
local <- deconv_kde(d[1:2], bw = "ipid1", family = "normal")
expect_true(has_curve(drawn(plot(local, "bandwidth")), local$bw))
expect_true(has_curve(drawn(plot(fit, "criterion")), deconv_call(fit, "selection")$criterion))
