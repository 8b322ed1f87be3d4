# Rscript groups.R, in this folder, after survival.R and enrichment.R. survival 3.5.3, limma 3.54.1.
library(survival)
save <- function(table, name) write.table(table, paste0(name, ".tsv"), sep = "\t", row.names = FALSE, quote = FALSE)
data <- read.delim("survival_input.tsv")
fit <- survdiff(Surv(time, event) ~ findInterval(g2, c(-0.5, 0.5)) + strata(g1 > 0), data)
save(data.frame(p = pchisq(fit$chisq, 2, lower.tail = FALSE)), "stratified_logrank")
x <- t(read.delim("enrichment_input.tsv")) * seq(0.5, 3, length.out = 60)
fit <- limma::eBayes(limma::lmFit(x, cbind(1, 1:9 <= 4)))
save(data.frame(difference = fit$coefficients[, 2], t = fit$t[, 2], p = fit$p.value[, 2]), "moderated_t")
