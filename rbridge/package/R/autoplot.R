# ggplot2's form of the charts that Python describes. Registered once ggplot2 is loaded.

autoplot.deconv <- function(object, kind = "estimate", ..., band = "pointwise", level = 0.95,
                            alpha = alpha_of(level), log_x = NULL) {
  as_ggplot(chart_of(object, kind, band, alpha, list(..., log_x = log_x)))
}

autoplot.deconv_joint <- function(object, pair = 1:2, ...) {
  no_others(...)
  as_ggplot(pair_chart(object, pair[1], pair[2]))
}

autoplot.deconv_posterior <- function(object, ..., labels = NULL) {
  no_others(...)
  as_ggplot(units_chart(object, labels))
}

as_ggplot <- function(chart) {
  is_note <- vapply(chart$layers, `[[`, "", "kind") == "note"
  notes <- vapply(chart$layers[is_note], `[[`, "", "label")
  chart$layers <- chart$layers[!is_note]
  labels <- vapply(chart$layers, `[[`, "", "label")
  colours <- stats::setNames(vapply(chart$layers, `[[`, "", "colour"), labels)
  colours <- colours[nzchar(labels) & !duplicated(labels)]
  is_band <- names(colours) %in% labels[vapply(chart$layers, `[[`, "", "kind") == "band"]
  ggplot2::ggplot() + lapply(chart$layers, as_geom) + list(
    if (any(!is_band)) {
      ggplot2::scale_colour_manual(NULL, values = colours, breaks = names(colours)[!is_band])
    },
    if (any(is_band)) ggplot2::scale_fill_manual(NULL, values = colours),
    if (chart$log_x) ggplot2::scale_x_log10(labels = plain_numbers),
    if (chart$log_y) ggplot2::scale_y_log10(labels = plain_numbers),
    if (length(notes)) ggplot2::labs(caption = paste(notes, collapse = "\n")),
    if (length(chart$row_names)) {
      ggplot2::scale_y_continuous(breaks = seq_along(chart$row_names), labels = chart$row_names)
    },
    ggplot2::coord_cartesian(xlim = chart$xlim, ylim = chart$ylim),
    ggplot2::labs(x = chart$xlabel, y = chart$ylabel)
  )
}

as_geom <- function(layer) {
  data <- data.frame(x = layer$x, y = layer$y, upper = layer$upper %||% rep(NA, length(layer$x)),
                     label = rep(layer$label, length(layer$x)), zero = numeric(length(layer$x)))
  geom <- function(geom, columns, ..., paint = "colour") {
    # A layer with a label is in the legend.
    if (nzchar(layer$label)) columns[[paint]] <- "label"
    fixed <- if (!nzchar(layer$label)) stats::setNames(list(layer$colour), paint)
    mapping <- do.call(ggplot2::aes, lapply(columns, as.name))
    do.call(geom, c(list(mapping, data, na.rm = TRUE, ...), fixed))
  }
  xy <- c(x = "x", y = "y")
  switch(layer$kind,
    line = geom(ggplot2::geom_path, xy, linewidth = 0.8),
    dashed = geom(ggplot2::geom_path, xy, linetype = "dashed"),
    points = geom(ggplot2::geom_point, xy, alpha = if (nrow(data) <= 100) 1 else 0.45,
                  size = if (nrow(data) <= 40) 2 else 0.8),
    stem = geom(ggplot2::geom_pointrange, c(xy, ymin = "zero", ymax = "y")),
    intervals = geom(ggplot2::geom_segment, c(xy, xend = "upper", yend = "y"), alpha = 0.35),
    band = geom(ggplot2::geom_ribbon, c(x = "x", ymin = "y", ymax = "upper"), alpha = 0.2,
                paint = "fill")
  )
}
