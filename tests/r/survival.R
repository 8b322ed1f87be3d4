# Rscript survival.R, in this folder. survival 3.5.3, glmnet 4.1.6, riskRegression 2022.11.28.
library(survival)
library(prodlim)
save <- function(table, name) write.table(table, paste0(name, ".tsv"), sep = "\t", row.names = FALSE, quote = FALSE)
set.seed(2)
n <- 120
x <- matrix(round(rnorm(n * 12), 1), n, dimnames = list(NULL, paste0("g", 1:12)))
x[, 12] <- round(exp(2 * x[, 12]), 1)
death <- ceiling(rexp(n, exp(0.8 * x[, 1] - 0.5 * x[, 2]) / 8))
last <- ceiling(runif(n, 0, 20))
time <- pmin(death, last)
event <- as.integer(death <= last)
save(data.frame(time, event, x), "survival_input")

fit_one <- function(value) {
  fit <- coxph(Surv(time, event) ~ value, control = coxph.control(eps = 1e-11, iter.max = 100))
  tests <- summary(fit)
  data.frame(coef = coef(fit), se = sqrt(fit$var[1]), p = tests$logtest[3], p_wald = tests$coefficients[5], p_score = tests$sctest[3])
}
# The same cells are blanked in the test.
gaps <- x
gaps[(row(x) + col(x)) %% 7 == 0 & col(x) > 6] <- NA
save(do.call(rbind, lapply(1:12, function(j) fit_one(gaps[, j]))), "cox_features")
save(do.call(rbind, combn(12, 2, function(p) fit_one(as.integer(gaps[, p[1]] < gaps[, p[2]])), simplify = FALSE)), "cox_pairs")

folds <- rep_len(1:5, n)
for (alpha in 0:1) {
  lambda <- if (alpha == 1) glmnet::glmnet(x, Surv(time, event), family = "cox")$lambda[1:30] else 10^seq(1, -2, -0.25)
  cv <- glmnet::cv.glmnet(x, Surv(time, event), family = "cox", alpha = alpha, lambda = lambda, foldid = folds, thresh = 1e-16)
  path <- t(as.matrix(cv$glmnet.fit$beta))
  save(signif(data.frame(lambda, cvm = cv$cvm, cvsd = cv$cvsd, path), 9), c("ridge_path", "lasso_path")[alpha + 1])
}

data <- data.frame(time, event, risk = x[, 1] - x[, 2])
horizons <- c(3, 7.5, 12)
predicted <- 1 - exp(-outer(exp(data$risk / 2), horizons / 8))
score <- riskRegression::Score(list(model = predicted), Hist(time, event) ~ 1, data = data, times = horizons, null.model = FALSE)
harrell <- concordance(Surv(time, event) ~ risk, data, reverse = TRUE)
uno <- concordance(Surv(time, event) ~ risk, data, reverse = TRUE, timewt = "n/G2", ymax = 12)
save(data.frame(
  days = horizons, auc = score$AUC$score$AUC, auc_se = score$AUC$score$se, brier = score$Brier$score$Brier,
  harrell = harrell$concordance, harrell_se = sqrt(harrell$var), uno = uno$concordance
), "accuracy")
