# Regression on mismeasured covariates. R evaluates the formula, at any true values Python asks.

deconv_glm <- function(formula, data = NULL, error = NULL, family = stats::gaussian, ...,
                       weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("deconv_glm", c("formula", "data", "error", "family"))
  formula <- asked$own[["formula"]]
  if (!inherits(formula, "formula") || length(formula) != 3) {
    refuse("formula must have a response, as in y ~ w + age.")
  }
  formula <- stats::formula(stats::terms(formula, data = asked$data))
  long <- !is.null(asked$options[["subject"]])
  measured <- measured_in(asked$own[["error"]], formula, asked$data, long)
  readings <- lapply(measured, `[[`, "readings")
  whole <- formula
  # As a term, an offset from the data also applies to new data.
  offset <- asked$call[["offset"]]
  if (is.character(offset)) offset <- as.name(offset)
  if (names_column(offset, asked$data)) {
    whole[[3]] <- call("+", formula[[3]], call("offset", offset))
    asked$options$offset <- NULL
  }
  # An error can carry a reading to where a term is undefined, though the true value is not there.
  frame <- suppressWarnings(formula_frame(
    whole, utils::modifyList(as.list(asked$data), readings), NROW(readings[[1]])
  ))
  input <- read_rows(asked, frame, lapply(measured, `[[`, "error"))
  input$formula <- formula
  fit_glm(input, whole, asked$own[["family"]] %||% stats::gaussian)
}

fit_glm <- function(input, formula, family) {
  names <- names(input$errors)
  complete <- complete_rows(input, names)
  input$columns[-1] <- without_levels(input$columns[-1], complete)
  design <- design_of(input, formula)$design
  y <- input$columns[[1]]
  if (NCOL(y) != 1) refuse("The response must be one column. Give each trial a row of its own.")
  label <- names(input$columns)[1]
  # Python holds each row's number in place of its exact covariates.
  rows <- replace(seq_along(complete), !complete, NA)
  if (!is.null(subject <- input$options[["subject"]])) {
    exact <- input$variables[except(names(input$variables), names)]
    exact <- lapply(exact, at_rows, which(complete))
    rows[complete] <- rows[complete][first_rows(subject[complete], exact)]
  }
  offset <- stats::model.offset(as_frame(lapply(input$columns, bare), input$terms))
  if (!is.null(offset)) input$options$offset <- offset + (bare(input$options[["offset"]]) %||% 0)
  input$options$terms <- columns_at(design, input$variables)
  errors <- Map(function(error, name) {
    # With its columns' names, for Python's messages.
    if (error$class == "Replicates" && is.matrix(error$options$columns)) {
      error$options$columns <- as_table(error$options$columns, name)
    }
    error_in_units(error, list(x = design$units[[name]], error = design$units[[name]]))
  }, input$errors, names)
  limits <- input$options[["censored"]]
  input$options$censored <- if (is.list(limits) && !is.null(names(limits))) {
    in_named_units(limits, design$units, "censored")
  } else {
    in_unit(limits, design$units[[names[1]]], "censored")
  }
  if (!all(complete) && input$action == "fail" && is.null(input$rows$domain)) refuse_missing(input)
  model <- step("DeconvGLM", as_labels(if (is.logical(y)) y + 0 else bare(y), label, label),
                as_table(list2DF(c(list(.row = rows), lapply(input$variables[names], bare))),
                         "data"),
                errors, family_names(family))
  units <- list(response = unit_of(y), exposure = unit_of(input$options[["exposure"]]))
  fit_rows(input, model, list(endog = enc2utf8(label)),
           list(design = design, units = units[lengths(units) > 0],
                exact = input$variables[except(design$variables, names)]))
}

# Python keeps no R function, so a fit that it has read back is given its formula's again.
with_terms <- function(fit) {
  if (inherits(fit, "deconv_glm") && !is.null(fit[["design"]])) {
    step(".with_terms", columns_at(fit$design, fit[["exact"]]))
  }
}

# A term with a mismeasured variable counts by its variables.
complete_rows <- function(input, names) {
  terms <- lapply(as.list(attr(input$terms, "predvars"))[-1], free_variables)
  mismeasured <- vapply(terms, function(variables) any(variables %in% names), NA)
  variables <- input$variables[only(unlist(terms[mismeasured]), names(input$variables))]
  stats::complete.cases(as_frame(c(input$columns[!mismeasured], variables)))
}

# Python would name only the stand-in for the covariates.
refuse_missing <- function(input) {
  for (name in names(Filter(anyNA, Filter(is.atomic, input$variables)))) {
    refuse("There are missing values (NA) in ", name,
           ". Pass na.rm = TRUE to leave those rows out.",
           class = "deconv_value_error")
  }
}

# In a long table, the first row of each row's subject. It stands for the subject's covariates.
first_rows <- function(subject, exact) {
  first <- match(subject, subject)
  for (name in names(exact)) {
    differs <- as.matrix(exact[[name]] != at_rows(exact[[name]], first))
    varies <- which(rowSums(differs) > 0 & !is.na(subject))
    if (length(varies)) {
      refuse(name, " must be constant within a subject, but varies for subject ",
             as.character(subject[varies[1]]), ".", class = "deconv_value_error")
    }
  }
  first
}

