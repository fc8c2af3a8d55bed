"""Every tuned number of the corrected regression, with its reason."""

# The true covariates, given the exact ones

#: A curve or a change of spread enters if its squared z exceeds this and the log of the rows.
LEAST_EVIDENCE = 6.0
#: Such extra terms are tried only with this many rows for each column that is in already.
ROWS_PER_TERM = 10
#: They use a column only within this many sds, so that a few far rows cannot steer them.
TERM_REACH = 3.0
#: Residuals past this many mean absolute ones weigh less: an error may have no variance.
HUBER = 4.0
#: No row's spread is more than this many times the typical one, or less by this factor.
MOST_STRETCH = 4.0
#: If X leaves less than this share of the residuals' variance, a change in its spread is noise.
LEAST_STRETCHED = 0.1
#: An error this many times as wide as the residual hides a spike from the quick priors, and from a
#: regression. With one as wide as X, the other priors move a logistic slope by under 1%.
BLURRED = 1.2
#: From there to this, a logistic interval gradually allows for such a spike.
WHOLLY_BLURRED = 1.5
#: The prior sd of a coefficient in the regression that fills in censored readings, in sds of the
#: readings. Rows keep this share of their variance there, so that exact ones cannot rule it.
TOBIT_WIDTH, TOBIT_FLOOR = 10.0, 1e-4

# Tilts

#: The prior sd of a tilt's coefficient, in standard units. One of 2 is a correlation near 0.8.
TILT_WIDTH = 2.0
#: A tilt is level past this many sds of X, or it would overturn a heavy tail.
TILT_REACH = 4.0
#: It is fitted and judged on at most this many rows. Calibration mends what they leave.
TILT_ROWS = 3000
#: It is also tried if the residual's quartiles are within this many sds of each other. A normal's
#: are 1.35 apart, and a strongly skewed lognormal's about one.
PEAKED = 0.8
#: Or if the readings near the centre lag behind it. This is their median distance, in units of the
#: window that marks them: a normal's, so that the window is about one sd wide.
NEAR_CENTRE = 0.67
#: No row counts for more than this log likelihood ratio, so that outliers do not choose.
MOST_GAIN = 3.0

# Rows whose sds differ widely

#: The readings' spread is first taken from this many of the most precise rows, or this share of a
#: small sample, and one more for each column. Refits settle to this relative change.
FEWEST_PRECISE, PRECISE_SHARE, SPREAD_SETTLED = 10, 0.15, 0.02
#: A row is drowned if its sd is this many times that spread, so that X makes under a tenth of its
#: variance. Such rows may hold this share of the information, which costs 2.5% in a standard error.
DROWNED, DROWNED_SHARE = 3.0, 0.05
#: A normal error hardly ever carries a reading this many sds. One that lies further is drawn in, if
#: its row is drowned, and for the naive fit that starts the corrected one.
WILD = 4.0
#: Where the readings have this correlation with their sds, noisy rows have a distribution of their
#: own, which only they can show. They are then heard up to the second multiple of the spread.
LEAST_SELECTION, DEEPLY_DROWNED = 0.15, 20.0
#: In that spread, a row weighs half if its error's tails go so far with this chance.
THROWN = 0.01
#: A reading may have been thrown by its error's tail if it is this many sds out, where few true
#: values are. There may be this many times as many such readings as the tails predict.
FAR, MOST_EXCESS = 6.0, 2.0
#: It was not, if as many errors like its own would go so far only in this share of samples.
RARELY = 1e-3
#: Whether wide sds mark far values of X is judged on at least this many of the noisiest rows.
FEWEST_NOISY = 30
#: They do if the shares of high and of low readings differ by this, as a skewed error's hardly do;
#: or if most readings are this many sds out, which is twice what a normal error gives.
MOST_IMBALANCE, CLEAR_READING = 0.3, 1.35

# Posteriors

#: A row's cells have edges at the prior's quantiles and along its error, about a third of an sd
#: apart in each. That leaves under 1% of error in a posterior variance.
PRIOR_EDGES, ERROR_EDGES = 28, 36
#: Rows that share an sd are interpolated between this many, if there are no more sds than this.
STAND_INS, MOST_SDS = 160, 6
#: Gauss nodes for each covariate, by the number of covariates. K nodes match 2K - 1 moments.
NODES = {1: 7, 2: 5, 3: 4, 4: 3}
#: Terms such as I(x > 0) are not smooth, and a single covariate can afford more.
CURVED_NODES = 12
#: Beyond `NODES` each has two, and a row's nodes double with each covariate.
MOST_COVARIATES = 10
#: Nodes stay this many posterior sds inside the formula's domain, where a log is moderate.
MARGIN = 0.05

# Calibration

#: A row whose error variance is below this share of X's has little to calibrate, and weighs less.
SLIGHT_VARIANCE = 0.1
#: An estimated error counts up to this many sds. Only tails with no variance go further.
ERROR_REACH = 8.0
#: Moments may deny that there is any signal. They shrink the fitted one to no less than this.
LEAST_SIGNAL = 0.3
#: The prior sd of each term's move, in sds of X. A few noisy rows could otherwise move all means.
LIKELY_MOVE = 0.5
#: A pooled variance's effect is followed for this many standard errors, to its 95% bound,
#: but only until this share of the signal is left. Past that, no symmetric interval would do.
SECANT, LEAST_LEFT = 1.96, 0.5
#: Third and fourth moments are noisy. They are calibrated from the first number of rows, and
#: with the second their correction is halved.
FEWEST_CURVED, CURVED_ROWS = 100, 700
#: The effect of the shape's uncertainty is measured at this many rows, for this many draws.
DRAW_ROWS, SHAPE_DRAWS = 300, 64

# The response

#: The prior is centred on the naive fit, with this many times the sd that one row would leave.
PRIOR_WIDTH = 5.0
#: A direction that keeps this share of its prior variance is not held by the data.
UNBOUNDED = 0.1
#: True values that would remove this share of a binary response's variance nearly separate it.
#: The log odds then have an sd of 4.5 within a row, and hardly differ from a step.
SEPARATED = 0.7
#: A correction of the bias larger than this many standard errors is past its expansion's reach.
MOST_BIAS = 0.5
#: An interval may fall short by this share on the steep side, since it gains as much on the other.
SLIGHT_BEND = 0.05
#: A fit with a hidden spike may bound no slope at all. It widens an interval at most this much.
MOST_REACH = 2.5
#: Slopes of this many standard errors are known to a fifth. The fit in which censored rows count in
#: full then gets a quarter of the weight, and up to half if the slopes are less sure.
SURE_SLOPES = 5.0
#: Weights and coefficients are refitted in turn, until those move by 0.01 standard errors.
MOST_ROUNDS, SETTLED = 20, 1e-4
#: Validated rows and the others are weighed anew this often. A further step hardly moves.
REWEIGHTINGS = 3
#: Weights take the response's own variance to be at least this share of what X's doubt adds.
LEAST_NOISE = 0.1
#: The naive fit needs under ten steps, unless a coefficient is infinite.
NAIVE_STEPS = 30
#: Values in a block of nodes, and in all the blocks that are kept between passes (40 MB).
BLOCK, KEPT = 1 << 18, 5_000_000
#: A tail past a limit is long if its sd is this many times that of all the other rows. Every fitted
#: shape may then be wrong alike, and move its mean by about the second share of the excess.
LONG_TAIL, UNSEEN_TAIL = 2.0, 0.6
#: The shapes may agree by chance on any hidden tail. Its mean is in doubt by at least this share of
#: its sd, which is about what they show where they differ.
LEAST_DOUBT = 0.19
