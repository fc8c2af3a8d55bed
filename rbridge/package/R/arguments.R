# The arguments of a call, as they were written, so that those with a value for each row can be
# looked up in `data`.

label_options <- c("subject", "occasion", "strata", "clusters")
design_options <- c(label_options, "weights", "replicate_weights")
row_options <- c(design_options, "subset", "censored", "endog_sd", "offset", "exposure",
                 "covariates", "exog")

# Those of the function that runs in `frame`. `value(i)` evaluates one in the ordinary way.
arguments_of <- function(frame) {
  call <- do.call(sys.call, list(), envir = frame)
  caller <- do.call(parent.frame, list(), envir = frame)
  definition <- do.call(sys.function, list(), envir = frame)
  formal <- names(match.call(definition, call, FALSE, caller))[-1]
  formal <- formal[formal != "..."]
  dots <- if ("..." %in% names(formals(definition))) as.list(substitute(list(...), frame))[-1]
  written <- c(lapply(formal, function(name) eval(call("substitute", as.name(name)), frame)), dots)
  names(written) <- c(formal, names(dots) %||% character(length(dots)))
  value <- function(i) {
    if (i <= length(formal)) frame[[formal[i]]] else eval(call("...elt", i - length(formal)), frame)
  }
  list(call = call, written = written, value = value,
       home = function(i) home_of(written[[i]], call, caller))
}

# Where an argument was written, which is further up if it came through another function's dots.
home_of <- function(expression, call, caller) {
  holds <- function(part) any(vapply(as.list(call), identical, NA, part))
  while (holds(quote(...)) && !holds(expression) && !identical(caller, globalenv())) {
    call <- do.call(sys.call, list(), envir = caller)
    caller <- do.call(parent.frame, list(), envir = caller)
  }
  caller
}

# Reads the call of a fitting function, whose unnamed arguments are `slots`.
read_call <- function(name, slots) {
  arguments <- arguments_of(parent.frame())
  written <- arguments$written
  later <- names(written) %in% row_options & !names(written) %in% slots
  values <- vector("list", length(written))
  values[!later] <- withCallingHandlers(
    lapply(which(!later), arguments$value),
    error = function(problem) refuse_columns(arguments, which(!later), slots)
  )
  names(values) <- names(written) <- true_names(values, names(written), slots, arguments$call)
  for (k in which(!later)) {
    if (inherits(values[[k]], "formula") && names(values)[k] != "formula") {
      refuse_column_option(names(values)[k], written[[k]])
    }
  }
  data <- values[["data"]]
  if (is.matrix(data)) data <- as.data.frame(data)
  if (!is.null(data) && is.null(values[["formula"]])) {
    refuse("data= needs a formula, such as ~ w or y ~ w.")
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    refuse("data must be a data frame.")
  }
  for (i in which(later)) {
    found <- names_column(written[[i]], data)
    value <- if (found) evaluate_in(written[[i]], data, arguments$home(i)) else arguments$value(i)
    values[i] <- list(value)
  }
  values <- named_options(values)
  own <- names(values) %in% c(except(slots, "bw"), "formula", "data", "subset", "na.action",
                              "na.rm")
  head <- arguments$call[[1]]
  list(call = as.call(c(if (is_call_of(head, "::")) head else as.name(name), written)),
       data = data, own = values[own], options = values[!own])
}

# R would say only that a column of the data is an object that it cannot find.
refuse_columns <- function(arguments, places, slots) {
  written <- arguments$written
  unknown <- lapply(places, function(i) {
    those(function(name) !exists(name, arguments$home(i)) || is.name(written[[i]]) &&
            is.function(get0(name, arguments$home(i))), free_variables(written[[i]]))
  })
  if (!length(unlist(unknown))) return()
  tables <- lapply(places[!lengths(unknown)], function(i) {
    tryCatch(suppressWarnings(arguments$value(i)), error = function(problem) NULL)
  })
  columns <- unlist(lapply(those(is.data.frame, tables), names))
  for (i in places[vapply(unknown, function(names) any(names %in% columns), NA)]) {
    name <- names(written)[i]
    if (!name %in% c("", slots)) refuse_column_option(name, written[[i]])
    if (name != "bw" && !is.call(written[[i]]) || is_call_of(written[[i]], "cbind")) {
      refuse("Columns of the data go in a formula, as in ~ ", deparse1(written[[i]]), " or y ~ w.")
    }
  }
}

