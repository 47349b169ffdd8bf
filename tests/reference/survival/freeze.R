# Simulates follow_up.csv, and writes the answers of R's survival package to expected.csv.
library(survival)
set.seed(1)
n <- 240
person <- sample(150, n, replace = TRUE)
a <- round(rnorm(150)[person] + rnorm(n, sd = 0.3), 1)
b <- round(rnorm(n), 2)
lifetime <- ceiling(8 * rexp(150)[person] / exp(0.7 * a + 0.3 * b))
lost <- sample(0:25, n, replace = TRUE)
rows <- data.frame(
  person, a, b, time = pmin(lifetime, lost), event = as.integer(lifetime <= lost),
  cohort = person %% 3, weight = round(runif(n, 0.5, 2), 2)
)
write.csv(rows, "follow_up.csv", row.names = FALSE)

plain <- concordance(Surv(time, event) ~ a, rows, reverse = TRUE)
clustered <- concordance(Surv(time, event) ~ a, rows, reverse = TRUE, cluster = person)
paired <- concordance(coxph(Surv(time, event) ~ a, rows), coxph(Surv(time, event) ~ b, rows))
ridge <- coxph(
  Surv(time, event) ~ ridge(a, b, theta = 20, scale = FALSE) + strata(cohort), rows,
  weights = weight, ties = "breslow"
)
slope <- coxph(Surv(time, event) ~ a, rows, ties = "breslow", robust = TRUE)
baseline <- summary(survfit(slope, data.frame(a = 0), ctype = 1), times = 6)
expected <- c(
  c = plain$concordance, c_variance = plain$var, c_clustered_variance = clustered$var,
  c_difference_variance = c(1, -1) %*% paired$var %*% c(1, -1),
  ridge_a = coef(ridge)[[1]], ridge_b = coef(ridge)[[2]],
  slope = coef(slope)[[1]], slope_variance = slope$naive.var, slope_robust_variance = slope$var,
  baseline_at_6 = baseline$cumhaz,
  surviving_at_6 = summary(survfit(Surv(time, event) ~ 1, rows), times = 6)$surv,
  brier_at_6 = brier(slope, times = 6, efron = FALSE)$brier
)
write.csv(data.frame(name = names(expected), value = expected), "expected.csv", row.names = FALSE)
cat("survival", as.character(packageVersion("survival")), "\n")
