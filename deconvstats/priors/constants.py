"""Every tuned number of the priors, with its reason.

They were tuned on the random and development shapes of validation.accuracy. Places and widths are
in robust sds of X, and a pair is the mean and the sd of a prior.
"""

import math

# All families

#: The sd of a peak's centre and of its log scale: vague, since the data always tell these.
STANDARD_SD = 1.0
#: A parameter z acts as sinh(az) / a, so that enough data can overrule any of these priors.
TAIL_STRETCH = 0.35
#: A search goes no further along a line whose log evidence has fallen this far behind.
PATIENCE = 2.0
#: A fit is adequate if no cell needs more mass by this many standard errors.
ADEQUATE = 1.0

# One peak. Near an end, the density at the quantile u is u**exponent.

#: From lighter than a normal tail (about 0.85), through exponential (1), to Student's (1 + 1/df).
OPEN_EXPONENT = (0.9, 0.22)
#: Around a straight fall to zero.
TAPER_EXPONENT = (0.5, 0.14)
#: At a known bound: around a jump, with poles below zero.
BOUND_EXPONENT = (0.0, 0.4)
#: How far the log density sags towards a jump: from flat to a bell with its tails cut off.
JUMP_SAG = (0.4, 0.35)
#: The median degrees of freedom of Student's shape: the usual choice in robust statistics.
STUDENT_FREEDOM = 4.0
#: The sd of the slowest ripple in a peak's log density, and the rows that it takes to see one.
RIPPLE_SD, RIPPLE_ROWS = 0.4, 999.5
#: Ripple k has an sd of k**-RIPPLE_DECAY times the first's: just smooth enough to have a slope.
RIPPLE_DECAY = 1.5

# Mixtures

#: The sd of evenly spaced peaks. Their widths make up the rest of X's variance.
PEAKS_SD = 0.85
#: Each of k peaks is about k**-WIDTH_DECAY wide, which leaves a dip between neighbours.
WIDTH_DECAY = 1.3
#: The sd of the log width that components share, and of each one's place about its even place.
SHARED_SD = 0.25
#: The sd of a component's log share. A subpopulation of under a tenth is unusual.
SHARE_SD = 0.3
#: The sds of the components' own log widths: from equal, to a narrow core on a wide base.
EQUAL_WIDTHS, SIMILAR_WIDTHS, FREE_WIDTHS, NESTED_WIDTHS = 0.06, 0.35, 0.65, 1.2
#: The sd of the skew that similar components share. It is about two thirds of their skewness.
SKEW_SD = 0.4

# Splines

#: The stiffest spline bends about as much as a normal log density does.
FIRST_ROUGHNESS = 3.0
#: The sd of the log density's slopes in the tails, and of its power at a bound.
TREND_SD = 0.5
#: Slower waves, which are longer than the data's range, are no larger than this one.
LOWEST_FREQUENCY = 0.5
#: The ratio between rungs of a ladder. The evidence changes little within one.
RUNG = 3.0

# Prior weights of the classes, in logs. A single peak's includes 1.4 for its vague STANDARD_SD.

LOG_WEIGHTS = {
    # The normal and the lognormal arise exactly, from sums and from products.
    "normal": 1.9,
    # Student's shape overlaps both the normal and the smooth peaks with two tails.
    "Student": 1.0,
    # One peak with no jump is the commonest shape.
    "smooth": 1.9,
    # Many true values have limits, and a sample's short tails are weak evidence of them.
    "two tapers": 2.8,
    # Two jumps imitate any light-tailed sample, but lose little when they are wrong.
    "two jumps": 1.9,
    # One jump imitates a steep flank, and loses much when it is wrong.
    "one jump": -0.4,
    # A bound is often stated because X reaches it, as an exponential or a uniform X does.
    "jump at a bound": 1.2,
    # Nested normals have one peak, so they weigh about as much as a smooth one.
    "nested": 1.1,
    # Peaks get rarer with their number: each component after the second lowers the weight.
    "two peaks": -0.6,
    "component": -0.6,
    # Two groups that differ by a shift alone are the commonest kind of two peaks.
    "equal peaks": -0.2,
    # Splines and ripples are a fallback, for when no simple shape fits.
    "spline": -1.0,
}
WEIGHTS = {name: math.exp(value) for name, value in LOG_WEIGHTS.items()}
