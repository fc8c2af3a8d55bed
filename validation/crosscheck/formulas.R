# The papers' formulas as plain sums and quadrature, written for this project.
# This is not the authors' code, and it shares nothing with the Python package.

# Each transform is `formula` up to `end`, and zero or negligible beyond.
kernels <- list(
  "fourier-triweight" = list(formula = quote((1 - u^2)^3), end = 1, mu2 = 6),
  gaussian = list(formula = quote(exp(-u^2 / 2)), end = 12, mu2 = 1)
)

legendre <- local({
  k <- 1:19
  jacobi <- matrix(0, 20, 20)
  jacobi[cbind(k + 1, k)] <- k / sqrt(4 * k^2 - 1)
  e <- eigen(jacobi, symmetric = TRUE)
  list(at = (e$values + 1) / 2, weight = e$vectors[1, ]^2)
})

# Twenty-point Gauss-Legendre on each of `panels` equal parts of [from, to].
quadrature <- function(from, to, panels = 1) {
  width <- (to - from) / panels
  list(
    at = from + width * c(outer(legendre$at, seq_len(panels) - 1, "+")),
    weight = width * rep(legendre$weight, panels)
  )
}

error_cf <- function(t, sd, family) {
  if (family == "normal") exp(-(sd * t)^2 / 2) else 1 / (1 + (sd * t)^2 / 2)
}

model <- function(w, sd, family, kernel = "fourier-triweight") {
  k <- kernels[[kernel]]
  ft <- function(u) eval(k$formula) * (u <= k$end)
  c(k, list(ft = ft, w = w, n = length(w), sd = rep_len(sd, length(w)), family = family))
}

# Positive frequencies that resolve every distance between `x` and the data. `undo` is 1 / phi_U,
# frequencies by rows, in Delaigle and Meister's (2008) form if the sds differ.
frequencies <- function(m, h, x = m$w) {
  q <- quadrature(0, m$end / h, 4 + ceiling(m$end / h * diff(range(x, m$w)) / 15))
  phi <- outer(q$at, m$sd, error_cf, m$family)
  list(t = q$at, dt = q$weight / pi, ft = m$ft(h * q$at), undo = phi / rowMeans(phi^2))
}

# K_U((x - W_i) / h) / h or its derivative in x, points by rows.
row_terms <- function(m, x, h, deriv = 0) {
  f <- frequencies(m, h, x)
  wave <- exp(-1i * outer(x - m$w[1], f$t))
  Re(wave %*% (exp(1i * outer(f$t, m$w - m$w[1])) * f$undo * (-1i * f$t)^deriv * f$ft * f$dt))
}

estimate <- function(m, x, h) rowMeans(row_terms(m, x, h))

# Global selectors: Delaigle and Gijbels (2002, 2004), Youndje and Wells (2002).

spectrum <- function(m, h) {
  f <- frequencies(m, h)
  c(f, list(power = Mod(rowMeans(exp(1i * outer(f$t, m$w - m$w[1])) * f$undo))^2))
}

integrated_variance <- function(m, h, r = 0) {
  f <- frequencies(replace(m, "w", 0), h)
  sum(f$t^(2 * r) * f$ft^2 * rowMeans(f$undo^2) * f$dt) / m$n
}

minimise <- function(criterion, range) optimize(criterion, range, tol = 1e-9 * range[1])$minimum

signal_sd <- function(m) sqrt(var(m$w) - mean(m$sd^2))

# Normal errors overflow below this range.
search_range <- function(m, sd_x) {
  c(max(sd_x / 100, (m$family == "normal") * min(m$sd) / 12), 3 * sd_x)
}

# The minimiser of the AMISE, if the squared second derivative integrates to `theta`.
amise_bandwidth <- function(m, theta, sd_x = signal_sd(m)) {
  amise <- function(h) log(h^4 * m$mu2^2 * theta / 4 + integrated_variance(m, h))
  minimise(amise, search_range(m, sd_x))
}