# For each mismeasured covariate, its readings and its error model.
measured_in <- function(errors, formula, data, long) {
  if (!is_error_list(errors) || sum(nzchar(names(errors))) < length(errors)) {
    refuse("error must name each mismeasured column, as in list(w = error_normal(sd = 0.5))",
           if (long) ' or list(w = error_replicates("w"))', ".")
  }
  covariates <- free_variables(formula[[3]])
  if (length(absent <- except(names(errors), covariates))) {
    refuse("error names ", dQuote(absent[1], FALSE), ", which is not a covariate. Choose from ",
           toString(covariates), ".", class = "deconv_value_error")
  }
  Map(function(error, name) {
    error <- error_in(error, data)
    own <- function() evaluate_in(as.name(name), data, environment(formula))
    if (error$class != "Replicates") return(list(error = error, readings = own()))
    table <- error$options$columns
    error$options$columns <- name
    if (long) return(list(error = error, readings = own()))
    if (NCOL(table) < 2) {
      if (!name %in% names(data) && !exists(name, environment(formula))) {
        refuse("The data have no column ", name, ", so its replicates must be a table, as in ",
               "error_replicates(cbind(first, second)).")
      }
      table <- list2DF(`names<-`(list(own(), drop(table)), c(name, "")))
    }
    unit <- unit_of(table)
    labels <- colnames(table)
    table <- numbers(in_unit(table, unit, name), "The replicates", quiet = FALSE)
    error$options$columns <- `colnames<-`(table, labels)
    list(error = error, readings = with_unit(rowMeans(table, na.rm = TRUE), unit, name))
  }, errors, names(errors))
}

columns_at <- function(design, variables) {
  function(asked) {
    data <- lapply(variables, at_rows, asked$.row)
    data[names(asked)] <- asked
    columns <- design_matrix(design, data)
    labels <- colnames(columns)
    dimnames(columns) <- NULL
    lapply(stats::setNames(seq_along(labels), labels), function(k) {
      as_array(columns[, k], "The model's columns")
    })
  }
}

family_names <- function(family) {
  if (is.character(family)) return(sub(".", "", family, fixed = TRUE))
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) refuse("family must be a family such as binomial, or its name.")
  links <- c(inverse = "InversePower", "1/mu^2" = "InverseSquared", cauchit = "Cauchy")
  list(gsub("^quasi|\\.", "", family$family),
       if (family$link %in% names(links)) links[[family$link]] else family$link)
}

as.data.frame.deconv_glm <- function(x, row.names = NULL, optional = FALSE, ..., alpha = 0.05,
                                     stringsAsFactors) {
  no_others(...)
  as.data.frame(coefficient_table(x, alpha), row.names = row.names)
}

coef.deconv_glm <- function(object, naive = FALSE, complete = TRUE, ...) {
  no_others(...)
  table <- coefficient_table(object)
  stats::setNames(table[, if (naive) "naive" else "coef"], rownames(table))
}

predict.deconv_glm <- function(object, newdata = NULL, type = c("link", "response"), se.fit = FALSE,
                               ..., interval = "none", level = 0.95) {
  no_others(...)
  mean <- one_of(type, "type", c("link", "response")) == "response"
  plain <- one_of(interval, "interval", c("none", "confidence")) == "none"
  if (is.null(newdata) || is.null(object[["design"]])) {
    if (se.fit || !plain) refuse("Standard errors need newdata, and a fit made by deconv_glm().")
    columns <- if (!is.null(newdata)) as_columns(newdata)
    values <- ask(object, step("predict", columns), list(which = if (mean) "mean" else "linear"))
    return(if (is.null(newdata)) per_row(object, values) else named(values, names_of(newdata)))
  }
  columns <- design_matrix(object$design, newdata)
  eta <- named(c(columns %*% stats::coef(object)) + (attr(columns, "offset") %||% 0),
               rownames(newdata) %||% rownames(columns))
  link <- function(name, eta) {
    ask(object, step(paste0("model.family.link.", name), as_array(eta, "eta")))
  }
  on_scale <- function(eta) if (mean) named(link("inverse", eta), names(eta)) else eta
  fit <- on_scale(eta)
  if (plain && !se.fit) return(fit)
  se <- named(sqrt(rowSums(columns %*% stats::vcov(object) * columns)), names(eta))
  if (!plain) {
    # The coefficients' own critical value, which is Student's in a survey.
    first <- coefficient_table(object, alpha_of(level))[1, ]
    half <- se * (first[["ci_upper"]] - first[["coef"]]) / first[["std_err"]]
    ends <- lapply(list(eta - half, eta + half), on_scale)
    fit <- cbind(fit, lwr = do.call(pmin, ends), upr = do.call(pmax, ends))
  }
  if (!se.fit) return(fit)
  list(fit = fit, se.fit = if (mean) se * abs(link("inverse_deriv", eta)) else se)
}

print.deconv_glm <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_heading(x)
  print(rbind(corrected = stats::coef(x), naive = stats::coef(x, naive = TRUE)), digits = digits)
  invisible(x)
}
