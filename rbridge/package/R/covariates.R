# Covariates of the distribution of X. R's own formulas make the design, and Python fits it.

# The fit comes among the dots, where no covariate's name can be taken for the start of "object".
given <- function(...) {
  asked <- fit_and_covariates(...)
  design <- asked$fit[["design"]]
  part_of(asked$fit, "given",
          if (is.null(design)) asked$values else design_row(design, asked$values))
}

among <- function(...) {
  asked <- fit_and_covariates(...)
  part_of(asked$fit, "among", lapply(in_fitted_units(asked$values, asked$fit), function(value) {
    if (!is.numeric(value) && !all(is.na(value))) value <- as.character(value)
    if (length(value) == 1) value else as.list(value)
  }))
}

by_group <- function(object, by, lower = NULL, upper = NULL, probs = q, ..., level = 0.95,
                     alpha = alpha_of(level), q = NULL) {
  bare_names <- substitute(by)
  bare_names <- if (is_call_of(bare_names, "c")) as.list(bare_names)[-1] else list(bare_names)
  known <- with_covariates(object)$design$variables
  if (all(vapply(bare_names, is.name, NA)) && all(as.character(bare_names) %in% known)) {
    by <- as.character(bare_names)
  }
  if (inherits(by, "formula")) by <- all.vars(by)
  if (is.list(by)) by <- in_fitted_units(by, object)
  options <- list(lower = lower, upper = upper, q = probs, alpha = alpha, ...)
  ask(object, step("by_group", as.list(by)), options)
}

fit_and_covariates <- function(...) {
  unnamed <- function() {
    refuse("Name each covariate, as in sex = \"f\" or age = 50, or for among() age = c(40, 60).")
  }
  written <- as.list(substitute(list(...)))[-1]
  conditions <- vapply(written, is_call_of, NA, c("==", "!=", "<", ">", "<=", ">=", "%in%", "&"))
  if (any(conditions & !nzchar(names(written) %||% ""))) unnamed()
  values <- list(...)
  place <- Position(function(value) inherits(value, "deconv"), values, nomatch = 0)
  fit <- with_covariates(if (place) values[[place]])
  values <- values[-place]
  if (length(values) == 1 && !any(nzchar(names(values))) && is.list(values[[1]])) {
    values <- values[[1]]
  }
  if (sum(nzchar(names(values))) < length(values)) unnamed()
  list(fit = fit, values = lapply(values, function(x) if (is.factor(x)) as.character(x) else x))
}

in_fitted_units <- function(values, fit) {
  Map(function(value, name) in_unit(value, fit$design$units[[name]], name), values, names(values))
}

part_of <- function(object, method, values) {
  part <- ask(object, step(method, if (length(values)) values))
  inheriting(part, object, c("formula", "term", "variables", "units"))
}

inheriting <- function(part, whole, fields) {
  fields <- only(fields, names(whole))
  part[fields] <- whole[fields]
  part
}

# The model matrix, with the variables that `among` and `by_group` choose rows by.
as_covariates <- function(covariates) {
  variables <- Filter(function(value) is.atomic(value) && NCOL(value) == 1, covariates$variables)
  # Where the formula uses haven's labels, they name the groups too.
  terms <- covariates$design$terms
  for (term in as.list(attr(terms, "predvars"))[-1]) {
    if (is.call(term) && "as_factor" %in% as.character(term[[1]]) && is.name(term[[2]])) {
      variables[[as.character(term[[2]])]] <- eval(term, covariates$variables, environment(terms))
    }
  }
  packed(list(.type = "covariates", values = numbers(covariates$matrix, "The covariates"),
              names = as.list(enc2utf8(colnames(covariates$matrix))),
              variables = unname(lapply(as_columns(lapply(variables, bare)), pack))))
}

# Those of a distribution's covariates that new data have.
covariates_among <- function(newdata, fit) {
  if (is.list(newdata) && !is_regression(a_fit(fit))) only(fit$design$variables, names(newdata))
}

# The posteriors of new rows, each under the distribution at its own covariates.
given_each <- function(fit, newdata, options, level = 0.95) {
  w <- points_in(newdata, fit)
  matrix <- design_matrix(fit$design, newdata)
  known <- which(stats::complete.cases(matrix, w))
  alike <- apply(matrix, 1, function(row) paste(sprintf("%a", row), collapse = " "))
  table <- lapply(c(mean = 1, sd = 1, ci_lower = 1, ci_upper = 1), function(k) NA_real_ * w)
  for (rows in split(known, alike[known])) {
    steps <- c(step("given", as_design_row(matrix[rows[1], , drop = FALSE])),
               step("get_posterior", as_array(w[rows], "w")),
               step("summary_frame", alpha_of(level)))
    found <- ask(fit, steps, at_rows(options, rows, length(w)))
    for (name in names(table)) table[[name]][rows] <- found[[name]]
  }
  table
}

design_row <- function(design, values) {
  wrong <- function(...) refuse(..., class = "deconv_value_error")
  unknown <- except(names(values), design$variables)
  if (length(unknown)) {
    wrong("The fit has no covariate ", unknown[1], ". Choose from ", toString(design$variables),
          ".")
  }
  absent <- except(design$variables, names(values))
  if (length(absent)) {
    wrong("given needs a value for every covariate, but lacks ", toString(absent),
          ". To average over some of them, use among or by_group.")
  }
  if (any(vapply(values, NROW, 0) != 1) || anyNA(values)) {
    wrong("given takes one value of each covariate.")
  }
  as_design_row(design_matrix(design, values))
}

as_design_row <- function(row) stats::setNames(as.list(row), gsub("`", "'", colnames(row)))

difference <- function(a, b, ..., se.fit = FALSE, level = 0.95, alpha = alpha_of(level)) {
  sides <- lapply(list(substitute(a), substitute(b)), question_in, parent.frame())
  if (!identical(sides[[1]]$unit, sides[[2]]$unit)) {
    refuse("The two fits are in different units. Convert the data to one unit, and fit again.")
  }
  steps <- c(step(".minus", sides[[2]]$answer), step("summary_frame"))
  table <- python(sides[[1]]$answer, steps, list(alpha = alpha, ...))
  fit <- with_limits(table, if (identical(sides[[1]]$labels, sides[[2]]$labels)) sides[[1]]$labels)
  if (se.fit) list(fit = fit, se.fit = table$mean_se) else fit
}

# Numbers no longer know their fit, so `estimates` is made to hand over the question instead.
question_in <- function(call, caller) {
  remedy <- paste("Write both questions out, as in",
                  "difference(prob(men, lower = 140), prob(women, lower = 140)).")
  if (!is.call(call) || is.primitive(eval(call[[1]], caller))) refuse(remedy)
  call$.asked <- TRUE
  tryCatch({
    eval(call, caller)
    refuse(remedy)
  }, deconv_question = identity)
}

hand_over <- function(object, steps, options, labels) {
  if (!inherits(object, "deconv")) refuse("difference() takes questions about fits.")
  answer <- packed(list(.type = "answer", target = pack_results(object),
                        steps = lapply(steps, pack), options = pack(named_options(options))))
  # A probability has no unit.
  unit <- if (!"get_prob" %in% names(steps)) object$units[["x"]]
  stop(errorCondition("", answer = answer, labels = labels, unit = unit, class = "deconv_question"))
}