# The plug-in bandwidth and its last pilot. No stages is the normal reference rule.
plug_in <- function(m, stages = 2, sd_x = signal_sd(m)) {
  r <- stages + 2
  theta <- factorial(2 * r) / ((2 * sd_x)^(2 * r + 1) * factorial(r) * sqrt(pi))
  g <- NA
  while ((r <- r - 1) >= 2) {
    bias <- function(g) log(integrated_variance(m, g, r) / (g^2 * m$mu2 * theta))
    g <- uniroot(bias, search_range(m, sd_x), tol = 1e-10 * sd_x)$root
    theta <- with(spectrum(m, g), sum(t^(2 * r) * ft^2 * power * dt))
  }
  list(bw = amise_bandwidth(m, theta, sd_x), pilot = g)
}

bootstrap <- function(m) {
  start <- plug_in(m)
  s <- spectrum(m, start$pilot)
  mise <- function(h) {
    ft <- m$ft(h * s$t)
    integrated_variance(m, h) + sum(((1 - 1 / m$n) * ft^2 - 2 * ft) * s$ft^2 * s$power * s$dt)
  }
  minimise(mise, start$bw * c(0.5, 2))
}

# The largest local minimiser, for one shared error.
cross_validation <- function(m) {
  criterion <- function(h) {
    s <- spectrum(m, h)
    off_diagonal <- (m$n * s$power - s$undo[, 1]^2) / (m$n - 1)
    sum((s$ft^2 * s$power - 2 * s$ft * off_diagonal) * s$dt)
  }
  h <- 2 * signal_sd(m)
  while (criterion(h / 1.02) < criterion(h)) h <- h / 1.02
  minimise(criterion, h * 1.02^c(-1, 1))
}

# Local selectors: Achilleos and Delaigle, with their equation and section numbers.

# Section 4: from a quarter of the plug-in bandwidth to the first value at or above twice it.
candidates <- function(pilot) pilot / 4 * 1.1^(0:ceiling(log(8, 1.1)))

# Section 4.1: triangular weights over 5% of the grid on either side.
smooth <- function(h) {
  span <- round(0.05 * length(h))
  weights <- pmax(span + 1 - abs(outer(seq_along(h), seq_along(h), "-")), 0)
  c(weights %*% h) / rowSums(weights)
}

first_minimum <- function(values) which(c(diff(values) > 0, TRUE))[1]

# EBBS and IPI. `variance` and `bias2` are points by candidates.
local_amse <- function(m, x, pilot, method, integral, diagonals) {
  h <- candidates(pilot)
  below <- ifelse(h < 2 * pilot / 3, 6, 3) # (4.10)
  above <- ifelse(h < 2 * pilot / 3, 3, 1)
  j <- seq_along(h)
  kept <- j[integral | (j > below & j + above <= length(h))] # Section 4.2

  squared_bias <- function(j) {
    steps <- h[j] * 1.1^(-below[j]:above[j])
    # With normal errors the integrand falls very steeply, so the first step gets its own nodes.
    q <- Map(c, quadrature(steps[1], steps[2]), quadrature(steps[2], max(steps)))
    if (!integral) q <- list(at = steps, weight = rep(1, length(steps)))
    moment <- function(k) sum(q$weight * q$at^k)
    total <- function(f) Reduce(`+`, Map(function(g, dg) f(g) * dg, q$at, q$weight))
    # Each row's term in B(x): (3.7) for EBBS, and section 3.2 for IPI.
    b <- if (method == "ebbs") {
      total(function(g) (moment(0) * g^2 - moment(2)) * row_terms(m, x, g)) /
        (moment(4) * moment(0) - moment(2)^2)
    } else {
      m$mu2 / 2 * total(function(g) row_terms(m, x, g, deriv = 2)) / moment(0)
    }
    off_diagonal <- (rowSums(b)^2 - rowSums(b^2)) / (m$n * (m$n - 1)) # Section 4.3
    h[j]^4 * if (diagonals == "in") rowMeans(b)^2 else off_diagonal
  }

  variance <- sapply(h[kept], function(h) rowSums(row_terms(m, x, h)^2) / m$n^2) # (3.5)
  bias2 <- sapply(kept, squared_bias)
  chosen <- h[kept][apply(variance + bias2, 1, first_minimum)]
  list(variance = variance, bias2 = bias2, bw = smooth(chosen))
}

