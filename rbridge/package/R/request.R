# Sends requests to Python's one entry point, and turns its answers into values and conditions.

# Steps join with c(): each is the name of an attribute or method, and its unnamed arguments.
step <- function(name, ..., arguments = list(...)) `names<-`(list(arguments), name)

# Follows `steps` from `target`, a fit or an error model, or else from the Python package. A
# step whose name starts with a dot is one of _questions.py. `wording` is for Python's messages.
python <- function(target, steps, options = list(), wording = NULL) {
  serve <- transport()
  request <- list(steps = lapply(steps, pack), options = pack(named_options(options)))
  request$target <- pack(target)
  request <- c(request, wording[lengths(wording) > 0])
  if (interactive()) request$interactive <- TRUE
  if (is.null(target)) request$lent <- large_columns(request)
  reply <- keeping_random_state({
    request$seed <- draw_seed()
    reply <- serve(request)
    if (!is.null(reply$resend)) request$target <- pack_results(target)
    if (!is.null(reply$resend)) serve(request) else reply
  })
  if (is.null(reply)) refuse("The computation was interrupted.", class = NULL)
  # Only work that used the seed moves R's random stream on.
  if (!is.null(reply$random)) draw_seed()
  for (problem in reply$warnings) {
    warning(warningCondition(problem$message, class = c(problem$class, "deconv_warning")))
  }
  if (!is.null(reply$failed_in_r)) stop(session$failure)
  if (!is.null(reply$lacking) && inherits(target, "deconv") && entry_point() != "deconv_call") {
    refuse(entry_point(), "() does not apply to this fit, which is a ", tolower(target$title),
           ". See ?", class(target)[1], ".", class = reply$error$class)
  }
  if (!is.null(reply$error)) refuse(reply$error$message, class = reply$error$class)
  value <- unpack(reply$value)
  if (is.list(reply$value) && isTRUE(reply$value[["borrows"]])) {
    value$state <- list(file = value$state, lent = request$lent)
  }
  value
}

# Python reads these where they lie, and the fit keeps them beside its state, not again inside it.
large_columns <- function(request) {
  large <- those(function(part) {
    is.list(part) && identical(part[[".type"]], "column") && length(part$values) >= fewest_lent
  }, request$steps[[1]])
  if (length(large)) lapply(large, `[[`, "values")
}

# A shorter column is copied faster than it is lent.
fewest_lent <- 2^14

# The name of the function that the user called.
entry_point <- function() {
  parents <- sys.parents()
  is_ours <- function(frame) identical(environment(sys.function(frame)), environment(entry_point))
  frame <- entry <- sys.nframe()
  while (parents[frame] > 0 && parents[frame] < frame) {
    frame <- parents[frame]
    if (is_ours(frame)) entry <- frame
  }
  name <- get0(".Generic", sys.frame(entry), inherits = FALSE) %||% sys.call(entry)[[1]]
  if (is.function(name)) "This function" else utils::tail(as.character(name), 1)
}

# NULL leaves an option at Python's default.
named_options <- function(options) {
  if (!length(options)) return(list())
  options <- options[!vapply(options, is.null, NA)]
  if (sum(nzchar(names(options))) < length(options)) {
    refuse("Options must be named, as in kernel = \"gaussian\".")
  }
  twice <- if (length(options) > 1) anyDuplicated(names(options)) else 0
  if (twice) refuse(names(options)[twice], " is given twice.")
  options
}

refuse <- function(..., class = "deconv_type_error") {
  stop(errorCondition(paste0(...), class = c(class, "deconv_error")))
}

draw_seed <- function() as.double(sample.int(.Machine$integer.max, 1))

keeping_random_state <- function(code) {
  if (!exists(".Random.seed", globalenv(), inherits = FALSE)) set.seed(NULL)
  before <- get(".Random.seed", globalenv())
  on.exit(assign(".Random.seed", before, envir = globalenv()))
  code
}
