# R's own model matrices, and what evaluates a fit's formula again on new data.

# For the terms of `formula`, which are among those of `input`.
design_of <- function(input, formula) {
  terms <- stats::delete.response(stats::terms(formula))
  variables <- function(terms) as.list(attr(terms, "variables"))[-1]
  own <- vapply(variables(terms), function(variable) {
    Position(function(each) identical(each, variable), variables(input$terms))
  }, 0)
  terms <- structure(terms, predvars = attr(input$terms, "predvars")[c(1, own + 1)],
                     dataClasses = attr(input$terms, "dataClasses")[own])
  frame <- as_frame(Map(as_covariate, input$columns[own], names(input$columns)[own]), terms)
  used <- input$variables[only(free_variables(attr(terms, "predvars")), names(input$variables))]
  levels <- stats::.getXlevels(terms, frame)
  if (length(single <- names(levels)[lengths(levels) < 2])) {
    refuse(single[1], " has only one value in the rows that are used. Leave it out of the formula.",
           class = "deconv_value_error")
  }
  matrix <- stats::model.matrix(terms, frame)
  design <- list(terms = terms, levels = levels, contrasts = attr(matrix, "contrasts"),
                 variables = names(used), units = units_of(used))
  list(design = design, matrix = `rownames<-`(matrix, NULL), variables = used)
}

as_covariate <- function(value, name) {
  if (inherits(value, "integer64")) numbers(value, name)
  # droplevels() would also drop contrasts that the user set.
  if (is.factor(value) && !all(levels(value) %in% value)) droplevels(value) else bare(value)
}

units_of <- function(variables) {
  units <- lapply(variables, unit_of)
  units[lengths(units) > 0]
}

# For the covariates that are among the terms of `input`, or else in the argument `table`.
covariates_in <- function(input, formula, table) {
  if (!is.null(formula) && !is.null(table)) refuse("Name all the covariates in the formula.")
  if (!is.null(table)) {
    input <- formula_frame(stats::as.formula("~ .", baseenv()), named_columns(table))
    formula <- input$formula
  }
  if (is.null(formula)) return(NULL)
  if (!is.null(attr(stats::terms(formula), "offset"))) {
    refuse("This model takes no offset. Subtract it from the left side of the formula.")
  }
  # A level that only incomplete rows have would make a column of zeros.
  complete <- stats::complete.cases(as_frame(those(function(x) NCOL(x) == 1, input$columns)))
  if (is.null(input$options[["subject"]])) input$columns <- without_levels(input$columns, complete)
  design_of(input, formula)
}

without_levels <- function(columns, complete) {
  if (all(complete)) return(columns)
  lapply(columns, function(x) if (is.factor(x) || is.character(x)) replace(x, !complete, NA) else x)
}

named_columns <- function(values) {
  frame <- if (is.null(dim(values)) && !is.list(values)) {
    list2DF(list(values))
  } else {
    as.data.frame(values)
  }
  if (is.null(colnames(values)) && !is.list(values)) names(frame) <- paste0("x", seq_along(frame))
  frame
}

# The variables of `expression`, which only `newdata` may supply. `source` is a fit or a design.
new_variables <- function(newdata, expression, source, units, home) {
  free <- free_variables(expression)
  # Fits of 0.2.0 do not say which variables had a value for each row.
  known <- source[["variables"]] %||%
    free[vapply(free, function(name) length(free) == 1 || !exists(name, home), NA)]
  needed <- only(free, c(known, if (is.null(source[["variables"]])) names(newdata)))
  lapply(stats::setNames(nm = needed), function(name) {
    with_unit(new_column(newdata, name), units[[name]], name)
  })
}

new_column <- function(newdata, name) {
  if (!name %in% names(newdata)) {
    refuse("newdata has no column ", dQuote(name, FALSE), ", which the fit needs. It has ",
           toString(dQuote(names(newdata), FALSE)), ".", class = "deconv_value_error")
  }
  without_codes(newdata[[name]])
}

# The fit's mismeasured term at new data.
new_term <- function(fit, newdata) {
  home <- environment(fit[["formula"]]) %||% globalenv()
  eval(fit[["term"]], new_variables(newdata, fit[["term"]], fit, fit$units$variables, home), home)
}

# Values of X, from a vector or a data frame.
points_in <- function(newdata, fit) {
  if (is.null(newdata)) return(fit[["x"]])
  points <- newdata
  if (is.list(newdata)) {
    name <- fit$data.name
    points <- if (name %in% names(newdata)) {
      new_column(newdata, name)
    } else if (!is.null(fit[["term"]])) {
      new_term(fit, newdata)
    } else {
      new_column(newdata, sub("^[[:alnum:]._]+[$]", "", name))
    }
    if (NCOL(points) > 1) refuse("newdata must give one value of X per row. Pass a vector.")
    points <- drop(points)
  }
  in_unit(points, fit$units[["x"]], "newdata")
}

# The model matrix at new values, with any offset as an attribute.
design_matrix <- function(design, values) {
  terms <- design$terms
  values <- new_variables(values, attr(terms, "predvars"), design, design$units, environment(terms))
  frame <- tryCatch({
    frame <- stats::model.frame(terms, values, xlev = design$levels, na.action = stats::na.pass)
    stats::.checkMFClasses(attr(terms, "dataClasses"), frame)
    # The design has the contrasts. A column's own could name any function, in a loaded fit.
    as_frame(lapply(lapply(frame, bare), `attr<-`, "contrasts", NULL), terms)
  }, error = function(problem) {
    refuse("The covariates do not fit: ", conditionMessage(problem), class = "deconv_value_error")
  })
  structure(stats::model.matrix(terms, frame, contrasts.arg = design$contrasts),
            offset = stats::model.offset(frame))
}

# New data as they are, for a fit whose formula is Python's.
as_columns <- function(values) Map(as_labels, values, names(values), names(values))
