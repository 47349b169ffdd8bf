# Simulates the inputs in this folder and freezes limma's answers: Rscript freeze.R
# The committed files come from limma 3.54.1 under R 4.2.2.
library(limma)
set.seed(1)
probes <- 60
n <- 14
samples <- data.frame(
  sample = sprintf("s%02d", 1:n), group = rep(0:1, 7), age = round(runif(n, 20, 70)),
  batch = rep(c("a", "b", "c"), c(6, 6, 2))
)
write.csv(samples, "samples.csv", row.names = FALSE, quote = FALSE)
design <- model.matrix(~ group + age + batch, samples)

simulate <- function(spread) {
  m <- rnorm(probes, 0, 2) + spread * matrix(rnorm(probes * n), probes)
  m[1:6, ] <- m[1:6, ] + rep(samples$group, each = 6)
  dimnames(m) <- list(sprintf("cg%08d", 1:probes), samples$sample)
  round(2^m / (1 + 2^m), 5)
}
freeze <- function(name, betas) {
  fit <- eBayes(suppressWarnings(lmFit(log2(betas / (1 - betas)), design))[, "group"])
  table <- topTable(fit, number = Inf, sort.by = "none", confint = TRUE)
  table <- setNames(table[c("logFC", "t", "P.Value", "adj.P.Val", "CI.L", "CI.R")],
                    c("effect", "t", "p", "q", "low", "high"))
  write.csv(betas, paste0(name, "_betas.csv"), quote = FALSE)
  write.csv(signif(table, 10), paste0(name, "_limma.csv"), quote = FALSE)
  cat(name, "prior degrees of freedom:", fit$df.prior, "\n")
}

betas <- simulate(rlnorm(probes, -1, 0.5))
freeze("complete", betas)

betas[runif(length(betas)) < 0.1] <- NA
betas[7, ] <- NA                      # no reading
betas[8, samples$group == 1] <- NA    # one group
betas[9, samples$batch == "c"] <- NA  # a covariate's level lost
betas[10, samples$batch == "a"] <- NA # its reference level lost
betas[11, ] <- c(0.2, 0.3, 0.4, rep(NA, n - 3)) # no residual degrees of freedom
betas[12, ] <- 0.5                    # no variance
freeze("gaps", betas)

# Variances more alike than chance allows, so that the prior's degrees of freedom are infinite.
betas <- simulate(0.3)
m <- log2(betas / (1 - betas))
m <- m / lmFit(m, design)$sigma * 0.3
freeze("alike", round(2^m / (1 + 2^m), 5))
