# Adds the seconds to each row of a table of R code. Arguments: the table, and packages to attach.
arguments <- commandArgs(trailingOnly = TRUE)
table <- arguments[1]
for (package in arguments[-1]) library(package, character.only = TRUE)
tasks <- read.csv(table)

# Starting Python is not part of any job.
if (exists("deconv_kde")) invisible(deconv_kde(1:9, error_normal(sd = 0)))

data_of <- function(n) {
  scope <- new.env()
  for (file in list.files(file.path(dirname(table), n), full.names = TRUE)) {
    parts <- strsplit(basename(file), ".", fixed = TRUE)[[1]]
    values <- readBin(file, "double", file.size(file) / 8)
    scope[[parts[1]]] <- if (length(parts) > 2) array(values, as.integer(parts[-1])) else values
  }
  scope$path <- paste0(table, ".saved")
  if (exists("error_normal")) scope$normal <- error_normal(sd = 1)
  scope
}

# R's processor clock counts whole milliseconds, so the wall clock times the quick calls.
seconds <- function(call, scope) {
  processor <- function() sum(proc.time()[c("user.self", "sys.self")])
  before <- processor()
  start <- Sys.time()
  suppressWarnings(suppressMessages(eval(call, scope)))
  wall <- as.numeric(Sys.time() - start, units = "secs")
  used <- processor() - before + 0.002
  # A call that mostly waits has handed its work to another process, as reg_deconvolve does.
  if (wall > 3 && used < wall / 4) wall else min(wall, used)
}

# The same rule as in timer.py.
best_seconds <- function(code, scope) {
  times <- numeric()
  while (sum(times) < 3 && sum(times[-1]) < 0.25) times <- c(times, seconds(str2lang(code), scope))
  min(times)
}

for (n in unique(tasks$n)) {
  scope <- data_of(n)
  for (row in which(tasks$n == n)) {
    tasks$seconds[row] <- tryCatch(best_seconds(tasks$code[row], scope), error = function(e) {
      message("Failed at n = ", n, ": ", tasks$code[row], ": ", conditionMessage(e))
      NA
    })
  }
}
write.csv(tasks, table, row.names = FALSE)