# Sheather and Jones (1991), for the error-free estimates that SIMEX needs. The paper leaves the
# constants and the quartile rule open; these are the package's.
sheather_jones <- function(w) {
  n <- length(w)
  functional <- function(g, hermite, r) {
    u <- outer(w, w, "-") / g
    sum(hermite(u^2) * dnorm(u)) / (n * (n - 1) * g^(2 * r + 1))
  }
  second <- function(g) functional(g, function(s) s^2 - 6 * s + 3, 2)
  scale <- min(sd(w), IQR(w, type = 5) / 1.349)
  third <- functional(1.23 * scale * n^(-1 / 9), function(s) 15 - 45 * s + 15 * s^2 - s^3, 3)
  factor <- 1.357 * (second(1.24 * scale * n^(-1 / 7)) / third)^(1 / 7)
  equation <- function(g) (2 * sqrt(pi) * n * second(factor * g^(5 / 7)))^-0.2 - g
  g <- uniroot(equation, scale * c(0.03, 2), tol = 1e-10 * scale)$root
  list(
    density = function(x) rowMeans(dnorm(outer(x, w, "-"), sd = g)),
    roughness = second((2.394 / (n * third))^(1 / 7))
  )
}

# Section 3.3. `errors` is rows by 2 levels by B samples. D* and D** are points by candidates.
local_simex <- function(m, x, pilot, errors) {
  h <- candidates(pilot)
  distance <- function(clean, noisy) {
    target <- sheather_jones(clean)$density(x)
    sapply(h, function(h) (estimate(replace(m, "w", list(noisy)), x, h) - target)^2)
  }
  average <- function(f) Reduce(`+`, apply(errors, 3, f, simplify = FALSE)) / dim(errors)[3]
  first <- average(function(u) distance(m$w, m$w + u[, 1]))
  second <- average(function(u) distance(m$w + u[, 1], m$w + u[, 1] + u[, 2]))
  chosen <- h[apply(first, 1, which.min)]^2 / h[apply(second, 1, which.min)]
  list(criterion = first, second_criterion = second, bw = smooth(chosen))
}

# (5.11) and (5.12). `errors` is rows by B samples.
global_simex <- function(m, errors) {
  first <- sheather_jones(m$w)$roughness
  second <- mean(apply(errors, 2, function(u) sheather_jones(m$w + u)$roughness))
  amise_bandwidth(m, first)^2 / amise_bandwidth(m, second)
}

# The estimate less the constant that leaves a mass of one above zero, as a function.
proper <- function(m, h) {
  x <- seq(min(m$w) - 60 * h, max(m$w) + 60 * h, by = h / 20)
  raw <- splinefun(x, estimate(m, x, h))
  excess <- function(level) sum(pmax(raw(x) - level, 0)) * h / 20 - 1
  level <- if (excess(0) > 0) uniroot(excess, c(0, max(raw(x))), tol = 1e-12 / h)$root else 0
  function(x) pmax(raw(x) - level, 0)
}

# Bayes' rule, for one shared error.
posterior <- function(m, prior, w) {
  sd <- m$sd[1]
  likelihood <- function(u) {
    if (m$family == "normal") dnorm(u, sd = sd) else dexp(abs(u), sqrt(2) / sd) / 2
  }
  q <- quadrature(w - 15 * sd, w + 15 * sd, panels = 200)
  joint <- prior(q$at) * likelihood(w - q$at) * q$weight
  list(
    density = function(x) prior(x) * likelihood(w - x) / sum(joint),
    mean = sum(q$at * joint) / sum(joint)
  )
}

# Delaigle, Fan and Carroll (2009). Moment k takes the transform's k-th derivative.
local_linear <- function(m, y, x, h) {
  derivative <- m$formula
  terms <- list()
  for (k in 0:2) {
    m$ft <- function(u) 1i^k * eval(derivative)
    terms[[k + 1]] <- row_terms(m, x, h)
    derivative <- D(derivative, "u")
  }
  s <- sapply(terms, rowSums)
  t <- sapply(terms, `%*%`, y)
  list(above = s[, 3] * t[, 1] - s[, 2] * t[, 2], below = s[, 1] * s[, 3] - s[, 2]^2)
}
