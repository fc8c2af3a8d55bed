# The estimators of one variable's distribution, and of a curve in it.

deconv_kde <- function(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
                       weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("deconv_kde", c("endog", "error", "bw"))
  fit_variable("DeconvKDE", read_variable(asked))
}

deconv_cdf <- function(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
                       weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("deconv_cdf", c("endog", "error", "bw"))
  fit_variable("DeconvCDF", read_variable(asked))
}

bw_deconv <- function(endog, error = NULL, bw = NULL, ..., formula = NULL, data = NULL,
                      weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("bw_deconv", c("endog", "error", "bw"))
  fit <- fit_variable("DeconvKDE", read_variable(asked))
  if (length(fit$bw) == 1) fit$bw else structure(fit$bw, x = fit$x)
}

deconv_mle <- function(endog, error = NULL, ..., formula = NULL, data = NULL, weights = NULL,
                       subset = NULL, na.action = NULL, na.rm = NULL) {
  asked <- read_call("deconv_mle", c("endog", "error"))
  two_sided <- length(asked$own[["formula"]]) == 3
  input <- read_variable(asked, fits = if (two_sided) function(terms) TRUE else is_one_term)
  right <- if (two_sided && !identical(input$formula[[3]], 1)) input$formula
  covariates <- covariates_in(input, right, input$options[["exog"]])
  input$options$exog <- if (!is.null(covariates)) as_covariates(covariates)
  fit_variable("DeconvMLE", input, design = covariates$design)
}

deconv_reg <- function(endog, exog = NULL, error = NULL, bw = NULL, ..., formula = NULL,
                       data = NULL, weights = NULL, subset = NULL, na.action = NULL, na.rm = NULL,
                       rng = 0) {
  asked <- read_call("deconv_reg", c("endog", "exog", "error", "bw"))
  asked$options$rng <- rng
  input <- read_variable(asked, c("endog", "exog"), "y ~ w", has_first_term)
  covariates <- covariates_in(input, other_terms(input$formula), input$options[["covariates"]])
  input$options$covariates <- if (!is.null(covariates)) regressors(covariates$matrix)
  fit_variable("DeconvReg", input, c("endog", "exog"), covariates$design)
}

# The first columns of the result have these `roles`, and the last of those has the error.
read_variable <- function(asked, roles = "endog", shape = "~ w or ~ log(w)", fits = is_one_term) {
  formula <- asked$own[["formula"]]
  wrong <- function() {
    refuse("The formula must look like ", shape, ". Wrap arithmetic in I(...), and replicates in ",
           "cbind(...).", if (length(formula) == 3 && length(roles) == 1) {
             " For groups or covariates, use deconv_mle()."
           })
  }
  if (!is.null(formula) && !inherits(formula, "formula")) wrong()
  frame <- if (is.null(formula)) vector_frame(asked, roles) else formula_frame(formula, asked$data)
  if (!is.null(formula) && !fits(frame$terms)) wrong()
  read_rows(asked, frame, list(error_in(asked$own[["error"]], asked$data)))
}

is_one_term <- function(terms) length(attr(terms, "variables")) == 2 && length(labels(terms)) == 1

has_first_term <- function(terms) {
  attr(terms, "response") == 1 && length(labels(terms)) > 0 &&
    identical(labels(terms)[1], rownames(attr(terms, "factors"))[2])
}

fit_variable <- function(model, input, roles = "endog", design = NULL) {
  k <- length(roles)
  columns <- input$columns[seq_len(k)]
  labels <- names(columns)
  error <- input$errors[[1]]
  transform <- input$options[["transform"]]
  unit <- unit_of(columns[[k]])
  units <- list(x = unit, error = if (is.null(transform)) unit,
                response = if (k == 2) unit_of(columns[[1]]),
                exposure = if (is_error_model(error)) unit_of(error$options[["exposure"]]),
                variables = units_of(input$variables))
  # The curve of a logical response is a probability, as is that of a factor's second level.
  if (k == 2 && nlevels(columns[[1]]) == 2) columns[[1]] <- as.integer(columns[[1]]) == 2
  if (k == 2 && is.logical(columns[[1]])) columns[[1]] <- columns[[1]] + 0
  arrays <- lapply(seq_len(k), function(i) as_table(columns[[i]], labels[i]))
  input$options$bw <- local_bandwidth(input$options[["bw"]], transform)
  model <- if (is_error_model(error)) {
    step(model, arguments = c(arrays, list(error_in_units(error, units))))
  } else if (is.null(error) && !is.null(input$rows$by_subject)) {
    step(model, arguments = arrays)
  } else if (is.null(error) && NCOL(columns[[k]]) > 1) {
    step(paste0(model, ".from_replicates"), arguments = rev(arrays))
  } else {
    refuse("error must be an error model, such as error_normal(sd = 2). Leave it out only for ",
           "replicates, given as a matrix with one column for each reading, or with subject=.")
  }
  fit_rows(input, model, `names<-`(as.list(enc2utf8(labels)), roles), list(
    term = attr(input$terms, "predvars")[[k + 1]], variables = names(input$variables),
    design = design, units = units[lengths(units) > 0]
  ))
}

# What bw_deconv gives for a local selector, as a function. Under a transform, its points are not
# on the scale that a bandwidth function takes.
local_bandwidth <- function(bw, transform) {
  if (is.null(attr(bw, "x", exact = TRUE))) return(bw)
  if (!is.null(transform)) refuse("With a transform, pass the selector itself as bw.")
  stats::approxfun(attr(bw, "x"), bw, rule = 2)
}
