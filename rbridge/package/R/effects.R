# How much true values vary, which units are high, how many are null, and which peaks are real.

mean.deconv <- function(x, ...) estimates(x, step("mean"), "get_mean", ...)

std <- function(object, ...) estimates(object, step("std"), "get_std", ...)

spike <- function(object, ..., se.fit = FALSE) {
  share <- estimates(object, step("get_spike"), "get_spike", ..., se.fit = TRUE)
  if (se.fit) share else share$fit
}

modes <- function(object) ask(object, step("modes"))

get_posterior <- function(object, w = NULL, ..., level = 0.95, alpha = alpha_of(level)) {
  if (is_joint(object)) return(joint_posterior(object, w, ...))
  if (length(covariates_among(w, object))) {
    refuse("New rows with covariates of their own cannot be ranked. Use posterior_mean(fit, ",
           "newdata) or augment(fit, newdata = ), or get_posterior(given(fit, ...), w).")
  }
  points <- if (!is.null(w)) as_array(points_in(w, a_fit(object)), "w")
  source <- list(fit = object, w = points, names = names_of(w), options = list(...))
  table <- of_units(source, step("summary_frame", alpha))
  structure(lapply(table, unit_rows(source, nrow(table))), source = source, alpha = alpha,
            class = "deconv_posterior")
}

# The table is plain data. Any other answer is asked of the fit again.
of_units <- function(source, steps, options = list()) {
  ask(source$fit, c(step("get_posterior", source[["w"]]), steps), c(source$options, options))
}

unit_rows <- function(source, count) {
  if (is.null(source[["w"]])) per_row_of(source$fit, count) else function(x) named(x, source$names)
}

as.data.frame.deconv_posterior <- function(x, row.names = NULL, optional = FALSE, ...,
                                           stringsAsFactors) {
  no_others(...)
  `row.names<-`(list2DF(lapply(x, unname)), row.names %||% unique_names(names(x$mean)))
}

cbind.deconv_posterior <- function(..., deparse.level = 1) data.frame(..., check.names = FALSE)

head.deconv_posterior <- function(x, ...) utils::head(as.data.frame(x), ...)

print.deconv_posterior <- function(x, n = 20, digits = 3, ...) {
  print(utils::head(as.data.frame(x), n), digits = digits, ...)
  if (length(x$mean) > n) cat("and", length(x$mean) - n, "more rows: see as.data.frame()\n")
  invisible(x)
}

confint.deconv_posterior <- function(object, parm = TRUE, level = 0.95, ...,
                                     alpha = alpha_of(level)) {
  source <- attr(object, "source")
  limits <- of_units(source, step("conf_int", alpha), list(...))
  colnames(limits) <- percent(c(alpha / 2, 1 - alpha / 2), " %")
  unit_rows(source, nrow(limits))(limits)[parm, , drop = FALSE]
}

unit_prob <- function(object, lower, upper, ...) {
  source <- attr(object, "source")
  ends <- in_own_units(list(lower = lower, upper = upper), source$fit$units)
  shares <- of_units(source, step("prob", ends$lower, ends$upper), list(...))
  unit_rows(source, length(shares))(shares)
}

plot.deconv_posterior <- function(x, ..., labels = NULL, legend = TRUE, add = FALSE) {
  draw_chart(units_chart(x, labels), graphical_only(...), legend, add)
  invisible(x)
}

units_chart <- function(x, labels) {
  source <- attr(x, "source")
  fit <- source$fit
  chart <- of_units(source, step("chart", attr(x, "alpha")))
  own <- is.null(source[["w"]])
  if (own && (is.null(fit[["rows"]]) || isTRUE(fit[["by_subject"]])) && is.null(labels)) {
    return(chart)
  }
  # Python names the units by subject, or by their positions from zero.
  rows <- if (own && isTRUE(fit[["by_subject"]])) {
    match(chart$row_names, names(x$mean))
  } else {
    as.numeric(chart$row_names) + 1
  }
  if (own && isTRUE(fit[["domain"]]) && is.null(fit[["by_subject"]])) {
    rows <- match(rows, fit$subset)
  }
  if (own && !is.null(fit[["subset"]]) && identical(length(labels), fit$total)) {
    labels <- labels[fit$subset]
  }
  labels <- labels %||% if (own) fit[["row.names"]] else source$names
  chart$row_names <- if (is.null(labels)) rows else labels[rows]
  chart
}
