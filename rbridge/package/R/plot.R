# Base graphics for the charts that Python describes as plain data.

plot.deconv <- function(x, kind = "estimate", ..., band = "pointwise", level = 0.95,
                        alpha = alpha_of(level), legend = TRUE, label = NULL, add = FALSE,
                        log_x = NULL) {
  given <- named_options(list(...))
  graphical <- is_graphical(names(given))
  if (add && is.null(label)) label <- x$data.name
  colour <- if (!is.null(given[["col"]])) grDevices::adjustcolor(given[["col"]][1])
  styled <- step("styled", colour, label, max(if (add) last_plot()$fits, 0))
  options <- given[!graphical]
  options$log_x <- if (inherits(x, "deconv_glm")) log_x else log_x_for(log_x, given, add)
  draw_chart(chart_of(x, kind, band, alpha, options, styled), given[graphical], legend, add)
  invisible(x)
}

# The log_x that agrees with the frame. NULL leaves the choice to Python.
log_x_for <- function(wanted, style, add) {
  if (!add) {
    framed <- !is.null(style[["log"]]) || any(style[["xlim"]] <= 0)
    return(wanted %||% if (framed) FALSE)
  }
  held <- last_plot()$log_x
  if (is.null(wanted)) return(isTRUE(held))
  if (isTRUE(wanted != held) || (isTRUE(wanted) && !graphics::par("xlog"))) {
    refuse("The plot was drawn with log_x = ", !wanted, ". Give both plots the same log_x.",
           class = "deconv_value_error")
  }
  wanted
}

chart_of <- function(fit, kind, band, alpha, options, then = NULL) {
  if (is.null(band) || identical(band, "none")) band <- FALSE
  ask(fit, c(with_terms(fit), step("chart", kind), then), c(options, band = band, alpha = alpha))
}

is_graphical <- function(names) {
  names %in% c(names(graphics::par()), names(formals(graphics::plot.default)))
}

graphical_only <- function(...) {
  style <- named_options(list(...))
  do.call(no_others, style[!is_graphical(names(style))], quote = TRUE)
  style
}

draw_chart <- function(chart, style, legend, add = FALSE) {
  layers <- chart$layers
  of_curve <- names(style) %in% c("col", "lty", "lwd", "type", "pch", "cex")
  # Base graphics cannot redraw a legend, so an added fit's entries go beside the earlier ones.
  before <- if (add) last_plot()
  if (!add) draw_frame(chart, style[!of_curve])
  log_x <- before$log_x %||% chart$log_x
  if (identical(style[["type"]], "n")) return(remember_plot(log_x = log_x))
  looks <- lapply(layers, look_of)
  kinds <- vapply(layers, `[[`, "", "kind")
  main <- c(which(kinds == "line"), rev(which(kinds == "points")))[1]
  if (!is.na(main)) looks[[main]] <- restyled(looks[[main]], style[of_curve])
  Map(draw_layer, layers, looks)
  box <- if (!isFALSE(legend)) draw_legend(layers, looks, legend, before$box)
  remember_plot(fits = max(before$fits, 0) + 1, box = box, log_x = log_x)
}

device_name <- function() as.character(grDevices::dev.cur())

remember_plot <- function(...) {
  session$plotted[[device_name()]] <- list(..., frame = graphics::par("usr"))
}

last_plot <- function() {
  last <- session$plotted[[device_name()]]
  if (!is.null(last) && identical(last$frame, graphics::par("usr"))) last
}

restyled <- function(look, style) {
  type <- style[["type"]]
  if (!is.null(type)) {
    look$pch <- if (type %in% c("p", "b", "o")) 1 else NA_real_
    look$lty <- if (type == "p") "blank" else "solid"
  }
  utils::modifyList(look, style)
}

# A log axis shows a density down to this share of its peak.
lowest_density <- 1e-4

draw_frame <- function(chart, style) {
  log <- paste0(if (chart$log_x) "x", if (chart$log_y) "y", style[["log"]], "")
  log <- paste(unique(strsplit(log, "")[[1]]), collapse = "")
  limits <- function(axis, given, parts) {
    values <- unlist(lapply(chart$layers, `[`, parts))
    limits <- given %||% range(values, finite = TRUE)
    if (!grepl(axis, log) || limits[1] > 0) return(limits)
    if (limits[2] <= 0) refuse("A log axis needs values above zero.", class = "deconv_value_error")
    c(max(min(values[which(values > 0)]), if (axis == "y") lowest_density * limits[2]), limits[2])
  }
  frame <- list(
    xlim = limits("x", chart$xlim, "x"),
    ylim = limits("y", chart$ylim, c("y", if (is.null(chart$xlim)) "upper")),
    xlab = chart$xlabel, ylab = chart$ylabel
  )
  style$log <- log
  # R would write 1e+01.
  plain <- c(xaxt = chart$log_x, yaxt = chart$log_y) & !c("xaxt", "yaxt") %in% names(style)
  frame[names(which(plain))] <- "n"
  if (length(chart$row_names)) frame$yaxt <- "n"
  do.call(graphics::plot.default, c(list(NA, NA), utils::modifyList(frame, style)), quote = TRUE)
  for (side in which(plain & !isFALSE(style[["axes"]]))) {
    ticks <- graphics::axTicks(side)
    looks <- style[names(style) %in% c("las", "cex.axis", "col.axis", "font.axis", "family")]
    do.call(graphics::axis, c(list(side, ticks, plain_numbers(ticks)), looks))
  }
  if (length(chart$row_names)) {
    graphics::axis(2, seq_along(chart$row_names), chart$row_names, las = 1, gap.axis = 0)
  }
}

