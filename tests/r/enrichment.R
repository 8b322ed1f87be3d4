# Rscript enrichment.R, in this folder. GSVA 1.46.0.
save <- function(table, name) write.table(table, paste0(name, ".tsv"), sep = "\t", row.names = FALSE, quote = FALSE)
set.seed(3)
x <- matrix(round(rnorm(60 * 9, 6, 2), 1), 60, dimnames = list(paste0("G", 1:60), paste0("s", 1:9)))
sets <- list(A = paste0("G", 1:8), B = paste0("G", seq(5, 60, 3)), C = paste0("G", 40:51))
save(t(x), "enrichment_input")
save(t(GSVA::gsva(x, sets, method = "ssgsea", verbose = FALSE)), "ssgsea")
save(t(GSVA::gsva(x, sets, method = "gsva", verbose = FALSE)), "gsva")
