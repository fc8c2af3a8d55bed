"""Every tuned number of the likelihood engine, with its reason. The priors have their own."""

# Segments

#: A gap this many local scales wide cannot be bridged by the error or by a smooth shape.
GAP = 6.0
#: A segment gets models of its own if it has this many rows, and this share of all rows.
FEWEST_ROWS, LEAST_SHARE = 9.5, 0.00999
#: With more stray segments than this, those at like distances merge. Heavy tails give thousands.
MOST_STRAYS = 20
#: A row whose sd is this many times the spread of the values says nothing of where X lies.
NOISY = 3.0

# Grid

#: The grid is even within about this many sds of the centre, and logarithmic beyond.
EVEN_REACH = 3.0
#: Where the error seems to explain all the spread, the grid still gives X this share of it.
LEAST_RELIABILITY = 0.2
#: Cells reach this many sds past the data, and this over n further: a tail may go on unseen.
PAD, FEW_ROWS_PAD = 0.5, 14.0
#: In sds of X. Such bins lose 0.2% of the information on a normal's mean.
BIN_WIDTH = 0.15
#: The fewest bins, by the rows that call for them: binning's bias must stay below the noise.
FEWEST_BINS = ((0.0, 60), (2999.5, 72), (99_999.5, 110))
#: The cost of a fit grows as the square of the number of bins.
MOST_BINS = 130
#: Two cells let X slope within a bin.
CELLS_PER_BIN = 2
#: Noisy rows need no bins finer than this share of their sd. That loses 1% of the information.
BIN_PER_SD = 0.35
#: Strata of the sd are this wide in its log, if there are no more than this many.
STRATUM_WIDTH, MOST_STRATA = 0.2, 10
#: Within a stratum, an sd that follows X skews the values. Past this many rows that would show,
#: so the strata narrow as the sixth root of their number.
DEPENDENT_ROWS = 500.0
#: How sds follow X is modelled only so well, so the rows' worth of counts levels off at this.
MOST_DEPENDENT_ROWS = 100_000.0
#: With so many rows, cells are finest around the share of them that has the least sds, since coarse
#: ones would leave false peaks there. The scale is their interquartile range, in sds of X: at least
#: the first width. Past the second, the usual cells will do.
PRECISE_ROWS, PRECISE_SHARE, PRECISE_WIDTHS = 19_999.5, 0.1, (0.15, 0.4)
#: Sds below this share of the sd of X blur it so little that they can share a stratum.
SLIGHT_SD = 0.2
#: Every model expects this many rows to fall anywhere, so that an outlier cannot distort the rest.
STRAY_ROWS = 0.01

#: An estimated error may add this many times the counts' own variance. Rows beyond that would be
#: spent on fitting its noise, so the counts are scaled down.
MOST_ERROR_NOISE = 4.0
#: Where it is wider than X, its noise is a large part of X's variance, and a linear response to it
#: falls short. The limit is then lower by the ratio of their variances, up to this.
MOST_NOISE_RATIO = 4.0

#: Counts that no shape explains are scaled down by this times their dispersion, since the shape has
#: already absorbed part of the misfit.
MISFIT_CAUTION = 3.0

# Counts

#: The grid reaches the rate that would give this many more events in all, or as many fewer.
UNSEEN_EVENTS = 25.0
#: This many counts next to a limit get bins of their own, even where the grid does not reach.
LEAST_COUNTS = 8
#: Up to this many distinct exposures or trials are kept as they are. More are moved to rungs.
MOST_SIZES = 64
#: A rung that is d wide in the log changes a count's variance by at most d / 12 of itself. That
#: is a quarter of the variance's standard error where d is this over the root of the rows.
RUNG_NOISE, RUNG_WIDTHS = 4.0, (0.02, 0.1)
#: A cell narrower than this share of a count's sd is a point: it would add 0.3% to the variance.
NARROW_CELL = 0.2

# An unknown error

#: The sds that are tried first, and the most rungs of all shapes once some have been divided.
FIRST_SDS, MOST_RUNGS = 8, 48
#: Two neighbours are divided if one is within the first of the best score, and they differ by the
#: second: the evidence may then peak between them.
RUNG_BEHIND, RUNG_STEEP = 5.0, 3.0
#: Steps stay above this many times sd / sqrt(n), which is about what the data can resolve.
FINEST_RUNG = 6.0
#: The error's sd is at most about the observations'.
MOST_ERROR_SHARE = 1.0
#: A wide error hides the faults of every shape, so it would win on data that cannot tell. This
#: power of the reliability, as its prior weight, about evens that out. It stops at the least one.
RELIABILITY_POWER, LEAST_RUNG_RELIABILITY = 3.0, 0.05
#: Any smooth peak may be a narrower one under a wider error, and to guess so wrongly costs far more
#: than to miss it. So in the estimate a spike costs this much of the score. So does each factor of
#: e by which the error's sd passes this share of the width of X's peaks.
NARROW_COST, NARROW_SHARE = 8.0, 0.75

