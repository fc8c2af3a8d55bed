# Describing a fit, and reaching the rest of its Python results.

# After the dots, so that an option such as `n` is not taken for the start of "name".
deconv_call <- function(..., object, name) {
  others <- list(...)
  loose <- which(!nzchar(names(others) %||% character(length(others))))
  taken <- utils::head(loose, missing(object) + missing(name))
  if (length(taken) < missing(object) + missing(name)) {
    refuse("Give a fit, and the name of an answer.")
  }
  if (missing(object)) object <- others[[taken[1]]]
  if (missing(name)) name <- others[[taken[length(taken)]]]
  if (!is.character(name) || !length(name)) refuse("name must be text, such as \"selection\".")
  steps <- do.call(c, lapply(name, step))
  steps[[1]] <- unname(others[except(loose, taken)])
  ask(object, steps, others[except(seq_along(others), loose)])
}

ask <- function(object, steps, options = list()) {
  python(a_fit(object), steps, in_own_units(options, object[["units"]]))
}

a_fit <- function(object) {
  if (!inherits(object, c("deconv", "deconv_object"))) {
    refuse("Expected a fit, such as deconv_kde() returns, but got a ", class(object)[1], ".")
  }
  object
}

print.deconv <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_heading(x)
  count <- format(x$n, big.mark = ",", scientific = FALSE)
  unit <- if (!is.null(x$units[["x"]])) paste(" in", unit_text(x$units$x))
  cat("Data: ", x$data.name, unit, " (", count, " obs.)\n", sep = "")
  if (!is.null(x[["bw"]])) {
    span <- paste(unique(signif(range(x$bw), digits)), collapse = " to ")
    cat("Bandwidth: ", span, " (", x$bw_method, ")\n", sep = "")
  }
  invisible(x)
}

print_heading <- function(x) {
  writeLines(c(x$title, "", if (!is.null(x[["call"]])) c("Call:", deparse(x$call, nlines = 5), "")))
}

summary.deconv <- function(object, ...) {
  parts <- ask(object, step("summary"), list(...))
  found <- list(title = parts$title, rows = unlist(parts$rows), notes = as.character(parts$notes),
                statistics = unlist(glance.deconv(object)), estimates = main_estimates(object))
  if (has_coefficients(object)) {
    table <- coefficient_table(object)
    letter <- if ("t" %in% parts$headings) "t" else "z"
    headings <- c(naive = "Naive", coef = "Estimate", std_err = "Std. Error",
                  statistic = paste(letter, "value"), pvalue = sprintf("Pr(>|%s|)", letter))
    if ("naive" %in% colnames(table)) {
      headings[c("statistic", "pvalue")] <- c("Statistic", "p-value")
    }
    headings <- headings[names(headings) %in% colnames(table)]
    found$coefficients <- `colnames<-`(table[, names(headings), drop = FALSE], unname(headings))
  }
  found$na.action <- object[["na.action"]]
  structure(found, class = "summary.deconv")
}

print.summary.deconv <- function(x, ...) {
  rows <- paste(format(paste0(names(x$rows), ":")), x$rows)
  if (!is.null(x$na.action)) rows <- c(rows, paste0("(", stats::naprint(x$na.action), ")"))
  writeLines(c(x$title, "", rows, if (!is.null(x$coefficients)) ""))
  if (!is.null(x$coefficients)) {
    k <- ncol(x$coefficients)
    stats::printCoefmat(x$coefficients, cs.ind = 1:(k - 2), tst.ind = k - 1, has.Pvalue = TRUE, ...)
  }
  if (length(x$notes)) writeLines(c("", strwrap(x$notes)))
  invisible(x)
}

as.data.frame.summary.deconv <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(x$estimates, row.names = row.names)
}

# data.frame() passes stringsAsFactors to every method.
as.data.frame.deconv <- function(x, row.names = NULL, optional = FALSE, ..., stringsAsFactors) {
  as.data.frame(ask(x, step("to_frame"), list(...)), row.names = row.names)
}

bw_at <- function(object, x) {
  named(ask(object, step("bw_at", values_of_x(object, x, "x"))), names(x))
}

simulate.deconv <- function(object, nsim = 1, seed = NULL, ...) {
  ask(object, step("rvs", nsim), list(rng = seed, ...))
}
