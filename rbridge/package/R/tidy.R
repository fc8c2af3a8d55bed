# Fits as data frames. These methods are registered once generics, which broom loads, is loaded.

tidy.deconv <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...) {
  # Table makers pass arguments of their own to every method.
  chkDots(...)
  table <- main_estimates(x, conf.level)
  if (exponentiate) {
    scaled <- c("estimate", "conf.low", "conf.high")
    table[scaled] <- exp(table[scaled])
  }
  tibble_of(if (conf.int) table else table[except(names(table), c("conf.low", "conf.high"))])
}

# As broom's own methods give, and with their column for row names. It needs no package.
tibble_of <- function(table) {
  if (inherits(table, "tbl_df")) return(table)
  columns <- c(if (!is.null(names_of(table))) list(.rownames = row.names(table)), table)
  structure(columns, class = c("tbl_df", "tbl", "data.frame"),
            row.names = .set_row_names(nrow(table)))
}

# The coefficients, if there are any, or else what best describes the distribution or the curve.
main_estimates <- function(fit, level = 0.95) {
  if (has_coefficients(fit)) {
    table <- coefficient_table(fit, alpha_of(level))
    columns <- c(estimate = "coef", std.error = "std_err", statistic = "statistic",
                 p.value = "pvalue", conf.low = "ci_lower", conf.high = "ci_upper")
    return(list2DF(c(list(term = rownames(table)),
                     lapply(columns, function(k) unname(table[, k])))))
  }
  rows <- function(term, answer, ...) {
    found <- answer(fit, ..., interval = "confidence", level = level, se.fit = TRUE)
    data.frame(term, estimate = found$fit[, "fit"], std.error = found$se.fit,
               conf.low = found$fit[, "lwr"], conf.high = found$fit[, "upr"], row.names = NULL)
  }
  if (is_regression(fit)) {
    at <- Filter(function(x) x >= min(fit$x) && x <= max(fit$x), pretty(fit$x))
    return(rows(paste(fit$data.name, "=", format(at, trim = TRUE)), predict.deconv_reg, at))
  }
  do.call(rbind, if (is_joint(fit)) {
    variables <- variables_of(fit)
    c(list(rows(sprintf("mean(%s)", variables), mean.deconv_joint)),
      utils::combn(variables, 2, simplify = FALSE, function(pair) {
        rows(sprintf("cor(%s, %s)", pair[1], pair[2]), correlation, pair[1], pair[2])
      }))
  } else {
    list(rows("mean", mean.deconv), rows("sd", std), rows(c("25%", "50%", "75%"), quantile.deconv),
         if (isTRUE(fit[["spiked"]])) rows("spike", spike))
  })
}

glance.deconv <- function(x, ...) {
  chkDots(...)
  tibble_of(list2DF(ask(x, step(".statistics"))))
}

augment.deconv <- function(x, data = stats::model.frame(x), newdata = NULL, conf.level = 0.95,
                           ...) {
  added <- function(fit, newdata) {
    if (is_regression(fit)) return(regression_columns(fit, newdata, conf.level, ...))
    found <- if (length(covariates_among(newdata, fit))) {
      given_each(fit, newdata, list(...), conf.level)
    } else {
      get_posterior(fit, newdata, ..., level = conf.level)
    }
    if (is_joint(fit)) {
      return(cbind(.fitted = as.data.frame(found$mean), .sd = as.data.frame(found$sd)))
    }
    c(list(.fitted = found$mean), if (is.null(newdata)) list(.resid = residuals.deconv(fit)),
      list(.sd = found$sd, .lower = found$ci_lower, .upper = found$ci_upper))
  }
  if (!is.null(newdata)) return(with_columns(newdata, added(x, newdata)))
  x$omit <- TRUE
  columns <- added(x, NULL)
  if (isTRUE(x[["by_subject"]])) {
    if (!missing(data)) {
      refuse("A long table gives one row per subject. Leave data= out, and merge.")
    }
    return(with_columns(subjects_of(x), columns))
  }
  count <- length(columns[[1]])
  if (identical(nrow(data), x[["total"]]) && (count != x$total || !missing(data))) {
    used <- (x[["subset"]] %||% seq_len(x$total))[kept_rows(x)]
    columns <- lapply(columns, at_rows, match(seq_len(x$total), used))
  } else if (nrow(data) != count) {
    refuse("data must have the rows that the fit was given, or those that it used. For others, ",
           "use newdata=.", class = "deconv_value_error")
  }
  with_columns(data, columns)
}

# Under their column's own name and type, so that they can be joined to the data.
subjects_of <- function(fit) {
  labels <- ask(fit, step(".rows"))
  written <- fit$call[["subject"]]
  if (is_call_of(written, "~")) written <- written[[2]]
  is_column <- is.name(written) || is.character(written) && length(written) == 1
  own <- fit[["model"]][["(subject)"]]
  if (!is.null(own)) {
    labels <- own[match(labels, if (is.numeric(labels)) bare(own) else as.character(own))]
  }
  list2DF(`names<-`(list(labels), if (is_column) as.character(written) else "subject"))
}

regression_columns <- function(fit, newdata, level, ..., type.predict = "link", se_fit = FALSE,
                               interval = "none") {
  glm <- inherits(fit, "deconv_glm")
  predicted <- function(...) {
    if (glm) {
      predict.deconv_glm(fit, newdata, type.predict, ...)
    } else {
      predict.deconv_reg(fit, newdata, ...)
    }
  }
  if (is.null(newdata)) {
    no_others(...)
    if (se_fit || interval != "none") refuse("Standard errors and intervals need newdata=.")
    fitted <- fitted.deconv(fit)
    if (glm && one_of(type.predict, "type.predict", c("link", "response")) == "link") {
      fitted <- ask(fit, step(".on_link", as_array(fitted, "fitted")))
    }
    return(list(.fitted = fitted, .resid = residuals.deconv(fit)))
  }
  if (!se_fit && interval == "none") return(list(.fitted = predicted(...)))
  found <- predicted(..., interval = "confidence", level = level, se.fit = TRUE)
  c(list(.fitted = found$fit[, "fit"]), if (se_fit) list(.se.fit = found$se.fit),
    if (interval != "none") list(.lower = found$fit[, "lwr"], .upper = found$fit[, "upr"]))
}

with_columns <- function(data, columns) {
  attr(data, "terms") <- NULL
  data[names(columns)] <- lapply(columns, unname)
  tibble_of(data)
}
