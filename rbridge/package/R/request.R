# Sends requests to Python's one entry point, and turns its answers into values and conditions.

# Steps join with c(): each is the name of an attribute or method, and its unnamed arguments.
step <- function(name, ..., arguments = list(...)) `names<-`(list(arguments), name)

# Follows `steps` from `target`, a fit or an error model, or else from the Python package.
python <- function(target, steps, options = list()) {
  serve <- transport()
  request <- list(steps = lapply(steps, pack), options = pack(named_options(options)))
  request$target <- pack(target)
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
  if (!is.null(reply$error)) refuse(reply$error$message, class = reply$error$class)
  unpack(reply$value)
}

# NULL leaves an option at Python's default.
named_options <- function(options) {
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
