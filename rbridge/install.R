# Installs the R package, and reticulate if that is absent or too old. In R, in the clone's folder:
#   source("rbridge/install.R")
local({
  package <- "rbridge/package"
  if (!dir.exists(package)) stop("First go to the clone's folder, with setwd().", call. = FALSE)
  imports <- read.dcf(file.path(package, "DESCRIPTION"), "Imports")
  needed <- sub(".*reticulate\\s+\\(>=\\s+([0-9.]+)\\).*", "\\1", imports)
  suitable <- function() nzchar(system.file(package = "reticulate")) &&
    utils::packageVersion("reticulate") >= needed
  if (!suitable()) utils::install.packages("reticulate")
  if (!suitable()) stop("reticulate ", needed, " or later could not be installed.", call. = FALSE)
  utils::install.packages(package, repos = NULL, type = "source")
})
