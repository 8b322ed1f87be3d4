# ConsensusClusterPlus at its defaults, on RESAMPLES FILE. It has no rule for k: that of least ambiguity is customary.
given <- commandArgs(trailingOnly = TRUE)
x <- t(as.matrix(read.delim(given[2], header = FALSE)))
set.seed(0)
# ccRun is the package's clustering without its plots, which would count against its time.
seconds <- system.time(fits <- suppressMessages(
  ConsensusClusterPlus:::ccRun(d = x, maxK = 8, repCount = as.integer(given[1]), diss = FALSE, pItem = 0.8, pFeature = 1,
    innerLinkage = "average", distance = "pearson", clusterAlg = "hc", corUse = "everything", verbose = FALSE)
))[["elapsed"]]
ambiguity <- sapply(2:8, function(k) mean(fits[[k]] > 0.1 & fits[[k]] < 0.9))
cat(seconds, "\n", which.min(ambiguity) + 1, "\n", sep = "")
for (k in 2:8) cat(cutree(hclust(as.dist(1 - fits[[k]]), "average"), k), "\n")
