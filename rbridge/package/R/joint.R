# Several variables at once.

deconv_joint <- function(endog, error = NULL, ..., formula = NULL, data = NULL, weights = NULL,
                         subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("deconv_joint", c("endog", "error"))
  formula <- asked$own[["formula"]]
  table <- asked$own[["endog"]]
  frame <- if (is.null(formula)) variables_frame(table) else formula_frame(formula, asked$data)
  if (is.null(formula) && is.data.frame(table)) asked$data <- table
  input <- read_rows(asked, frame, list(error_in(asked$own[["error"]], asked$data)))
  columns <- input$columns
  units <- list(joint = lapply(columns, unit_of), variables = units_of(input$variables))
  for (name in only(c("bounds", "censored"), names(input$options))) {
    input$options[[name]] <- in_named_units(input$options[[name]], units$joint, name)
  }
  error <- input$errors[[1]]
  model <- if (is_error_model(error) || is.null(error) && !is.null(input$rows$by_subject)) {
    if (any(vapply(columns, NCOL, 0) > 1)) refuse("For replicates, leave out error=.")
    step("DeconvJoint", as_table(list2DF(lapply(columns, bare)), "The data"),
         by_variable(error, names(columns), units$joint))
  } else if (is.null(error) && any(vapply(columns, NCOL, 0) > 1)) {
    tables <- Map(function(table, name) as_table(table, name, wide = TRUE), columns, names(columns))
    step("DeconvJoint.from_replicates", tables)
  } else {
    refuse("error must be an error model, such as error_mvnormal(cov = S). Leave it out only for ",
           "replicates, given as a list with a matrix for each variable, or with subject=.")
  }
  fit_rows(input, model, list(endog = "the data"), list(
    term = attr(input$terms, "predvars"), variables = names(input$variables),
    units = if (length(unlist(units))) units
  ))
}

# From a table, or a list with a table of readings for each variable.
variables_frame <- function(table) {
  if (!length(table)) refuse("Give the variables as a table, or as a formula such as ~ a + b.")
  columns <- if (is.list(table)) c(table) else if (is.matrix(table)) {
    stats::setNames(lapply(seq_len(ncol(table)), function(k) table[, k]), colnames(table))
  } else {
    list(table)
  }
  names(columns) <- names(columns) %||% paste0("x", seq_along(columns))
  list(columns = lapply(columns, without_codes))
}

# Names do not cross to Python with plain numbers, so they are matched here.
by_variable <- function(error, variables, units) {
  if (is.null(error)) return(NULL)
  error$options <- Map(function(value, name) {
    labels <- if (is.null(dim(value))) names(value) else colnames(value)
    if (length(labels) == length(variables) && !setequal(labels, variables) &&
          any(labels %in% variables & labels != variables)) {
      refuse("The error has the names ", toString(labels), ", but the variables are ",
             toString(variables), ". Use those, or none.", class = "deconv_value_error")
    }
    if (length(dim(value)) < 3 && setequal(labels, variables)) {
      order <- match(variables, labels)
      value <- if (is.null(dim(value))) {
        value[order]
      } else {
        value[if (name == "cov") order else TRUE, order]
      }
    }
    if (name == "cov") {
      return(in_unit(value, if (length(unique(units)) == 1) squared(units[[1]]), name))
    }
    in_each_unit(value, if (name == "var") lapply(units, squared) else units, name)
  }, error$options, names(error$options))
  error
}

# One value, or one value or column for each variable.
in_each_unit <- function(value, units, name) {
  if (is.null(unit_of(value)) || !length(units)) return(value)
  parts <- if (is.null(dim(value))) length(value) else ncol(value)
  if (!parts %in% c(1, length(units))) refuse(name, " must have a value for each variable.")
  converted <- Map(function(k, unit) {
    in_unit(if (is.null(dim(value))) value[k] else value[, k, drop = TRUE], unit, name)
  }, seq_len(parts), units)
  if (is.null(dim(value))) unlist(converted) else do.call(cbind, converted)
}

variables_of <- function(object) {
  if (!is_joint(object)) refuse(entry_point(), "() needs a fit of deconv_joint().")
  ask(object, step("names"))
}

# A variable's name, given that or its number.
variable_in <- function(object, which) {
  variables <- variables_of(object)
  name <- if (is.numeric(which)) variables[which] else which
  if (length(name) != 1 || !name %in% variables) {
    refuse("Choose one variable from ", toString(variables), ".", class = "deconv_value_error")
  }
  name
}

