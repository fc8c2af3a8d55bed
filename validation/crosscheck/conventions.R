# How our inputs are put to the peers.

# decon's name for the error also chooses the kernel.
decon_error <- function(family, kernel = "fourier-triweight") {
  if (family == "laplace") "laplacian" else if (kernel == "gaussian") "snormal" else "normal"
}

# decon takes the Laplace scale, although its manual says the sd.
decon_sig <- function(sd, family) if (family == "normal") sd else sd / sqrt(2)

deconvolve_kernel <- function(kernel) {
  c("fourier-triweight" = "default", gaussian = "normal", sinc = "sinc")[[kernel]]
}

# deconvolve mishandles a vector of sds, so each row gets its own characteristic function.
deconvolve_cf <- function(sd, family) lapply(sd, function(s) function(t) error_cf(t, s, family))

# The first bandwidth that deconvolve tries, and the step to each of the next 100.
deconvolve_grid <- function(w, kernel, top = diff(range(w)) / 10) {
  k <- deconvolve:::kernel(deconvolve_kernel(kernel))
  first <- (8 * sqrt(pi) * k$rk / (3 * k$muk2^2 * length(w)))^0.2 * stats::sd(w) / 3
  list(first = first, step = (top - first) / 100)
}

# NaN stands for a call that stops with an error.
attempt <- function(call) tryCatch(call, error = function(e) NaN)

# A local selection, thinned for the record. Each criterion spans many orders of magnitude, so it
# is given in units of its peak at each candidate.
thinned <- function(found, m, x, pilot) {
  result <- list(pilot = pilot, bw = found$bw)
  result$density <- mapply(function(x, h) estimate(m, x, h), x, found$bw)[seq(1, length(x), 4)]
  for (name in setdiff(names(found), "bw")) {
    peak <- apply(abs(found[[name]]), 2, max)
    result[[paste0(name, "_peak")]] <- peak
    result[[name]] <- t(found[[name]][c(20, 40, 60), ]) / peak
  }
  result
}

# The same for a call that may take R down with it, which therefore gets a process of its own.
attempt_apart <- function(call) {
  file <- tempfile()
  saveRDS(call, file)
  code <- "cat(eval(readRDS(commandArgs(TRUE))))"
  answer <- system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(code), file),
    stdout = TRUE, stderr = FALSE
  )
  if (is.null(attr(answer, "status"))) as.numeric(answer) else NaN
}
