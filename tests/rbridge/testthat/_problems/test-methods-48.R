# Extracted from test-methods.R:48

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
calls <- drawn(plot(fit, band = "simultaneous", level = 0.8, main = quote(alpha), lty = 3, col = 2))
