# Rscript consensus.R, in this folder. ConsensusClusterPlus 1.62.0.
set.seed(1)
centers <- matrix(rnorm(3 * 12, sd = 1.2), 3)
x <- round(centers[rep(1:3, c(25, 20, 15)), ] + matrix(rnorm(60 * 12), 60), 3)
pdf(NULL)
fit <- ConsensusClusterPlus::ConsensusClusterPlus(t(x), maxK = 3, reps = 2000, seed = 1)
write.table(x, "consensus_input.tsv", sep = "\t", row.names = FALSE, quote = FALSE)
answer <- data.frame(label = fit[[3]]$consensusClass, round(fit[[3]]$consensusMatrix, 3))
write.table(answer, "consensus_k3.tsv", sep = "\t", row.names = FALSE, quote = FALSE)
