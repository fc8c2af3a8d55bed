# The one way from a call to rows: its variables, their subset, and the options that go with them.

# As for lm(), the variables are evaluated on all the rows. Given the number of `rows`, bases such
# as poly() are learnt from the complete ones.
formula_frame <- function(formula, data, rows = NULL) {
  terms <- stats::terms(formula, data = if ("." %in% all.vars(formula)) list2DF(as.list(data)))
  lapply(attr(terms, "variables"), refuse_random_effect)
  home <- environment(formula)
  values <- variables_in(attr(terms, "variables"), data, home)
  evaluate <- function(values) stats::model.frame(terms, values, na.action = stats::na.pass)
  known <- values
  if (!is.null(rows)) {
    complete <- do.call(stats::complete.cases, unname(row_variables(values, rows)))
    known <- lapply(values, at_rows, which(complete), rows)
  }
  frame <- evaluate(known)
  terms <- attr(frame, "terms")
  for (k in seq_along(frame) + 1) {
    term <- attr(terms, "predvars")[[k]]
    if (is_call_of(term, "cbind")) lapply(as.list(term)[-1], refuse_factor, values)
    if (is.call(term)) attr(terms, "predvars")[[k]] <- settled(term, known, home, nrow(frame))
  }
  if (!is.null(rows)) frame <- evaluate(values)
  list(columns = c(frame), terms = terms, variables = row_variables(values, nrow(frame)),
       formula = `attributes<-`(terms, list(class = "formula", .Environment = home)))
}

row_variables <- function(values, rows) {
  those(function(value) !is.function(value) && NROW(value) == rows, values)
}

# R would read (1 | town) as a logical "or".
refuse_random_effect <- function(term) {
  if (!is_call_of(term, c("|", "||"))) return()
  first <- term[[2]]
  while (is_call_of(first, "+")) first <- first[[2]]
  if (is.numeric(first)) {
    group <- deparse1(term[[3]])
    refuse("The formula takes no random effects. Use subject = ", group, " for repeated readings ",
           "of one true value, or clusters = ", group, " for rows that were sampled together.")
  }
}

# cbind() would take its codes for readings.
refuse_factor <- function(part, values) {
  if (is.name(part) && is.factor(value <- values[[as.character(part)]])) numbers(value, part)
}

# With the values of its constants, as in I(w - mean(w)), which new data must not change.
settled <- function(term, values, home, rows) {
  if (is_call_of(term, c("function", "~", "::", "$", "@"))) return(term)
  for (k in seq_along(term)[-1]) {
    if (!length(free_variables(term[[k]]))) next
    value <- tryCatch(suppressWarnings(eval(term[[k]], values, home)),
                      error = function(problem) NULL)
    if (is.atomic(value) && length(value) && NROW(value) != rows) {
      term[[k]] <- value
    } else if (is.call(term[[k]])) {
      term[[k]] <- settled(term[[k]], values, home, rows)
    }
  }
  term
}

# The same from the arguments in `roles`, named as they were written.
vector_frame <- function(asked, roles) {
  labels <- vapply(seq_along(roles), function(k) {
    written <- asked$call[[roles[k]]]
    if (is.null(written)) {
      refuse("Give ", if (length(roles) == 2) "the response and ",
             "the observations, or a formula.")
    }
    if (is.language(written)) {
      deparse(written, 500, nlines = 1)
    } else {
      c("x", "y")[length(roles) - k + 1]
    }
  }, "")
  list(columns = `names<-`(lapply(roles, function(role) without_codes(asked$own[[role]])), labels))
}

