# Finds or sets up Python. The package carries the Python sources, and needs only their dependencies.

# In git, inst/python holds links to those sources. Where git makes no links, as by default on
# Windows, each is a file that holds its target. This runs once, in the source folder, at
# installation. A configure.win would need Rtools.
if (nzchar(Sys.getenv("R_PACKAGE_DIR")) && utils::file_test("-f", "inst/python/deconvstats")) local({
  for (link in list.files("inst/python", recursive = TRUE)) {
    source <- file.path("inst/python", link)
    target <- file.path(dirname(source), readLines(source, warn = FALSE))
    installed <- file.path(Sys.getenv("R_PACKAGE_DIR"), "python", link)
    unlink(installed)
    if (!file.exists(target) || !file.copy(target, dirname(installed), recursive = TRUE)) {
      stop("This copy lacks the Python sources, because git made no links. Install from the whole ",
           "clone: source(\"rbridge/install.R\"), or remotes::install_git(..., build = FALSE).",
           call. = FALSE)
    }
  }
})

.onLoad <- function(libname, pkgname) {
  if (!is.null(getOption("deconvstats.serve")) || !is.null(reticulate_problem())) return()
  needs <- python_needs()
  wanted <- paste0(names(needs$packages), ">=", needs$packages)
  # Once Python runs, reticulate refuses a whole request that names a package again.
  if (reticulate::py_available()) {
    asked <- sub("[^[:alnum:]_.-].*", "", reticulate::py_require()$packages)
    wanted <- wanted[!names(needs$packages) %in% asked]
  }
  reticulate::py_require(wanted, python_version = paste0(">=", needs$python))
}

carried <- function(...) system.file("python", ..., package = "deconvstats", mustWork = TRUE)

# The least versions of Python and of each dependency.
python_needs <- function() {
  project <- paste(readLines(carried("pyproject.toml")), collapse = "\n")
  found <- function(pattern, text) regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]
  listed <- found("\ndependencies = \\[\\K[^]]*", project)
  list(python = found("requires-python = \">=\\K[0-9.]+", project),
       packages = `names<-`(found(">=\\K[0-9.]+", listed), found("\"\\K[\\w-]+(?=>=)", listed)))
}

# R does not check the version of a package that is only called with `::`.
reticulate_problem <- function() {
  imports <- utils::packageDescription("deconvstats", fields = "Imports")
  needed <- sub(".*reticulate\\s+\\(>=\\s+([0-9.]+)\\).*", "\\1", imports)
  found <- if (requireNamespace("reticulate", quietly = TRUE)) getNamespaceVersion("reticulate")
  if (is.null(found) || numeric_version(found) < needed) {
    paste0("deconvstats needs reticulate ", needed, " or later, but ",
           if (is.null(found)) "cannot load it" else paste("this is", found),
           ". Run install.packages(\"reticulate\"), and restart R.")
  }
}

start_reticulate <- function() {
  if (!is.null(problem <- reticulate_problem())) refuse_setup(problem)
  config <- tryCatch(reticulate::py_config(), error = function(problem) {
    refuse_setup(no_python(problem))
  })
  check_python(config)
  failed <- function(problem) {
    refuse_setup("deconvstats cannot start in the Python at ", config$python, ". ", or_managed,
                 "\nPython said: ", conditionMessage(problem))
  }
  entry <- tryCatch(reticulate::import_from_path("rbridge._entry", carried()), error = failed)
  versions <- c(entry$ds$`__version__`, format(utils::packageVersion("deconvstats")))
  if (versions[1] != versions[2]) {
    refuse_setup("Python has already imported deconvstats ", versions[1], ", but the R package is ",
                 versions[2], ". Restart R and fit before importing it, or install one version in both.")
  }
  entry$serve
}

refuse_setup <- function(...) refuse(..., class = "deconv_setup_error")

or_managed <- paste(
  "To have a suitable Python set up for you, restart R and first run",
  "Sys.setenv(RETICULATE_PYTHON = \"managed\")."
)

no_python <- function(problem) {
  chosen <- Sys.getenv("RETICULATE_PYTHON")
  if (!chosen %in% c("", "managed") && !file.exists(chosen)) {
    return(paste0("RETICULATE_PYTHON names ", chosen, ", which has moved or is gone. Correct it ",
                  "where it is set, such as in .Renviron. ", or_managed))
  }
  paste0("Python could not be started. ", or_managed, " That needs the internet once; without it, ",
         "give the path of a Python of your own instead. See ?deconvstats.\nreticulate said: ",
         conditionMessage(problem))
}

# A Python that the user chose is never changed. Some dependencies load late, so all are checked now.
check_python <- function(config) {
  needs <- python_needs()
  if (numeric_version(config$version) < needs$python) {
    refuse_setup("deconvstats needs Python ", needs$python, " or later, but ", config$python, " is ",
                 format(config$version), ". ", or_managed)
  }
  version_of <- reticulate::import("importlib.metadata")$version
  found <- vapply(names(needs$packages), function(name) {
    tryCatch(sub("^([0-9]+(\\.[0-9]+)*).*", "\\1", version_of(name)), error = function(absent) "0")
  }, "")
  lacking <- needs$packages[numeric_version(found) < numeric_version(needs$packages)]
  if (length(lacking)) {
    refuse_setup(
      "The Python at ", config$python, " lacks packages that deconvstats needs. ", or_managed,
      " To keep this one, run this in a terminal, and restart R:\n  \"", config$python,
      "\" -m pip install ", paste0("\"", names(lacking), ">=", lacking, "\"", collapse = " ")
    )
  }
}