# Points as a matrix, whose columns are in the order of the fit.
joint_points <- function(object, points) {
  variables <- variables_of(object)
  if (is.list(points) && !all(variables %in% names(points)) && !is.null(object[["term"]])) {
    points <- stats::setNames(new_term(object, points), variables)
  }
  if (is.null(dim(points))) points <- list2DF(as.list(points))
  if (!any(nzchar(colnames(points))) && ncol(points) == length(variables)) {
    colnames(points) <- variables
  }
  if (!all(variables %in% colnames(points))) {
    refuse("The points need the columns ", toString(variables), ".")
  }
  in_each_unit(points[, variables, drop = FALSE], object$units$joint, "newdata")
}

predict.deconv_joint <- function(object, newdata, ...) {
  points <- as_array(joint_points(object, newdata), "newdata")
  named(ask(object, step("evaluate", points), list(...)),
        if (!is.null(dim(newdata))) names_of(newdata))
}

box_prob <- function(object, lower, upper, ...) {
  units <- object$units$joint
  corner <- function(end, name) {
    if (is.matrix(end) && !is.null(colnames(end))) {
      end <- variables_frame(end)$columns
    }
    if (is.null(names(end))) return(in_each_unit(end, units, name))
    Map(function(k, variable) as_array(in_unit(end[[k]], units[[variable]], name), name),
        stats::setNames(seq_along(end), names(end)), names(end))
  }
  estimates(object, step("prob", corner(lower, "lower"), corner(upper, "upper")), "get_prob", ...)
}

mean.deconv_joint <- function(x, ...) {
  estimates(x, step("mean"), "get_mean", ..., .labels = variables_of(x))
}

correlation <- function(object, a = NULL, b = NULL, ...) of_pairs(object, "corr", a, b, ...)

covariance <- function(object, a = NULL, b = NULL, ...) of_pairs(object, "cov", a, b, ...)

of_pairs <- function(object, what, a, b, ..., se.fit = FALSE) {
  variables <- variables_of(object)
  if (is.null(a) && is.null(b) && !...length() && !se.fit) {
    values <- unlist(ask(object, step(what)))
    return(matrix(values, length(variables), dimnames = list(variables, variables)))
  }
  if (is.null(a) && is.null(b) && length(variables) == 2) {
    a <- 1
    b <- 2
  }
  name <- paste0("get_", what)
  steps <- step(name, variable_in(object, a), variable_in(object, b))
  answer <- estimates(object, steps, name, ..., se.fit = TRUE)
  if (se.fit) answer else answer$fit
}

marginal <- function(object, name) {
  name <- variable_in(object, name)
  part <- inheriting(ask(object, step("marginal", name)), object, row_fields)
  unit <- object$units$joint[[name]]
  part$units <- if (!is.null(unit)) list(x = unit, error = unit)
  part
}

simulate.deconv_joint <- function(object, nsim = 1, seed = NULL, ...) {
  `colnames<-`(NextMethod(), variables_of(object))
}

joint_posterior <- function(object, w, error = NULL, ...) {
  no_others(...)
  variables <- variables_of(object)
  points <- if (!is.null(w)) as_array(joint_points(object, w), "w")
  error <- by_variable(error_in(error, if (is.list(w)) w), variables, object$units$joint)
  found <- ask(object, step("get_posterior", points, error))
  row_names <- if (!is.null(dim(w))) names_of(w)
  lined_up <- if (is.null(w)) {
    per_row_of(object, nrow(found$cov))
  } else {
    function(x) named(x, row_names)
  }
  table <- function(values) {
    matrix(unlist(values), ncol = length(variables), dimnames = list(NULL, variables))
  }
  dimnames(found$cov) <- list(NULL, variables, variables)
  lapply(list(mean = table(found$mean), sd = table(found$sd), cov = found$cov), lined_up)
}

pair_chart <- function(fit, a, b) ask(fit, step("chart", variable_in(fit, a), variable_in(fit, b)))

plot.deconv_joint <- function(x, pair = NULL, ..., legend = TRUE, add = FALSE) {
  variables <- variables_of(x)
  style <- graphical_only(...)
  if (is.null(pair) && length(variables) == 2) pair <- variables
  if (!is.null(pair)) {
    draw_chart(pair_chart(x, pair[1], pair[2]), style, legend, add)
    return(invisible(x))
  }
  if (add) refuse("add = TRUE needs one pair of variables, as in pair = 1:2.")
  before <- graphics::par(mfrow = rep(length(variables), 2), mar = c(2.6, 2.6, 0.3, 0.3),
                          mgp = c(1.5, 0.5, 0))
  on.exit(graphics::par(before))
  for (b in seq_along(variables)) for (a in seq_along(variables)) {
    if (a < b) draw_chart(pair_chart(x, a, b), style, FALSE) else if (a > b) graphics::plot.new()
    if (a == b) plot.deconv(marginal(x, a), legend = FALSE)
  }
  invisible(x)
}