# Adds the options, and leaves only the subset in them, the frame and the `errors`.
read_rows <- function(asked, frame, errors) {
  data <- asked$data
  options <- frozen(asked$options)
  for (name in only(names(options), row_options)) {
    options[[name]] <- row_option(options[[name]], name, data)
  }
  total <- NROW(frame$columns[[1]])
  subset <- subset_rows(asked$own[["subset"]], total)
  # A part of a survey varies with the clusters that it misses too, so Python is given them all.
  domain <- !is.null(subset) && !anyDuplicated(subset) &&
    any(c("strata", "clusters") %in% names(options))
  if (domain) subset <- sort(subset)
  row_names <- names_of(data, total) %||% names_of(frame$columns[[1]], total)
  if (!is.null(subset)) {
    index <- if (domain) replace(seq_len(total), -subset, NA) else subset
    picked <- function(values) lapply(values, at_rows, index, total)
    frame[c("columns", "variables")] <- list(picked(frame$columns), picked(frame$variables))
    own <- names(options) %in% except(row_options, if (domain) design_options)
    options[own] <- picked(options[own])
    errors <- lapply(errors, map_row_parameters, function(value) at_rows(value, index, total))
    row_names <- if (is.null(row_names)) subset else row_names[subset]
  }
  action <- missing_action(asked)
  options$missing <- options[["missing"]] %||% if (action != "fail" || domain) "drop"
  rows <- list(total = total, rows = if (is.null(subset)) total else length(subset),
               subset = subset,
               domain = if (domain) TRUE, row.names = row_names, omit = if (action == "omit") TRUE,
               by_subject = if (!is.null(options[["subject"]])) TRUE)
  c(frame,
    list(options = options, errors = errors, rows = rows, action = action, call = asked$call))
}

row_option <- function(value, name, data) {
  if (inherits(value, "formula")) {
    if (name %in% c("exog", "covariates")) refuse("Name the covariates in the model's formula.")
    # Evaluating ~ town + street would add their numbers.
    if (!is_one_term(stats::terms(value))) {
      refuse(name, " = ", deparse1(value), " must name one variable. ", switch(name,
        clusters = "Give only the clusters that were drawn first, or leave it out.",
        strata = , subject = , occasion = "Join several with interaction(...).",
        "Wrap arithmetic in I(...), and several columns in cbind(...)."
      ))
    }
    return(evaluate_in(value[[length(value)]], data, environment(value)))
  }
  if (name == "censored") return(limits_in(value, data))
  # Replicate weights may come with their scale.
  if (name == "replicate_weights" && is.list(value) && !is.object(value) && length(value) == 2) {
    return(list(columns_of(value[[1]], data), value[[2]]))
  }
  if (name == "replicate_weights") columns_of(value, data) else column_of(value, data)
}

# A pair, whose ends may be columns. With several variables, each may have a pair, by its name.
limits_in <- function(value, data) {
  if (setequal(names(value), c("lower", "upper"))) value <- unname(value[c("lower", "upper")])
  if (!is.list(value) && !is.character(value)) return(value)
  by_variable <- !is.data.frame(value) && !is.null(names(value)) && all(lengths(value) == 2)
  if (by_variable) return(lapply(value, limits_in, data))
  unname(lapply(value, function(end) if (!identical(end, NA_character_)) column_of(end, data)))
}

subset_rows <- function(subset, total) {
  if (is.null(subset)) return(NULL)
  rows <- if (is.logical(subset) && length(subset) %in% c(1, total)) {
    which(rep_len(subset, total))
  } else if (is.numeric(subset) && !anyNA(subset) && all(abs(subset) <= total)) {
    seq_len(total)[subset]
  } else {
    refuse("subset must be TRUE or FALSE for each of the ", total, " rows, or their numbers.")
  }
  if (!length(rows)) refuse("subset leaves no rows.", class = "deconv_value_error")
  rows
}

missing_action <- function(asked) {
  drop <- asked$own[["na.rm"]]
  action <- asked$own[["na.action"]]
  if (!is.null(drop) && !isTRUE(drop) && !isFALSE(drop)) refuse("na.rm must be TRUE or FALSE.")
  if (is.null(action)) return(if (drop %||% !is.null(asked$own[["formula"]])) "exclude" else "fail")
  actions <- list(exclude = stats::na.exclude, omit = stats::na.omit, fail = stats::na.fail)
  name <- names(those(function(each) identical(each, action), actions))
  if (is.character(action)) name <- names(actions)[paste0("na.", names(actions)) %in% action[1]]
  if (!length(name)) refuse("na.action must be na.exclude, na.omit or na.fail.")
  if (identical(drop, name == "fail")) refuse("na.rm and na.action disagree. Give one of them.")
  name
}

