# Rscript tree_cut.R, in this folder. dynamicTreeCut 1.63.1.
set.seed(4)
cases <- lapply(1:30, function(case) {
  n <- sample(60:200, 1)
  k <- sample(1:8, 1)
  x <- round(matrix(rnorm(k * 4, sd = runif(1, 0.5, 4)), k)[sample(k, n, TRUE), ] + matrix(rnorm(n * 4), n), 4)
  linkage <- c("average", "complete")[case %% 2 + 1]
  min_size <- sample(c(5, 8, 15, 20), 1)
  deep_split <- case %% 5
  label <- dynamicTreeCut::cutreeHybrid(
    hclust(dist(x), linkage), as.matrix(dist(x)), minClusterSize = min_size, deepSplit = deep_split, verbose = 0
  )$labels
  data.frame(case, linkage, min_size, deep_split, label, x)
})
write.table(do.call(rbind, cases), "tree_cut.tsv", sep = "\t", row.names = FALSE, quote = FALSE)