refuse_column_option <- function(name, written) {
  near <- row_options[utils::adist(name, row_options) <= 2]
  refuse(name, " = ", deparse1(written), " names a column, but ", name, " is not an argument that ",
         "is looked up in the data. ",
         if (length(near)) paste0("Did you mean ", near[1], "?") else
           paste0("Those are ", toString(row_options), "."))
}

# A formula, its data and the error may come unnamed in any order, so that data can be piped in.
true_names <- function(values, names, slots, call) {
  loose <- names %in% c("", slots, "formula")
  kinds <- replace(vapply(values, kind_of, ""), !loose, "")
  if (!"formula" %in% kinds) return(names)
  if (any(names[!nzchar(kinds)] %in% only(c("endog", "exog"), only(slots, names(call))))) {
    refuse("With a formula, give the variables in it alone.")
  }
  if (anyDuplicated(c(kinds[nzchar(kinds)], only(names[!loose], "data")))) {
    refuse("Give one formula, one data frame and one error model.")
  }
  # Those push the others out of their places.
  open <- except(slots, c("endog", "exog", "formula", kinds))
  pushed <- which(loose & !nzchar(kinds) & !names %in% open & !vapply(values, is.null, NA))
  free <- except(open, names[!nzchar(kinds)])
  names[pushed] <- c(free, character(length(pushed)))[seq_along(pushed)]
  replace(names, nzchar(kinds), kinds[nzchar(kinds)])
}

kind_of <- function(value) {
  if (inherits(value, "formula")) return("formula")
  if (is.environment(value)) return("data")
  if (!is.list(value)) return("")
  if (is.data.frame(value)) return("data")
  if (is_error_model(value) || is_error_list(value)) "error" else ""
}

is_call_of <- function(expression, names) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% names
}

# Unlike all.vars(), it leaves out the `s` of `d$s`, and the arguments of a function.
free_variables <- function(expression) {
  if (is.name(expression)) return(except(as.character(expression), ""))
  if (!is.call(expression) || is_call_of(expression, c("~", "::", ":::"))) return(character())
  if (is_call_of(expression, c("$", "@"))) return(free_variables(expression[[2]]))
  if (is_call_of(expression, "function")) {
    return(except(free_variables(expression[[3]]), names(expression[[2]])))
  }
  found <- character()
  for (k in seq_along(expression)[-1]) {
    found <- c(found, except(free_variables(expression[[k]]), found))
  }
  found
}

names_column <- function(expression, data) {
  !is.null(data) && !is_call_of(expression, "function") &&
    any(free_variables(expression) %in% names(data))
}

evaluate_in <- function(expression, data, home) {
  eval(expression, variables_in(expression, data, home), home)
}

# The values that an expression reads, from the data or else from around it.
variables_in <- function(expression, data, home) {
  free <- free_variables(expression)
  values <- lapply(`names<-`(free, free), function(name) {
    without_codes(if (name %in% names(data)) data[[name]] else get0(name, home))
  })
  values[!vapply(values, is.null, NA)]
}

# The column that `value` names, if it is a name and there are data.
column_of <- function(value, data) {
  if (is.null(data) || !is.character(value) || length(value) != 1) return(without_codes(value))
  if (!value %in% names(data)) {
    refuse("The data have no column ", dQuote(value, FALSE), ". Choose from ",
           toString(names(data)), ".", class = "deconv_value_error")
  }
  without_codes(data[[value]])
}

# The same for several names, which give a data frame.
columns_of <- function(value, data) {
  if (is.null(data) || !is.character(value) || length(value) < 2) return(column_of(value, data))
  list2DF(`names<-`(lapply(value, column_of, data), names(value) %||% value))
}

# For methods that have no use for their dots.
no_others <- function(...) {
  if (!...length()) return(invisible())
  name <- c(...names(), "")[1]
  refuse(if (nzchar(name)) paste("Unknown argument", sQuote(name, FALSE)) else "Too many arguments",
         " in ", entry_point(), "().")
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# setdiff(), intersect() and Filter() would add half as much again to R's part of a fit.
except <- function(values, others) values[is.na(match(values, others))]

only <- function(values, others) values[!is.na(match(values, others))]

those <- function(test, values) if (length(values)) values[vapply(values, test, NA)] else values
