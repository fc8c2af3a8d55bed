# Finds Python, through rpy2 or reticulate.

session <- new.env()

transport <- function() {
  # rbridge sets the option, because reticulate must not start inside rpy2's R.
  embedded <- getOption("deconvstats.serve")
  if (!is.null(embedded)) return(embedded)
  if (is.null(session$serve)) session$serve <- start_reticulate()
  session$serve
}

start_reticulate <- function() {
  # Left alone, reticulate's last resort is to download a Python, which would lack deconvstats.
  if (!nzchar(Sys.getenv("RETICULATE_USE_MANAGED_VENV"))) {
    Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
    on.exit(Sys.unsetenv("RETICULATE_USE_MANAGED_VENV"))
  }
  if (!reticulate::py_available()) prefer_recorded_python()
  entry <- tryCatch(reticulate::import("rbridge._entry"), error = function(problem) {
    tried <- if (reticulate::py_available()) paste(" from", reticulate::py_exe())
    refuse(
      "Cannot load the Python package deconvstats", tried, ".\n",
      "Install it with pip, run `python -m rbridge --install` with that Python, and restart R. ",
      "If RETICULATE_PYTHON is set, or reticulate is already running, that decides which ",
      "Python is used: restart R, and first call Sys.setenv(RETICULATE_PYTHON = \"<its path>\").\n",
      "reticulate said: ", conditionMessage(problem),
      class = "deconv_setup_error"
    )
  })
  versions <- c(entry$ds$`__version__`, format(utils::packageVersion("deconvstats")))
  if (versions[1] != versions[2]) {
    refuse(
      "deconvstats is at version ", versions[1], " in Python, and ", versions[2], " in R. Run `",
      reticulate::py_exe(), " -m rbridge --install`, and restart R.",
      class = "deconv_setup_error"
    )
  }
  entry$serve
}

prefer_recorded_python <- function() {
  record <- system.file("python", package = "deconvstats")
  if (!nzchar(record)) return()
  # reticulate warns before it overrides the user's own choice, which then stands.
  tryCatch(reticulate::use_python(readLines(record, encoding = "UTF-8"), required = TRUE),
           warning = identity, error = identity)
}
