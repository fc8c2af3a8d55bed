# The rows that a fit used, and values that line up with them.

# Among those of the subset.
kept_rows <- function(fit) {
  rows <- ask(fit, step(".rows")) + 1
  if (isTRUE(fit[["domain"]])) match(rows, fit$subset) else as.integer(rows)
}

# Values for the rows that were used, with their names, and NA in the others unless na.omit was
# asked for. Those of a long table are named by subject.
per_row <- function(fit, values) per_row_of(fit, NROW(values))(values)

per_row_of <- function(fit, count) {
  rows <- fit[["rows"]]
  index <- NULL
  row_names <- fit[["row.names"]]
  if (is.null(rows) || isTRUE(fit[["by_subject"]])) {
    row_names <- ask(fit, step(".rows"))
    # Of a fit made in Python, numbers are only positions.
    if (is.numeric(row_names)) {
      row_names <- if (isTRUE(fit[["by_subject"]])) sprintf("%.15g", row_names)
    }
  } else if (count < rows && isTRUE(fit[["omit"]])) {
    row_names <- (row_names %||% seq_len(rows))[kept_rows(fit)]
  } else if (count < rows) {
    index <- match(seq_len(rows), kept_rows(fit))
  }
  function(values) named(if (is.null(index)) values else at_rows(values, index), row_names)
}

named <- function(values, names) {
  if (length(names) != NROW(values)) return(values)
  if (is.null(dim(values))) `names<-`(values, names) else `rownames<-`(values, names)
}

formula.deconv <- function(x, ...) {
  no_others(...)
  x[["formula"]] %||% refuse("The fit has no formula. Fit it with one, such as ~ w or y ~ w.")
}

terms.deconv <- function(x, ...) stats::terms(formula.deconv(x), ...)

model.frame.deconv <- function(formula, ...) {
  no_others(...)
  formula[["model"]] %||% refuse("The fit has no model frame. Only a whole fit made in R has one, ",
                                 "and deconv_save() and without_data() leave it out.")
}

weights.deconv <- function(object, ...) {
  no_others(...)
  stats::napredict(object[["na.action"]], model.frame.deconv(object)[["(weights)"]])
}

nobs.deconv <- function(object, use.fallback = FALSE, ...) {
  no_others(...)
  object$n
}

# Of a distribution, the corrected values and the errors that they imply.
fitted.deconv <- function(object, ...) {
  if (is_regression(object)) {
    return(per_row(object, ask(object, step("fittedvalues"), list(...))))
  }
  if (is_joint(object)) get_posterior(object, NULL, ...)$mean else posterior_mean(object, NULL, ...)
}

residuals.deconv <- function(object, type = "response", ...) {
  type <- one_of(type, "type", c("response", if (is_regression(object)) "pearson"))
  if (type == "pearson") return(per_row(object, ask(object, step("resid_pearson"), list(...))))
  fitted <- fitted.deconv(object, ...)
  `attributes<-`(per_row(object, ask(object, step(".observed"))) - fitted, attributes(fitted))
}

is_regression <- function(fit) inherits(fit, c("deconv_reg", "deconv_glm"))

is_joint <- function(fit) inherits(fit, "deconv_joint")

one_of <- function(value, name, choices) {
  chosen <- if (is.character(value) && length(value)) choices[pmatch(value[1], choices)] else NA
  if (is.na(chosen)) {
    refuse(name, " must be ", paste(dQuote(choices, FALSE), collapse = " or "), " for this fit.",
           class = "deconv_value_error")
  }
  chosen
}