# Whatever has `total` rows, at these. Anything else is left as it is.
at_rows <- function(value, index, total = NROW(value)) {
  if (is.list(value) && !is.object(value)) return(lapply(value, at_rows, index, total))
  if (is.function(value) || is.null(value) || NROW(value) != total) return(value)
  switch(max(length(dim(value)), 1), value[index], value[index, , drop = FALSE],
         value[index, , , drop = FALSE])
}

# The names that the user gave the rows, if any.
names_of <- function(value, rows = NROW(value)) {
  if (!(is.data.frame(value) || is.atomic(value)) || NROW(value) != rows) return(NULL)
  if (!is.data.frame(value)) return(if (is.null(dim(value))) names(value) else rownames(value))
  names <- if (.row_names_info(value) > 0) attr(value, "row.names")
  if (!identical(as.character(names[1]), "1") || any(names != seq_len(rows))) names
}

as_frame <- function(columns, terms = NULL) {
  attributes(columns) <- list(names = names(columns), terms = terms, class = "data.frame",
                              row.names = .set_row_names(NROW(columns[[1]])))
  columns
}

# Fits the `model` step to the rows of `input`. `roles` names its columns for Python's messages.
fit_rows <- function(input, model, roles, fields) {
  options <- in_own_units(input$options, fields$units)
  for (name in only(label_options, names(options))) {
    written <- input$call[[name]]
    label <- c(if (is.character(written)) written else rev(all.vars(written)), name)[1]
    options[[name]] <- as_labels(options[[name]], name, label)
  }
  if (!is.null(options[["weights"]])) options$weights <- as_array(options$weights, "weights")
  rows <- input$rows
  numbering <- if (!is.null(rows$subset) && is.null(rows$domain)) numbers(rows$subset, "subset")
  fit <- python(NULL, c(model, step("fit")), options, list(roles = roles, rows = numbering))
  fields <- c(list(call = input$call, formula = input$formula), fields, rows)
  fields <- fields[lengths(fields) > 0]
  fit[names(fields)] <- fields
  with_model_frame(fit, input)
}

# Python says which rows it used, since only it knows that a subject may lack some readings.
with_model_frame <- function(fit, input) {
  columns <- c(input$columns, row_columns(input))
  kept <- seq_len(fit$rows)
  if (is.null(fit[["by_subject"]]) && fit$n < fit$rows) kept <- kept_rows(fit)
  row_names <- fit[["row.names"]]
  if (length(kept) < fit$rows) {
    if (input$action == "fail" && isTRUE(fit[["domain"]])) {
      refuse("There are missing values in the subset. Pass na.rm = TRUE to leave those rows out.",
             class = "deconv_value_error")
    }
    dropped <- seq_len(fit$rows)[-kept]
    fit$na.action <- structure(dropped,
                               names = if (is.null(row_names)) dropped else row_names[dropped],
                               class = if (input$action == "omit") "omit" else "exclude")
    row_names <- if (is.null(row_names)) kept else row_names[kept]
  }
  if (isTRUE(fit[["domain"]])) kept <- fit$subset[kept]
  if (length(kept) < NROW(columns[[1]])) columns <- lapply(columns, at_rows, kept)
  fit$model <- as_frame(columns, input$terms)
  if (!is.null(row_names)) row.names(fit$model) <- unique_names(row_names)
  fit
}

# Such as "(weights)" and "(sd)".
row_columns <- function(input) {
  values <- c(input$options[names(input$options) %in% except(row_options, "replicate_weights")],
              unlist(lapply(input$errors, row_parameters), FALSE))
  rows <- NROW(input$columns[[1]])
  values <- those(function(x) is.atomic(x) && NROW(x) == rows && length(dim(x)) < 3, values)
  `names<-`(values, sprintf("(%s)", names(values)))
}

unique_names <- function(names) {
  if (anyDuplicated(names) || anyNA(names)) make.unique(paste(names)) else names
}
