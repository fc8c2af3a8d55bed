# Keeping a fit in the file that Python reads too, or without its rows.

formula_fields <- c("formula", "term", "variables", "design", "units")
row_fields <- c("total", "rows", "subset", "domain", "row.names", "omit", "by_subject", "exact")

deconv_save <- function(object, path) {
  fields <- unclass(a_fit(object))[only(c(formula_fields, row_fields, "na.action"), names(object))]
  fields$exact <- those(is_plain_data, fields[["exact"]])
  fields$unkept <- unkept_functions(object)
  if (length(fields$unkept)) {
    warning(warningCondition(class = "deconv_warning", paste0(
      "The file holds no code, so it will not evaluate ", toString(paste0(fields$unkept, "()")),
      " at new data. Compute that as a column before fitting, or use saveRDS()."
    )))
  }
  bare_call <- function(formula) `attributes<-`(formula, NULL)
  fields$formula <- bare_call(fields[["formula"]])
  if (!is.null(terms <- fields$design$terms)) {
    fields$design$terms <- c(formula = bare_call(terms),
                             attributes(terms)[c("predvars", "dataClasses")])
  }
  exact <- c("quoteExpressions", "keepInteger", "keepNA", "showAttributes", "niceNames",
             "hexNumeric")
  text <- paste(deparse(fields, 500, control = exact), collapse = "\n")
  invisible(ask(object, step(".save", path.expand(path), text)))
}

# Whether its text can be read back. A table from readr, for one, holds a pointer.
is_plain_data <- function(value) {
  parts <- c(attributes(value), if (is.list(value)) unclass(value))
  typeof(value) %in% c("NULL", "logical", "integer", "double", "character", "list") &&
    !isS4(value) && all(vapply(parts, is_plain_data, NA))
}

# What R attached to the file is read, and later evaluated, where only the plain functions exist.
deconv_load <- function(path) {
  if (is.character(path) && !all(file.exists(path))) {
    refuse("There is no file ", dQuote(path[1], FALSE), ". The working directory is ", getwd(), ".",
           class = "deconv_file_not_found_error")
  }
  fit <- python(NULL, step("load", path.expand(path)))
  text <- ask(fit, step("attachment"))
  if (!nzchar(text)) return(fit)
  fields <- eval(str2lang(text), list(quote = quote, "~" = function(...) sys.call()),
                 plain_functions())
  home <- plain_functions(fields[["unkept"]])
  as_formula <- function(call) structure(call, class = "formula", .Environment = home)
  if (any(c("formula", "term") %in% names(fields))) {
    fields$formula <- as_formula(fields[["formula"]] %||% call("~", fields[["term"]]))
  }
  if (!is.null(design <- fields[["design"]])) {
    fields$design$terms <- structure(
      stats::terms(as_formula(design$terms$formula)),
      predvars = as.call(as.list(design$terms$predvars)), dataClasses = design$terms$dataClasses
    )
    # model.matrix() would call a function of any name.
    fields$design$contrasts <- lapply(design$contrasts, function(each) {
      if (is.numeric(each)) each else get(each, plain_functions())
    })
    if (!length(design$contrasts)) fields$design$contrasts <- NULL
  }
  inheriting(fit, fields, c(formula_fields, row_fields, "na.action"))
}

# They read nothing but their arguments, and change nothing.
plain_names <- list(
  base = c("(", "+", "-", "*", "/", "^", "%%", "%/%", ":", "==", "!=", "<", ">", "<=", ">=", "&",
           "|",
           "!", "%in%", "c", "list", "structure", "numeric", "integer", "character", "logical", "I",
           "abs", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan",
           "floor", "ceiling", "round", "sign", "pmin", "pmax", "ifelse", "is.na", "seq", "cbind",
           "rowMeans", "scale", "as.numeric", "as.double", "as.integer", "as.character",
           "as.factor",
           "factor", "ordered", "cut", "interaction", "T", "F"),
  stats = c("poly", "offset", "relevel", "plogis", "qlogis", "pnorm", "qnorm", "contr.treatment",
            "contr.sum", "contr.helmert", "contr.poly", "contr.SAS"),
  splines = c("ns", "bs")
)

plain_functions <- function(unkept = NULL) {
  home <- new.env(parent = emptyenv())
  for (package in names(plain_names)) {
    for (name in plain_names[[package]]) home[[name]] <- getExportedValue(package, name)
  }
  lapply(unkept, function(name) {
    home[[name]] <- function(...) {
      refuse("A saved file holds no code, so it cannot evaluate ", name, "() at new data. Compute ",
             "that as a column before fitting, or keep the fit with saveRDS().")
    }
  })
  home$`::` <- function(package, name) get(as.character(substitute(name)), home)
  home
}

# The functions of the formula that are not plain ones, even if they have the same name.
unkept_functions <- function(fit) {
  plain <- plain_functions()
  within <- function(call, home) {
    if (!is.call(call)) return(NULL)
    head <- call[[1]]
    name <- deparse(if (is_call_of(head, "::")) head[[3]] else head, backtick = FALSE)[1]
    used <- if (is.name(head)) get0(name, home, "function") else eval(head, home)
    c(if (!identical(used, plain[[name]])) name, unlist(lapply(as.list(call)[-1], within, home)))
  }
  terms <- fit$design$terms
  unique(c(within(fit[["term"]], environment(fit[["formula"]]) %||% globalenv()),
           within(attr(terms, "predvars"), environment(terms))))
}

without_data <- function(object) {
  fit <- inheriting(ask(object, step("without_data")), object, formula_fields)
  # A formula's environment is often the one that holds the data.
  if (!is.null(fit[["formula"]])) {
    environment(fit$formula) <- apart(fit[["term"]], environment(fit$formula), object$total)
  }
  if (!is.null(terms <- fit$design$terms)) {
    environment(fit$design$terms) <- apart(attr(terms, "predvars"), environment(terms),
                                           object$total)
  }
  fit
}

# An environment with only the local functions that `code` calls, and their local constants.
apart <- function(code, home, rows, seen = character(), constants = FALSE) {
  top <- topenv(home)
  if (identical(parent.env(home), emptyenv())) return(home)
  kept <- new.env(parent = top)
  for (name in except(all.names(code), seen)) {
    value <- tryCatch(get0(name, home), error = function(problem) NULL)
    if (is.null(value) || identical(value, get0(name, top))) next
    if (typeof(value) == "closure") {
      value <- utils::removeSource(value)
      own <- environment(value)
      if (!identical(own, topenv(own))) {
        environment(value) <- apart(body(value), own, rows, c(seen, name, names(formals(value))),
                                    TRUE)
      }
    }
    is_constant <- constants && is.atomic(value) && NROW(value) < (rows %||% 2)
    if (is.function(value) || is_constant) kept[[name]] <- value
  }
  kept
}