# Spikes

#: With fewer rows a spike cannot be told from a peak, and intervals are wide anyway.
SPIKE_ROWS = 29.5
#: With fewer rows than this, the shape beside a spike is the simplest.
SLAB_ROWS = 249.5
#: Every family is tried beside a peak this sharp: a normal one with 0.7 of the error's sd.
SHARP = 0.4
#: No more slabs are tried once no cell lacks mass by this many standard errors.
ADEQUATE = 1.5
#: Below this many, the gain of half its square would not pay for a richer shape's parameters.
NOT_WORTH_MORE = 2.2
#: With no error, a value that this share of the rows has is an atom, up to this many of them.
PILE_SHARE, MOST_PILES = 0.02, 12
#: The prior odds that a peak which is narrow beside the error is a spike.
SPIKE_ODDS = 0.5
#: And that one on a known bound is. True zeros are common, and few rows cannot tell them from skew.
BOUND_ODDS = 2.0
#: So one is always tried if this share of X is within an error sd of the bound.
NEAR_BOUND = 0.2
#: Spikes at unknown places enter the estimate only with this lead in the score each. A false one
#: costs a density far more than a missed one. They always enter the intervals.
SPIKE_LEAD = 4.0
#: A step of this many error sds hides a peak's width. Being simpler then earns a spike no lead.
COARSE_STEP = 1.5
#: There, tempering favours the many smooth shapes over their one or two. This factor makes up,
#: until their odds are the second.
SPIKE_INTERVAL_ODDS, SPIKE_MOST_ODDS = 6.0, 0.3
#: A spike is tried at exactly zero if it surely has this share: most effects are null.
NULL_SHARE = 0.5
#: With this many rows, a shape that is centred on zero is tried if this share of X lies within half
#: an error sd of it. Fewer rows are a meta-analysis, whose mean must be free.
NULL_ROWS, NEAR_ZERO = 199.5, 0.75
#: A spike at zero enters the estimate only with this lead over the smooth shapes. If the effects
#: are merely tiny, it would shrink their intervals to nothing.
NULL_LEAD = 1.0
#: A slab that is centred on zero and leads the free shapes by this would leave them little weight.
SLAB_LEAD = 2.0
#: A stray row within this many error sds of a declared spike belongs to it.
NULL_REACH = 3.0
#: A spike is tried if it may have this share, and one on a bound counts if it surely has.
BOUND_SHARE = 0.03
#: The prior odds that zeros in doubt are all censored or rounded. Where the data cannot tell, the
#: simpler model would otherwise win by about this much, and miss real zeros.
CENSORED_ODDS = 0.25

# Averaging

#: Scores are divided by this for the estimate, which then leans on the best models.
TEMPERATURE = 0.6
#: And by this for intervals, which then admit shapes that the data only mildly disfavour.
INTERVAL_TEMPERATURE = 2.0
#: A model with less than this share of the best one's weight in the intervals is left out.
LEAST_WEIGHT = 0.004
#: A share's interval is at least that of exact values, as many as the rows times the reliability.
#: Below this one, the draws leave X's spread open anyway.
LEAST_FLOOR_RELIABILITY = 0.02
#: The sd of the log of the factor by which a draw's tail past a limit is stretched. A tail may then
#: reach four times as far as its shape has it, as a skewed one does beside a normal one.
HIDDEN_STRETCH = 0.7
#: A second peak that a limit hides explains the censored share too cheaply, so it costs this score.
HIDDEN_PEAK_COST = 2.5
#: A leading mixture gets this many ripples for each peak. They move its log density by about this
#: sd, and have these odds in the intervals. Shares within peaks that are no bells are then covered.
RIPPLES_PER_PEAK, PEAK_RIPPLE_SD, RIPPLE_ODDS = 5, 0.7, 5.0
#: Posterior draws that a fit keeps. They fix a 95% limit to about 0.15 posterior sd.
DRAWS = 256
#: Importance weights are flattened until they leave this share of the points effective.
LEAST_EFFECTIVE = 0.4
#: A skewed posterior gets this many times the points, with normal scores z stretched to
#: sinh(az) / a by this a. A score of 2 becomes 2.9, which covers a sd that may be zero.
SKEWED_POINTS, SKEWED_TAILS = 4, 0.8
#: In their mean, each counts by this power of its width. At one, that is best for a density's
#: squared error in units of X's sd; at zero, unlikely narrow shapes would give it a tall peak.
WIDTH_POWER = 0.7
#: Past the data, the estimate fades as a normal density whose sd is this share of their range.
TAIL_REACH = 0.25
#: With more rows than this, the data leave no such tail to fade.
TAIL_ROWS = 29.5
#: Their mean is blurred by this many standard errors of X's mean. The data cannot show so little.
BLUR = 0.3
