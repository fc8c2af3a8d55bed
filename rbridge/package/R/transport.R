# Finds Python, through rpy2 or reticulate.

session <- new.env()

transport <- function() {
  # rbridge sets the option, because reticulate must not start inside rpy2's R.
  embedded <- getOption("deconvstats.serve")
  if (!is.null(embedded)) return(embedded)
  if (is.null(session$serve)) session$serve <- start_reticulate()
  session$serve
}