plain_numbers <- function(x) trimws(formatC(x, digits = 10, format = "g", big.mark = ","))

lines.deconv <- function(x, ...) {
  if (is.null(x[["x"]])) refuse("This fit has no one curve. Use plot(fit, add = TRUE).")
  curve <- x
  if (isTRUE(last_plot()$log_x)) {
    layers <- chart_of(x, "estimate", "none", NULL, list(log_x = TRUE))$layers
    curve <- Find(function(layer) layer$kind == "line", layers)
  }
  graphics::lines(curve$x, curve$y, ...)
}

look_of <- function(layer) {
  faded <- function(alpha) grDevices::adjustcolor(layer$colour, alpha)
  few <- length(layer$x) <= 40
  look <- switch(layer$kind,
    line = list(lty = "solid"),
    dashed = list(lty = "dashed"),
    points = list(type = "p", pch = 16, cex = if (few) 1.2 else 0.6,
                  col = faded(if (length(layer$x) <= 100) 1 else 0.45)),
    stem = list(type = "p", lty = "solid", pch = 16),
    intervals = list(lty = "solid", lwd = if (few) 2 else 1, col = faded(0.35)),
    note = list(),
    band = list(pch = 15, cex = 2, col = faded(0.2))
  )
  plain <- list(type = "l", col = layer$colour, lty = "blank", lwd = 2, pch = NA_real_, cex = 1)
  utils::modifyList(plain, look)
}

draw_layer <- function(layer, look) {
  if (layer$kind == "note") return()
  # On a log axis, what reaches zero runs off the edge.
  inside <- function(values, axis) {
    edge <- graphics::par("usr")[c(x = 1, y = 3)[[axis]]]
    if (graphics::par(paste0(axis, "log"))) pmax(values, 10^(edge - 1)) else values
  }
  x <- inside(layer$x, "x")
  if (layer$kind == "intervals") {
    return(graphics::segments(x, layer$y, inside(layer$upper, "x"), col = look$col, lwd = look$lwd))
  }
  if (layer$kind == "stem") {
    graphics::segments(x, inside(0, "y"), y1 = layer$y, col = look$col, lwd = look$lwd)
  }
  if (layer$kind != "band") return(do.call(graphics::lines, c(list(x, inside(layer$y, "y")), look)))
  known <- is.finite(layer$y + layer$upper)
  for (run in split(which(known), cumsum(!known)[known])) {
    graphics::polygon(x[c(run, rev(run))], inside(c(layer$y[run], layer$upper[rev(run)]), "y"),
                      col = look$col, border = NA)
  }
}

draw_legend <- function(layers, looks, position, earlier = NULL) {
  labels <- vapply(layers, `[[`, "", "label")
  shown <- nzchar(labels)
  if (!any(shown)) return(earlier)
  each <- function(name) lapply(looks[shown], `[[`, name)
  line_types <- c("blank", "solid", "dashed", "dotted", "dotdash", "longdash", "twodash")
  place <- function(position, plot) {
    graphics::legend(
      position, legend = labels[shown], bty = "n", inset = 0.01, plot = plot,
      col = vapply(each("col"), function(col) grDevices::adjustcolor(col[1]), ""),
      lty = vapply(each("lty"), function(k) if (is.numeric(k)) line_types[k + 1] else k, ""),
      lwd = unlist(each("lwd")), pch = unlist(each("pch")), pt.cex = unlist(each("cex"))
    )
  }
  if (!is.null(earlier)) {
    # Below them if they are in the upper half, and otherwise above.
    below <- earlier$top > mean(graphics::par("usr")[3:4])
    box <- place("topleft", FALSE)$rect
    gap <- 0.8 * graphics::par("cin")[2] / graphics::par("pin")[2] * diff(graphics::par("usr")[3:4])
    top <- if (below) earlier$top - earlier$h + gap else earlier$top + box$h - gap
    left <- min(earlier$left, graphics::par("usr")[2] - box$w)
    corner <- list(x = if (graphics::par("xlog")) 10^left else left,
                   y = if (graphics::par("ylog")) 10^top else top)
    return(place(corner, TRUE)$rect)
  }
  if (isTRUE(position)) {
    corners <- c("topright", "topleft", "bottomright", "bottomleft")
    hidden <- vapply(corners, function(corner) points_under(place(corner, FALSE)$rect, layers), 0)
    position <- corners[which.min(hidden)]
  }
  place(position, TRUE)$rect
}

points_under <- function(box, layers) {
  along <- function(values, log) if (graphics::par(log)) log10(pmax(as.numeric(values), 0)) else values
  sum(vapply(layers, function(layer) {
    x <- along(layer$x, "xlog")
    right <- if (layer$kind == "intervals") along(layer$upper, "xlog") else x
    y <- along(layer$y, "ylog")
    top <- if (layer$kind == "band") along(layer$upper, "ylog") else y
    sum(right > box$left & x < box$left + box$w & y < box$top & top > box$top - box$h, na.rm = TRUE)
  }, 0))
}
