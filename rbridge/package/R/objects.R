# Error models and selectors: the name of a Python class and its arguments.

python_object <- function(name, options, class) {
  `class<-`(list(class = name, options = named_options(options)), c(class, "deconv_object"))
}

# From the arguments of the function that calls it. Each is evaluated now, as a loop would expect,
# but is also kept as written, since columns of a fit's data come first.
error_model <- function(name, example = NULL) {
  arguments <- arguments_of(parent.frame())
  written <- arguments$written
  if (!all(nzchar(names(written)))) {
    # Other packages disagree on what a bare number means.
    refuse(if (is.null(example)) "Name the error's options." else
      paste0("Name the error's spread, as in ", example, "."))
  }
  per_row <- !names(written) %in% shared_parameters & vapply(written, is.language, NA)
  options <- lapply(seq_along(written), function(i) {
    if (per_row[i]) tryCatch(arguments$value(i), error = identity) else arguments$value(i)
  })
  error <- python_object(name, frozen(`names<-`(options, names(written))), "deconv_error_model")
  for (i in which(per_row)) {
    home <- snapshot(written[[i]], arguments$home(i))
    error$written[[names(written)[i]]] <- list(expression = written[[i]], home = home)
  }
  error
}

shared_parameters <- c("cf", "rvs", "sample")

error_normal <- function(..., sd = NULL, var = NULL) error_model("Normal", "error_normal(sd = 2)")

error_laplace <- function(..., sd = NULL, var = NULL, scale = NULL) {
  error_model("Laplace", "error_laplace(sd = 2) or error_laplace(scale = 2)")
}

error_uniform <- function(..., half_width = NULL, sd = NULL, var = NULL) {
  error_model("Uniform", "error_uniform(half_width = 2)")
}

error_student <- function(..., scale = NULL, df = NULL) {
  error_model("StudentT", "error_student(scale = 2, df = 4)")
}

error_mvnormal <- function(..., cov = NULL) {
  error_model("MultivariateNormal", "error_mvnormal(cov = S)")
}

error_poisson <- function(exposure = 1, ...) error_model("Poisson")

error_binomial <- function(trials, ...) {
  if (missing(trials)) refuse("Give the number of trials, as in error_binomial(trials = 20).")
  error_model("Binomial")
}

error_unknown <- function(sd = NULL, ...) error_model("UnknownError")

error_replicates <- function(columns) error_model("Replicates")

error_validation <- function(column) error_model("Validation")

error_empirical <- function(sample, ...) error_model("EmpiricalError")

error_custom <- function(cf, ..., sd = NULL, rvs = NULL) {
  error <- error_model("CustomError", "error_custom(cf, sd = 2)")
  error$options$rvs <- seeded(error$options[["rvs"]])
  error
}

bw_selector <- function(name, ...) python_object(name, list(...), "deconv_selector")

is_error_model <- function(value) inherits(value, "deconv_error_model")

is_error_list <- function(value) {
  is.list(value) && !is.object(value) && length(value) > 0 && all(vapply(value, is_error_model, NA))
}

# With the columns of `data` that its parameters name.
error_in <- function(error, data) {
  if (!is_error_model(error)) return(error)
  for (name in names(error[["written"]])) {
    written <- error$written[[name]]
    if (names_column(written$expression, data)) {
      error$options[[name]] <- evaluate_in(written$expression, data, written$home)
    }
  }
  error$written <- NULL
  map_row_parameters(error, function(value) {
    if (inherits(value, "error")) stop(value)
    # One covariance matrix for each row.
    if (is.list(value) && length(value) && is.matrix(value[[1]])) {
      if (!is.null(unit_of(value[[1]]))) refuse("Give a list of matrices as plain numbers.")
      return(aperm(simplify2array(value), c(3, 1, 2)))
    }
    columns_of(value, data)
  })
}

row_parameters <- function(error) {
  if (is_error_model(error)) error$options[!names(error$options) %in% shared_parameters]
}

map_row_parameters <- function(error, change) {
  parameters <- row_parameters(error)
  if (length(parameters)) error$options[names(parameters)] <- lapply(parameters, change)
  error
}

error_in_units <- function(error, units) {
  error$options <- in_own_units(error$options, units)
  error
}

print.deconv_object <- function(x, ...) {
  # Python can make it only once it has its columns, or a unit to convert to.
  waits <- vapply(x$options, inherits, NA, c("error", "units"))
  writeLines(if (any(waits)) {
    shown <- utils::modifyList(x$options, lapply(x[["written"]], `[[`, "expression"))
    deparse(as.call(c(as.name(x$class), shown)), nlines = 3)
  } else {
    ask(x, step(".describe"))
  })
  invisible(x)
}

# Python hands a sampler a seed, so that rng= also governs draws that are made in R.
seeded <- function(rvs) {
  if (!is.function(rvs)) return(rvs)
  function(size, seed) {
    set.seed(seed)
    rvs(size)
  }
}

# Fits call the user's functions again later, when a loop may have changed the variables they use.
frozen <- function(value) {
  if (is.list(value) && !is.object(value)) return(lapply(value, frozen))
  if (typeof(value) != "closure" || isNamespace(environment(value))) return(value)
  if ("<<-" %in% all.names(body(value))) return(value)
  environment(value) <- snapshot(call("function", formals(value), body(value)), environment(value))
  value
}

# An environment below `home`, with today's values of what the expression reads there.
snapshot <- function(expression, home) {
  copies <- new.env(parent = home)
  for (name in free_variables(expression)) {
    tryCatch(assign(name, get(name, home), copies), error = identity)
  }
  copies
}
