# Regression curves: their exact covariates and slopes.

predict.deconv_reg <- function(object, newdata = x, interval = "none", ..., x = NULL,
                               covariates = NULL, deriv = 0) {
  if (!isTRUE(deriv %in% 0:1)) refuse("deriv must be 0 for the curve, or 1 for its slope.")
  # Only the kernel estimator has a raw form, and it has neither covariates nor slopes.
  if ("raw" %in% ...names() && is.null(covariates) && !deriv) {
    return(predict.deconv(object, newdata, interval, ...))
  }
  names <- if (deriv) c("derivative", "get_derivative") else c("predict", "get_prediction")
  from_python <- !any(c("rows", "formula", "design") %in% names(object))
  at <- if (from_python && is.list(newdata) && is.null(covariates)) {
    list(as_columns(newdata))
  } else {
    if (is.null(covariates) && is.list(newdata) && has_coefficients(object)) covariates <- newdata
    list(as_array(points_in(newdata, object), "newdata"),
         if (!is.null(covariates)) regressors_at(object, covariates))
  }
  estimates(object, step(names[1], arguments = at), names[2], interval = interval, ...,
            .labels = names_of(newdata))
}

# A formula for the terms after the first, if there are any.
other_terms <- function(formula) {
  if (is.null(formula)) return(NULL)
  terms <- stats::terms(formula)
  labels <- labels(terms)
  if (!attr(terms, "intercept") && length(labels) > 1 || !is.null(attr(terms, "offset"))) {
    refuse("A curve's formula needs its intercept, and takes no offset.")
  }
  if (length(labels) < 2) return(NULL)
  variables <- lapply(labels, function(label) free_variables(str2lang(label)))
  shared <- vapply(variables[-1], function(each) all(variables[[1]] %in% each), NA)
  if (any(shared) && !grepl("[$[]", labels[1])) {
    refuse("The term ", labels[-1][shared][1], " is made from ", labels[1], ", which has the ",
           "error, but only the first term may be.")
  }
  stats::reformulate(labels[-1], env = environment(formula))
}

regressors_at <- function(object, values) {
  if (!has_coefficients(object)) refuse("The fit has no covariates. Leave covariates= out.")
  if (!is.list(values)) values <- named_columns(values)
  if (is.null(object[["design"]])) return(as_columns(values))
  regressors(design_matrix(object$design, values))
}

# The columns of a model matrix, but for its intercept.
regressors <- function(matrix) {
  lapply(stats::setNames(nm = colnames(matrix)[-1]), function(name) as_array(matrix[, name], name))
}
