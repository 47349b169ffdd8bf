# `Rscript diablo.R folds` writes the folds that perf will draw; `Rscript diablo.R perf` runs it
# and prints its seconds. Both read data.csv in the working folder.
options(rgl.useNULL = TRUE)
# conda-forge's release of mixOmics needs dplyr attached.
suppressMessages({library(dplyr); library(mixOmics)})
data <- read.csv("data.csv")
class <- factor(data$class)
repeats <- 1:3

if (commandArgs(TRUE) == "folds") {
  folds <- sapply(repeats, function(seed) {
    set.seed(seed)
    tested <- mixOmics:::stratified.subsampling(class, folds = 5)$SAMPLE
    rep(seq_along(tested), lengths(tested))[order(unlist(tested))]
  })
  write.csv(folds, "folds.csv", row.names = FALSE)
} else {
  rownames(data) <- paste0("s", seq_len(nrow(data)))
  blocks <- sapply(c("a", "b", "c"), function(name) as.matrix(data[grep(paste0("^", name, "_"), names(data))]),
                   simplify = FALSE)
  fit <- suppressMessages(block.splsda(blocks, class, ncomp = 2, design = matrix(0.1, 3, 3) - diag(0.1, 3),
                                       keepX = list(a = c(10, 10), b = c(5, 5), c = c(5, 5))))
  # perf's own `cpus` shares out only the fits, which are quick. Forking each repeat uses both cores.
  seconds <- system.time(runs <- parallel::mclapply(repeats, function(seed) {
    set.seed(seed)
    suppressMessages(perf(fit, validation = "Mfold", folds = 5))$WeightedVote.error.rate
  }, mc.cores = 2, mc.preschedule = FALSE))[["elapsed"]]
  errors <- sapply(c("max.dist", "centroids.dist"), function(distance) {
    rowMeans(sapply(runs, function(run) run[[distance]]["Overall.BER", ]))
  })
  write.csv(errors, "errors.csv", row.names = FALSE)
  cat(seconds)
}
