# Run from this folder: Rscript covariates.R. R 4, survival 3.
library(survival)
set.seed(20)
n <- 240
site <- sample(c("larynx", "tongue", "tonsil"), n, TRUE, c(0.3, 0.5, 0.2))
age <- round(rnorm(n, 60, 10))
risk <- round(rnorm(n), 3)
time <- ceiling(rexp(n, exp((age - 60) / 30 + 0.6 * (site == "larynx") + 0.5 * risk) / 900))
censoring <- ceiling(runif(n, 100, 3000))
data <- data.frame(time = pmin(time, censoring), event = as.integer(time <= censoring), age, site, risk)
# A category without an event, and unknown values.
data$site[which(data$event == 0)[1:3]] <- "lip"
data$site[c(10, 20, 30)] <- NA
write <- function(table, name) write.table(table, paste0(name, ".tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
write(data, "covariates_input")

data$site <- relevel(factor(data$site), "tongue")
fit <- summary(suppressWarnings(coxph(Surv(time, event) ~ age + site, data)))
ratios <- data.frame(sub("^site", "site: ", rownames(fit$conf.int)), signif(fit$conf.int[, -2], 8), fit$n)
write(setNames(ratios, c("covariate", "hazard_ratio", "low", "high", "patients")), "covariates_cox")

fit <- coxph(Surv(time, event) ~ risk, data, ties = "breslow")
new <- data.frame(risk = c(-2, 0, 1.5))
at <- summary(survfit(fit, new, conf.type = "log-log", ctype = 1, stype = 2), times = max(data$time))
write(
  data.frame(new, slope = coef(fit)[[1]], slope_variance = vcov(fit)[[1]], event_free = c(at$surv), low = c(at$lower),
             high = c(at$upper)),
  "covariates_survival"
)
