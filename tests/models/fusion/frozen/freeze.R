# Writes simulated inputs, and mixOmics' answers for them, beside this script.
# Usage: Rscript freeze.R    (the committed files are from mixOmics 6.3.2)
options(rgl.useNULL = TRUE)
# This release of mixOmics needs dplyr attached.
suppressMessages({library(dplyr); library(mixOmics)})
setwd(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))))
save <- function(table, name) write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE)

set.seed(1)
class <- factor(sample(c("x", "y", "z"), 60, replace = TRUE, prob = c(0.45, 0.35, 0.2)))
shared <- rnorm(60)
simulate <- function(name, width) {
  effects <- matrix(rnorm(3 * width, sd = 0.6), 3)[class, ]
  values <- matrix(rnorm(60 * width), 60) + effects + outer(shared, rnorm(width, sd = 0.5))
  values <- round(sweep(values, 2, runif(width, 0.5, 3), "*") + 5, 2)
  dimnames(values) <- list(paste0("s", 1:60), paste0(name, 1:width))
  values
}
blocks <- list(a = simulate("a", 8), b = simulate("b", 5), c = simulate("c", 4))
save(data.frame(class, do.call(cbind, blocks)), "inputs")

train <- 1:45
part <- function(rows) lapply(blocks, function(block) block[rows, ])
design <- matrix(0.1, 3, 3) - diag(0.1, 3)
fit <- block.splsda(part(train), class[train], ncomp = 2, design = design, scheme = "horst",
                    keepX = list(a = c(4, 3), b = c(2, 5), c = c(3, 1)), tol = 1e-24, max.iter = 1000)
loadings <- do.call(rbind, fit$loadings[1:3])
save(data.frame(feature = rownames(loadings), loadings), "diablo_loadings")
found <- predict(fit, part(-train))
scores <- do.call(cbind, lapply(found$predict, function(block) block[, , 2]))
colnames(scores) <- paste(rep(names(blocks), each = 3), levels(class), sep = "_")
votes <- sapply(found$WeightedVote[c("max.dist", "centroids.dist")], function(vote) vote[, 2])
save(data.frame(scores, votes), "diablo_predictions")

for (method in c("ridge", "shrinkage")) {
  fit <- rcc(blocks$a, blocks$b, ncomp = 2, method = method, lambda1 = 0.5, lambda2 = 0.1)
  values <- rbind(correlation = fit$cor[1:2], fit$loadings$X, fit$loadings$Y)
  save(data.frame(name = rownames(values), values), paste0("rcc_", method))
}
