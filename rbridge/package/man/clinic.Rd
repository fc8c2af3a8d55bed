\name{clinic}
\alias{clinic}
\docType{data}
\title{Simulated Blood Pressures, Read Twice}
\description{
Two readings of the systolic pressure of 400 people, and whether each later had a heart event. The
data are simulated, so the true pressures are known and estimates can be checked against them. One
reading's error is normal, with an sd of 10. The odds of an event double with each 20 mmHg.
}
\usage{clinic}
\format{
A data frame with 400 rows.
\describe{
  \item{age}{In years.}
  \item{first, second}{The readings, in mmHg.}
  \item{event}{1 for a heart event, and otherwise 0.}
  \item{true}{The long-run pressure, which a real study would not have.}
}
}
\source{
\preformatted{set.seed(1)
age <- sample(35:75, 400, replace = TRUE)
true <- 90 + rlnorm(400, log(36) + 0.01 * (age - 55), 0.4)
clinic <- round(digits = 1, data.frame(
  age, first = true + rnorm(400, sd = 10), second = true + rnorm(400, sd = 10),
  event = rbinom(400, 1, plogis(-1 + log(2) * (true - 130) / 20)), true
))
}
}
\examples{
# Single readings put too many people below 110.
colMeans(clinic[c("first", "true")] < 110)
}
