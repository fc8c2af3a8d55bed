# The coefficients of any fit that has them, and its likelihood.

has_coefficients <- function(fit) inherits(fit, "deconv_glm") || !is.null(fit[["coef.names"]])

with_covariates <- function(object) {
  if (!inherits(object, "deconv") || !has_coefficients(object)) {
    refuse(entry_point(),
           "() needs a fit with covariates, as in deconv_mle(sbp ~ age + sex, data, ",
           "error). Without them, see mean(fit, interval = \"confidence\") and summary(fit).")
  }
  object
}

# One named row for each, with the columns of Python's `params_table`, and for a GLM `naive`.
coefficient_table <- function(object, alpha = 0.05) {
  glm <- inherits(with_covariates(object), "deconv_glm")
  table <- as.matrix(ask(object, step(if (glm) "summary_frame" else "params_table", alpha)))
  `rownames<-`(table, object[["coef.names"]] %||% ask(object, step("model.exog_names")))
}

coef.deconv <- function(object, complete = TRUE, ...) {
  no_others(...)
  table <- coefficient_table(object)
  stats::setNames(table[, "coef"], rownames(table))
}

vcov.deconv <- function(object, complete = TRUE, ...) {
  columns <- ask(with_covariates(object), step("cov_params"), list(...))
  `rownames<-`(as.matrix(columns), names(columns))
}

sigma.deconv <- function(object, ...) {
  estimates(with_covariates(object), step("residual_std"), "get_residual_std", ...)
}

confint.deconv <- function(object, parm = NULL, level = 0.95, ..., alpha = alpha_of(level)) {
  # For a curve or a density, numbers are values of X.
  at_points <- !is.null(object[["x"]]) && (!has_coefficients(object) || is.numeric(parm))
  limits <- if (at_points) {
    predict.deconv(object, parm, interval = "confidence", alpha = alpha, ...)[, -1, drop = FALSE]
  } else {
    no_others(...)
    table <- coefficient_table(object, alpha)
    if (is.character(parm) && !all(parm %in% rownames(table))) {
      refuse("parm must be among ", toString(rownames(table)), ".", class = "deconv_value_error")
    }
    table[parm %||% TRUE, c("ci_lower", "ci_upper"), drop = FALSE]
  }
  `colnames<-`(limits, percent(c(alpha / 2, 1 - alpha / 2), " %"))
}

logLik.deconv <- function(object, ...) {
  no_others(...)
  found <- ask(object, step(".likelihood"))
  if (is.null(found)) {
    refuse("A kernel estimate has no likelihood. Use deconv_mle(), or deconv_reg() without bw.")
  }
  structure(found$logLik, df = found$df, nobs = object$n, class = "logLik")
}
