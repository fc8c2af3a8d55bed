"""Every tuned number of joint fits, with its reason."""

# Rows

#: A value this many 10-90% ranges past that range (14 sds of a normal) does not set the scale.
FAR_RANGES = 5.0
#: The error variance of a missing value. Beside it all else is lost to rounding, so the
#: coordinate is integrated out to the last bit.
UNKNOWN = 1e30
#: Added to each standardised variance, so that exactly collinear variables have a density.
RIDGE = 1e-9
#: Tied values get at least their share of the rows as an error sd, up to this. That costs a
#: binary variable 2% of its information.
DITHER = 0.15
#: Scores that tie in this share of the rows get this share more error variance. Without any
#: scatter, their gradients would not show the optimiser the curvature.
PILE, PILE_DITHER = 0.1, 0.1
#: Stray rows fall as a Cauchy of this many sds. One at 7 sds then moves no normal.
STRAY_SCALE = 3.0
#: With this many stray rows, a component is tried for them.
STRAY_GROUP = 4.5

# Companions

#: Each costs as much as a variable, and the sds of many variables have few causes.
MOST_COMPANIONS = 3
#: Sds whose scores correlate this well need only one companion.
ALIKE = 0.9
#: A score gets this error sd, so that components do not collapse on sds that tie.
COMPANION_SD = 0.15

# Priors. Their unit is the sd of X, in the frame that one fitted normal gives.

#: Of one normal's log sds and slopes before there is a frame. X may be all but singular.
VAGUE = 2.0
#: Of a component's log weight, and of its mean. Both have heavy tails, for a small, far group.
WEIGHT_SD, MEAN_SD = 0.8, 0.9
#: Of the log sds and slopes that components have in common.
COMMON_SD = 0.6
#: Of a component's departure from those: in its size, and in each entry of its shape.
SIZE_SD, SHAPE_SD = 0.25, 0.25
#: Components' sds shrink about as this power of their number.
SHRINKAGE = 0.3
#: The error hides a variance below its own times this, over the root of a component's rows. A
#: mode would shrink such a variance to nothing, so components are never thinner.
RESOLUTION = 4.5
#: Nor does that least variance pass this share of X's own, in any direction.
THINNEST = 0.12
#: A chain's links, which lie this many sds of its latent normal apart, each with this sd. At
#: over half the spacing, they merge without ripples.
LINKS, LINK_SPACING, LINK_SD = 7, 0.85, 0.47
#: Of a chain's coefficients on the Hermite polynomials of degree 0 to 3.
CURVE_SD = (0.5, 0.8, 0.25, 0.06)
#: Of the change along a chain, per latent sd, in the log size and in each entry of the shape.
TAPER_SD, TWIST_SD = 0.25, 0.1
#: The concentric normals of a heavy-tailed shape, at these values of a latent normal log size.
SHELLS = (-1.6, 0.0, 1.6, 3.2)

# Search

#: Shapes are first sought on this many rows, and then on this many times more at each stage.
FIRST_ROWS, STAGE_FACTOR = 1500, 8
#: No stage that seeks shapes has more rows. A larger sample counts as this many in the
#: intervals, since nothing has checked the shapes any more finely.
MOST_ROWS = 100_000
#: A fit's cost grows as the square of its parameters.
MOST_COMPONENTS, MOST_PARAMETERS = 14, 420
#: A component needs this many rows for each variable, and one more.
ROWS_PER_VARIABLE = 2
#: A family goes on to the next stage if it is within this many nats of the best, per row.
HOPE_PER_ROW = 0.004
#: The optimiser's tolerance, per parameter. Each is then within about 0.05 sd of the mode.
TOLERANCE = 0.003
#: A family stops growing if this many more gains like its last would leave it without weight.
PATIENCE = 4.0
#: The halves of a split component start this many of its sds from its centre.
SPLIT = 0.65

# Averaging

#: For the estimate, scores are divided by this beyond the engine's temperature. Mixtures of like
#: evidence err in different places, so a wide average beats the best of them.
FLATTENING = 2.0
#: And each split costs the score this much. A spare component adds only noise to the estimate,
#: though the intervals need it.
SPLIT_COST = 1.5
#: Draws are taken this share of the way from the mode. Answers are extrapolated from there,
#: since a mixture's posterior is a curved sheet that a full straight step would leave.
NUDGE = 0.01
#: Draws widen by the root of 1 + this / n, as Student's t does over the normal.
FEW_ROWS = 10.0
#: Draws of X from all the rows' posteriors, which check the share of a box.
PLAUSIBLE_VALUES = 24_000
#: Rows tell at least this share of what exact ones would. Below it, the estimate is only noise.
LEAST_RELIABILITY = 0.15
#: A corrected share counts its rows by their reliability to this power. With the first power
#: intervals fell short beside sharp edges, where the shape is in doubt too.
CAUTION = 1.5

# Copulas

#: A score's density counts as at least this, as a stray row's does.
LEAST_DENSITY = 1e-9
#: The rest of Mehler's series is under 0.002 of a correlation, even beside an atom.
HERMITE_TERMS = 24
