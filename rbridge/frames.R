# Data frames in the forms that rpy2 carries rightly, and back. It reads an integer NA as
# -2147483648 and a date as a number, and cannot take a matrix as a column.
local({
  is_time <- function(x) inherits(x, c("Date", "POSIXt", "difftime"))

  # A matrix or a data frame gives columns that are named as R prints them.
  flat <- function(column, name) {
    if (length(dim(column)) < 2) return(`names<-`(list(column), name))
    if (length(dim(column)) > 2) stop("The column ", name, " has more than two dimensions.")
    parts <- if (is.null(colnames(column))) seq_len(ncol(column)) else colnames(column)
    names <- if (ncol(column) == 1) name else paste0(name, ".", parts)
    do.call(c, lapply(seq_along(parts), function(k) flat(column[, k, drop = TRUE], names[k])))
  }

  readable <- function(column) {
    if (is_time(column)) {
      return(switch(intersect(class(column), c("Date", "POSIXt", "difftime"))[1],
        Date = floor(as.double(column)) * 86400,
        POSIXt = as.double(as.POSIXct(column)),
        difftime = as.double(column, units = "secs")
      ))
    }
    if (is.factor(column) || !is.atomic(column)) return(column)
    # A class may hold codes that it counts as missing, or numbers in a form of its own.
    values <- if (inherits(column, "integer64")) as.double(column) else as.vector(unclass(column))
    values[is.na(column)] <- NA
    if (typeof(values) %in% c("integer", "logical") && anyNA(values)) as.double(values) else values
  }

  # "" for anything but a time, and for a moment its time zone.
  kind <- function(column) {
    if (!inherits(column, "POSIXt")) return(c(intersect(class(column), c("Date", "difftime")), "")[1])
    zone <- c(attr(column, "tzone"), "")[1]
    if (nzchar(zone)) zone else "UTC"
  }

  list(
    is_time = is_time,
    taken_apart = function(frame) {
      if (!is.data.frame(frame)) frame <- list2DF(list(x = frame))
      parts <- Map(flat, frame, names(frame))
      columns <- c(list(), do.call(c, unname(parts)))
      plain <- structure(lapply(columns, readable), class = "data.frame",
                         row.names = attr(frame, "row.names"))
      matrices <- lapply(parts[vapply(frame, is.matrix, NA) & lengths(parts) > 1], names)
      list(plain, vapply(columns, kind, ""), matrices)
    },
    put_together = function(frame, kinds, matrices) {
      for (k in which(nzchar(kinds))) {
        seconds <- as.double(frame[[k]])
        seconds[is.na(seconds)] <- NA
        frame[[k]] <- switch(kinds[k],
          Date = .Date(seconds / 86400), difftime = .difftime(seconds, "secs"), .POSIXct(seconds, kinds[k])
        )
      }
      for (name in names(matrices)) {
        at <- match(matrices[[name]], names(frame))
        parts <- substring(matrices[[name]], nchar(name) + 2)
        frame[[at[1]]] <- matrix(unlist(frame[at]), ncol = length(at),
                                 dimnames = if (any(parts != seq_along(at))) list(NULL, parts))
        names(frame)[at[1]] <- name
        frame[at[-1]] <- NULL
      }
      frame
    }
  )
})
