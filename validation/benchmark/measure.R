# Times each row of a table of R code. Arguments: the working folder, and packages to attach.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
for (package in arguments[-1]) library(package, character.only = TRUE)
jobs <- read.csv(file.path(folder, "jobs.csv"))

# Starting Python is not part of any job.
if (exists("deconv_kde")) invisible(deconv_kde(1:9, error_normal(sd = 0)))

data_of <- function(n) {
  scope <- new.env()
  for (file in list.files(file.path(folder, n), full.names = TRUE)) {
    scope[[basename(file)]] <- readBin(file, "double", file.size(file) / 8)
  }
  scope$path <- file.path(folder, "saved")
  if (exists("error_normal")) scope$normal <- error_normal(sd = 1)
  scope
}

best_seconds <- function(code, scope) {
  call <- str2lang(code)
  times <- numeric()
  # The first call may load code, so it counts only when it is too slow to repeat.
  while (length(times) < 2 && sum(times) < 4 || sum(times[-1]) < 0.25 && sum(times) < 4) {
    start <- Sys.time()
    suppressWarnings(suppressMessages(eval(call, scope)))
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}

for (n in unique(jobs$n)) {
  scope <- data_of(n)
  for (row in which(jobs$n == n)) {
    jobs$seconds[row] <- tryCatch(best_seconds(jobs$code[row], scope), error = function(e) {
      message("Failed at n = ", n, ": ", jobs$code[row], ": ", conditionMessage(e))
      NA
    })
  }
}
write.csv(jobs, file.path(folder, "times.csv"), row.names = FALSE)
