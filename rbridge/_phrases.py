"""R's form of each name and call that the messages of deconvstats mark, and of values."""

import math
from typing import Any

PHRASES = {
    # Values and options. R replaces "endog" and "exog" with the names of the user's variables.
    "endog": "the observations",
    "exog": "the covariates",
    "q=": "probs",
    "NaN": "NA",
    "None": "NA",
    "ndarray": "a vector",
    "tuple": "a list",
    "str": "text",
    "bool": "TRUE or FALSE",
    "True or False": "TRUE or FALSE",
    "a list, array or Series": "a vector",
    "(low, high)": "c(low, high)",
    "(lower, upper)": "c(lower, upper)",
    "{name: (lower, upper)}": "list(name = c(lower, upper))",
    "(0.25, 2)": "c(0.25, 2)",
    "missing='drop'": "na.rm = TRUE",
    "true_zeros=True": "true_zeros = TRUE",
    "raw=True": "raw = TRUE",
    "log_x=False": "log_x = FALSE",
    "by={'age': [20, 40, 60, 80]}": "by = list(age = c(20, 40, 60, 80))",
    "replicate_weights=(weights, scale)": "replicate_weights = list(weights, scale)",
    # Models and what they answer.
    "DeconvGLM": "deconv_glm()",
    "DeconvJoint": "deconv_joint()",
    "DeconvMLE": "deconv_mle()",
    "DeconvMLE(..., spike=0)": "deconv_mle(..., spike = 0)",
    "DeconvMLE(w, UnknownError()).fit().error": "summary(deconv_mle(w, error_unknown()))",
    "DeconvMLE.from_replicates(data[['w1', 'w2']], exog=data[['sex']])": (
        "deconv_mle(cbind(w1, w2) ~ sex, data)"
    ),
    "DeconvReg.from_replicates(data[['w1', 'w2']], data['y'])": (
        "deconv_reg(y ~ cbind(w1, w2), data)"
    ),
    "from_formula": "a formula and data",
    "from_replicates": "a list with a matrix for each variable",
    "use from_replicates": "leave out error=",
    "fit()": "the default",
    "fit(bw='simex')": 'bw = "simex"',
    "marginal(name).plot()": "plot(marginal(fit, name))",
    "marginal(name).summary()": "summary(marginal(fit, name))",
    "plot(kind='criterion')": 'plot(fit, "criterion")',
    "plot(kind='error')": 'plot(fit, "error")',
    "prob(upper=...)": "prob(fit, upper = ...)",
    "`models`": 'deconv_call(fit, "models")',
    "the fit's `error`": "the fit's summary()",
    "deconvstats' save()": "deconv_save()",
    "pickle": "saveRDS()",
    # Error models.
    "Normal": "error_normal()",
    "Laplace": "error_laplace()",
    "Uniform": "error_uniform()",
    "ds.Normal(sd=...)": "error_normal(sd = ...)",
    "ds.Normal(sd=0)": "error_normal(sd = 0)",
    "ds.Normal(var=lambda x: x)": "error_normal(var = function(x) x)",
    "ds.MultivariateNormal(cov=...)": "error_mvnormal(cov = ...)",
    "Poisson(exposure=)": "error_poisson(exposure = ...)",
    "Replicates": "error_replicates()",
    "Replicates or Validation": "error_replicates() or error_validation()",
    "UnknownError": "error_unknown()",
    "sd=(low, high)": "sd = c(low, high)",
    "rvs(size, rng)": "rvs(size)",
    # The language's own functions.
    "pd.to_numeric": "as.numeric()",
    "NumPy functions, such as np.sqrt and np.where": "vectorised functions, such as ifelse()",
    "np.abs": "abs()",
    "np.maximum": "pmax()",
}


def literal(value: Any) -> str:
    match value:
        case bool():
            return str(value).upper()
        case None:
            return "NULL"
        case float() if not math.isfinite(value):
            return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
        case float():
            return f"{value:.15g}"
        case [item]:
            return literal(item)
        case list() | tuple():
            return f"c({', '.join(map(literal, value))})"
        case dict():
            return ", ".join(f"{name} = {literal(item)}" for name, item in value.items())
    return repr(value)
