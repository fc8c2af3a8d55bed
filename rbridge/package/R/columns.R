# Columns that are more than their numbers: those with a unit, and those with missing-value codes.

# SPSS's codes become NA before any arithmetic can hide them. The labels stay, for as_factor().
without_codes <- function(value) {
  if (!is.object(value)) return(value)
  if (is.data.frame(value)) {
    for (k in which(vapply(value, inherits, NA, "haven_labelled_spss"))) {
      value[[k]] <- without_codes(value[[k]])
    }
  }
  # Without their package, arithmetic on units would keep the wrong one.
  if (inherits(value, "units")) loadNamespace("units")
  if (!inherits(value, "haven_labelled_spss")) return(value)
  values <- unclass(value)
  range <- attr(value, "na_range")
  coded <- values %in% attr(value, "na_values")
  if (length(range)) coded <- coded | (values >= range[1] & values <= range[2])
  `class<-`(replace(values, which(coded), NA), class(value))
}

# With neither labels nor a unit.
bare <- function(value) {
  if (!inherits(value, c("haven_labelled", "units"))) return(value)
  value <- unclass(without_codes(value))
  attributes(value) <- attributes(value)[only(c("names", "dim", "dimnames"),
                                                   names(attributes(value)))]
  value
}

# Of a table, the first that any column has.
unit_of <- function(value) {
  if (is.data.frame(value)) return(Find(Negate(is.null), lapply(value, unit_of)))
  if (inherits(value, "units")) attr(value, "units")
}

squared <- function(unit) {
  if (!is.null(unit)) unit[] <- lapply(unit, rep, each = 2)
  unit
}

unit_text <- function(unit) {
  paste(c(if (length(unit$numerator)) paste(unit$numerator, collapse = "*") else "1",
          unit$denominator), collapse = "/")
}

# Plain numbers are taken to be in `unit` already. Lists and tables are converted part by part.
in_unit <- function(value, unit, name) {
  if (is.data.frame(value) || (is.list(value) && !is.object(value))) {
    for (k in which(vapply(value, function(part) is.object(part) || is.list(part), NA))) {
      value[[k]] <- in_unit(value[[k]], unit, name)
    }
    return(value)
  }
  own <- unit_of(value)
  if (is.null(unit) && length(unlist(own))) {
    refuse(name, " is in ", unit_text(own), ", but what it applies to has no unit, or is ",
           "transformed. Give both a unit, or convert it yourself and use as.numeric().",
           class = "deconv_value_error")
  }
  if (!is.null(own) && !is.null(unit) && !identical(own, unit)) {
    loadNamespace("units")
    value <- tryCatch(`units<-`(value, unit), error = function(problem) {
      refuse(name, " is in ", unit_text(own), ", which cannot be converted to ", unit_text(unit),
             ".",
             class = "deconv_value_error")
    })
  }
  bare(value)
}

# For a list with an entry for some of the variables.
in_named_units <- function(values, units, name) {
  if (!is.list(values) || is.null(names(values))) return(values)
  Map(function(value, variable) in_unit(value, units[[variable]], name), values, names(values))
}

# As the fit's formula saw the variable.
with_unit <- function(value, unit, name) {
  if (is.null(unit) && is.null(unit_of(value))) return(value)
  value <- in_unit(value, unit, name)
  if (is.null(unit) || !is.numeric(value)) return(value)
  loadNamespace("units")
  structure(value, units = unit, class = "units")
}

# `units` has that of `x`, of the `error`, which a transform takes away, and of the `response`.
in_own_units <- function(options, units) {
  for (k in which(vapply(options, function(value) is.object(value) || is.list(value), NA))) {
    name <- names(options)[k] %||% ""
    unit <- switch(name,
      w = , x = , lower = , upper = , bounds = , censored = , spike = , columns = ,
      column = units[["x"]],
      sd = , scale = , half_width = , mean = , sample = , bw = units[["error"]],
      var = , cov = squared(units[["error"]]),
      endog_sd = units[["response"]],
      weights = , replicate_weights = , offset = unit_of(options[[k]]),
      exposure = units[["exposure"]],
      next
    )
    options[[k]] <- in_unit(options[[k]], unit, name)
  }
  options
}
