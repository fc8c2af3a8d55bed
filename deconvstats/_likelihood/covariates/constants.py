"""The tuned numbers of fits with covariates, each with its reason."""

# Forms

#: A bound this many sds of the values from their mean holds no mass that a shift would move.
FAR_BOUND = 3.0
#: A draw's log mean may rise this far, as that of one event may. Past it, the mean rises linearly.
FREE_LOG_RISE = 2.0

# Estimating equations

#: A residual counts for at most this many sds, or this share of the root of the number of rows.
#: So no row holds more than a sixteenth of the variance, and skewed data are left as they are.
LEAST_REACH, REACH_SHARE = 4.0, 0.25
#: The equations are solved when a step is under this many standard errors.
TOLERANCE, MOST_STEPS = 0.003, 200
#: The longest step of a log ratio or a log sd, in any row.
LONGEST_STEP = 1.5
#: The sd of X stays within e to this power of the typical one, however far out a covariate is.
MOST_LOG_SPREAD = 3.0
#: A row's own squared residual counts for half of its variance in a group of this many rows. The
#: rest is the model's, since a sandwich of few rows is noisy.
SANDWICH_ROWS = 30.0
#: With more rows than this, the sd of X is as good as known.
MANY_ROWS = 1000.0

# The spread

#: Prior sds of the change in the log sd of X, per sd of the fitted mean and of all the covariates
#: together. Their combinations are averaged by evidence, and the last is used for intervals.
SPREAD_SDS = (0.0, 0.1, 0.35)
#: The prior probability that the spread is constant.
CONSTANT_SPREAD = 0.5

# Terms that the formula lacks

#: The chance that a right formula gets a curve or an interaction all the same.
TERM_LEVEL = 0.02
#: An added term needs this many rows. Past the most, the formula is no guide and the cost grows.
ROWS_PER_TERM, MOST_TERMS = 24.5, 48
#: The terms of the splines that are tried, from a bend to a step. Each doubles the gaps of knots.
CURVE_SIZES = (1, 3, 7, 15)
#: A curve goes on straight past this share of a covariate's values, where few rows would hold it.
OUTER_KNOT = 0.03
#: Interactions are sought among this many covariates, those that move the mean most.
MOST_PAIRED = 8

# A subgroup's own rows

#: Prior sds of a subgroup's departure from the model: in its level, in sds of X, and in its log
#: sd. So about 25 precise rows are half believed, and some hundreds almost wholly.
DEPARTURE_SDS = (0.2, 0.1)
#: What a departure has beyond this many standard errors is believed, whatever the prior.
PLAIN_DEPARTURE = 3.0

# Groups

#: A group needs this many rows for a shape of its own, and there are at most this many groups.
GROUP_ROWS, MOST_GROUPS = 39.5, 12
#: Separate shapes cost a little precision and a shared one may cost a bias, so the bar is low.
GROUP_LEVEL = 0.05
#: A shape that changes along the predictor departs from the coefficients, so that bar is high.
BAND_LEVEL = 0.001
#: The bands of the predictor, by the rows that call for them.
BANDS = ((0.0, 3), (2999.5, 6), (29_999.5, 12))

# Mixtures and rows

#: Rows merge within this many sds of E, and more finely once this over the fourth root of their
#: number is less. The variance that is lost then stays below the sampling error.
MERGED_WIDTH, MERGED_NOISE = 0.2, 2.0
#: The most rows that stand for all in a mixture, and in the likelihood.
MOST_COMPONENTS, MOST_COLUMNS = 256, 1200
#: Rows merge if their errors differ by less than this in the log.
MERGED_LOG_SD = 0.08
