# Values of the curve, probabilities, quantiles and posteriors, with their intervals.

predict.deconv <- function(object, newdata = x, interval = "none", ..., x = NULL) {
  if (length(covariate <- covariates_among(newdata, object))) {
    refuse("predict() gives the whole population's density, at a vector of values. At a value of ",
           covariate[1], ", use mean(), predict() or prob() of given(fit, ", covariate[1],
           " = ...). For each row's true value, use fitted().")
  }
  points <- as_array(points_in(newdata, object), "newdata")
  estimates(object, step("evaluate", points), "get_prediction", interval = interval, ...,
            .labels = names_of(newdata))
}

prob <- function(object, lower = -Inf, upper = Inf, ...) {
  if (inherits(object, "deconv_posterior")) return(unit_prob(object, lower, upper, ...))
  if (is_joint(object)) return(box_prob(object, lower, upper, ...))
  between <- step("prob", values_of_x(object, lower, "lower"), values_of_x(object, upper, "upper"))
  estimates(object, between, "get_prob", ..., .labels = names(lower) %||% names(upper))
}

values_of_x <- function(fit, values, name) {
  as_array(in_unit(values, a_fit(fit)$units[["x"]], name), name)
}

quantile.deconv <- function(x, probs = q, ..., names = TRUE, q = c(0.25, 0.5, 0.75)) {
  steps <- step("quantile", as_array(probs, "probs"))
  estimates(x, steps, "get_quantile", ..., .labels = if (names) percent(probs, "%"))
}

median.deconv <- function(x, na.rm = FALSE, ...) quantile.deconv(x, 0.5, ..., names = FALSE)

# `.uncertain` names the twin of the last step that also gives standard errors and intervals.
estimates <- function(.object, .steps, .uncertain, ..., interval = "none", se.fit = FALSE,
                      level = 0.95, alpha = alpha_of(level), .labels = NULL, .asked = FALSE) {
  plain <- one_of(interval, "interval", c("none", "confidence")) == "none"
  if (plain && !se.fit && !.asked) return(named(ask(.object, .steps, list(...)), .labels))
  names(.steps)[length(.steps)] <- .uncertain
  if (.asked) hand_over(.object, .steps, list(...), .labels)
  table <- ask(.object, c(.steps, step("summary_frame")), list(alpha = alpha, ...))
  fit <- if (plain) named(table$mean, .labels) else with_limits(table, .labels)
  if (se.fit) list(fit = fit, se.fit = named(table$mean_se, .labels)) else fit
}

with_limits <- function(table, labels) {
  named(cbind(fit = table$mean, lwr = table$mean_ci_lower, upr = table$mean_ci_upper), labels)
}

# modeltools has a generic of the same name, for flexmix. Each passes on the other's fits.
posterior <- function(object, w, x = NULL, ...) {
  if (isS4(object) && isNamespaceLoaded("modeltools")) {
    theirs <- getExportedValue("modeltools", "posterior")
    return(if (missing(w)) theirs(object, ...) else theirs(object, w, ...))
  }
  densities <- ask(object, step("posterior"), list(w = w, x = x, ...))
  named(densities, if (length(w) > 1) names(w) else names(x))
}

.onAttach <- function(libname, pkgname) {
  register <- function(...) {
    where <- new.env(parent = asNamespace("modeltools"))
    where$.packageName <- "deconvstats"
    for (model in c("kde", "cdf", "mle", "reg", "glm", "joint")) {
      methods::setOldClass(c(paste0("deconv_", model), "deconv"), where = where)
    }
    methods::setMethod("posterior", "deconv", where = where, function(object, newdata, ...) {
      if (missing(newdata)) posterior(object, ...) else posterior(object, newdata, ...)
    })
  }
  if (isNamespaceLoaded("modeltools")) register()
  setHook(packageEvent("modeltools", "onLoad"), register)
}

posterior_mean <- function(object, w = NULL, ...) {
  if (length(covariates_among(w, object))) {
    return(named(given_each(object, w, list(...))$mean, names_of(w)))
  }
  if (is.list(w)) w <- named(points_in(w, a_fit(object)), names_of(w))
  means <- ask(object, step("posterior_mean"), list(w = w, ...))
  if (is.null(w)) per_row(object, means) else named(means, names_of(w))
}

alpha_of <- function(level) {
  if (!is.numeric(level) || length(level) != 1 || !isTRUE(level > 0 && level < 1)) {
    refuse("level must be one number between 0 and 1, such as 0.95.", class = "deconv_value_error")
  }
  # So that 0.95 gives Python's 0.05 to the last bit.
  signif(1 - level, 13)
}

percent <- function(share, suffix) sprintf("%s%s", signif(100 * share, 7), suffix)
