# What library(deconvstats) does, for rpy2's R and without installing. Returns all the package's
# functions, the internal ones included.
function(folder, serve) {
  options(deconvstats.serve = serve)
  sources <- new.env(parent = baseenv())
  for (file in list.files(file.path(folder, "R"), full.names = TRUE)) sys.source(file, sources)
  declared <- parseNamespaceFile(basename(folder), dirname(folder))
  apply(declared$S3methods, 1, function(row) {
    # A method for another package's generic waits until that package is loaded.
    package <- row[4]
    register <- function(...) {
      home <- if (is.na(package)) globalenv() else asNamespace(package)
      registerS3method(row[1], row[2], sources[[paste0(row[1], ".", row[2])]], home)
    }
    if (is.na(package) || isNamespaceLoaded(package)) register()
    if (!is.na(package)) setHook(packageEvent(package, "onLoad"), register)
  })
  sources$.onAttach()
  if (!"package:deconvstats" %in% search()) {
    clinic <- utils::read.table(file.path(folder, "data", "clinic.tab"), header = TRUE)
    attach(c(mget(declared$exports, sources), list(clinic = clinic)), name = "package:deconvstats")
  }
  sources
}
