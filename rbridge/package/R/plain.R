# Between R's objects and the plain data that both transports carry. _plain.py is the other side.

pack <- function(value, name = "An argument") {
  if (is.null(value)) return(NULL)
  if (is.object(value)) {
    if (inherits(value, "deconv")) return(pack_results(value, state = NULL))
    if (inherits(value, "deconv_object")) {
      for (option in value$options) if (inherits(option, "error")) stop(option)
      return(list(.type = "object", class = value$class, options = pack(value$options)))
    }
    if (inherits(value, "deconv_packed")) return(value[[1]])
    if (is.data.frame(value)) return(numbers(value, name))
  }
  if (is.function(value)) return(list(.type = "function", "function" = callback(value)))
  if (is.list(value) && !is.object(value)) {
    for (i in seq_along(value)) value[i] <- list(pack(value[[i]], c(names(value)[i], name)[1]))
    return(if (length(value)) value else list())
  }
  if (is.complex(value)) {
    return(list(.type = "complex", real = pack(Re(value)), imaginary = pack(Im(value))))
  }
  if (length(value) != 1 || length(dim(value)) > 1) return(numbers(value, name))
  if (is.character(value) && !is.na(value)) return(enc2utf8(as.character(value)))
  if (is.logical(value) && !is.na(value)) return(as.logical(value))
  numbers(value, name)[[1]]
}

pack_results <- function(fit, state = fit$state) {
  list(.type = "results", id = fit$id, state = state)
}

# A vector, matrix or data frame as an array of doubles, which both transports hand over whole.
numbers <- function(value, name, quiet = TRUE) {
  if (is.data.frame(value)) {
    columns <- Map(numbers, value, paste(name, "column", dQuote(names(value), FALSE)))
    return(do.call(cbind, c(unname(columns), list(matrix(0, nrow(value), 0)))))
  }
  if (is.object(value)) value <- in_unit(value, NULL, name)
  all_missing <- is.logical(value) && all(is.na(value))
  # Without its package, a 64-bit integer would be read as the double with the same bits.
  if (!(is.numeric(value) || all_missing) || inherits(value, "integer64")) {
    refuse(name, " must be numeric, but is of class ", class(value)[1], ". Convert it with ",
           if (is.factor(value)) "as.numeric(as.character(...))." else "as.numeric(...).")
  }
  shape <- if (is.null(dim(value))) length(value) else dim(value)
  # Other classes too have missing values that only is.na() knows of.
  value <- if (is.object(value)) replace(as.double(value), is.na(value), NA) else as.double(value)
  # R's NA is a signalling NaN, which makes NumPy warn.
  if (quiet && anyNA(value)) value[is.na(value)] <- NaN
  dim(value) <- shape
  value
}

# An argument that stays an array even at length one.
as_array <- function(value, name) packed(numbers(value, name))

# A column or a table, in its own unit. Python numbers its rows, and so can say which it used.
as_table <- function(value, label, wide = NCOL(value) != 1) {
  # Python looks through a column for NA several times faster.
  values <- numbers(in_unit(value, unit_of(value), label), label, quiet = wide)
  if (wide) {
    table <- list(.type = "table", values = values)
    if (!is.null(colnames(value))) table$names <- as.list(enc2utf8(colnames(value)))
    return(packed(table))
  }
  if (is.matrix(values)) dim(values) <- length(values)
  packed(list(.type = "column", values = values, name = enc2utf8(label)))
}

# One label of any type for each row.
as_labels <- function(value, name, label = name) {
  if (!is.atomic(value) || NCOL(value) != 1) refuse(name, " must hold one label for each row.")
  if (inherits(value, "haven_labelled")) value <- bare(value)
  if (is.numeric(value) && !inherits(value, "integer64")) {
    return(as_table(in_unit(value, NULL, name), label))
  }
  value <- factor(value)
  codes <- numbers(replace(as.integer(value), is.na(value), 0) - 1, name)
  levels <- as.list(enc2utf8(levels(value)))
  packed(list(.type = "labels", codes = codes, levels = levels, name = enc2utf8(label)))
}

packed <- function(value) `class<-`(list(value), "deconv_packed")

# The user's function as Python calls it. No condition may unwind through Python's frames.
callback <- function(user_function) {
  force(user_function)
  function(arguments) {
    tryCatch(
      # Functions are probed far beyond the data, where NaNs are expected.
      list(value = pack(suppressWarnings(do.call(user_function, lapply(arguments, unpack))),
                        "The function's value")),
      error = function(problem) {
        session$failure <- problem
        NULL
      }
    )
  }
}

unpack <- function(value) {
  if (is.double(value)) {
    if (length(dim(value)) == 1) dim(value) <- NULL
    if (anyNA(value)) value[is.na(value)] <- NA
  }
  if (!is.list(value) || !length(value)) return(value)
  value <- lapply(value, unpack)
  if (is.null(names(value))) {
    # reticulate joins scalars of one type into a vector, so rpy2's must be joined too.
    scalars <- all(lengths(value) == 1) && length(unique(lapply(value, typeof))) == 1
    return(if (scalars && is.atomic(value[[1]])) unlist(value) else value)
  }
  if (is.null(value[[".type"]])) return(value)
  switch(value$.type,
    complex = value$real + 1i * value$imaginary,
    frame = list2DF(value$columns),
    results = structure(value$fields, class = c(paste0("deconv_", value$kind), "deconv"))
  )
}
