# Run by `python -m rbridge --install`, with the package's folder and perhaps a library.
given <- commandArgs(trailingOnly = TRUE)
writable <- Filter(function(folder) file.access(folder, 2) == 0, .libPaths()[1])
personal <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]]
destination <- c(given[-1], writable, personal)[1]
dir.create(destination, showWarnings = FALSE, recursive = TRUE)
.libPaths(c(destination, .libPaths()))

needed <- sub(".*reticulate \\(>= ([0-9.]+)\\).*", "\\1",
              read.dcf(file.path(given[1], "DESCRIPTION"), "Imports"))
if (!nzchar(system.file(package = "reticulate")) || packageVersion("reticulate") < needed) {
  message("deconvstats needs reticulate ", needed, " or later. ",
          "Run install.packages(\"reticulate\") in R, then this command again.")
  quit(status = 1)
}
# install.packages() only warns when it fails.
tryCatch(install.packages(given[1], destination, repos = NULL, type = "source", quiet = TRUE),
         warning = function(problem) stop(conditionMessage(problem), call. = FALSE))
message("Installed the R package deconvstats in ", destination, ".")
