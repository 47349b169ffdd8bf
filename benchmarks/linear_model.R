# limma's side of linear_model.py. Prints the seconds spent in limma, without reading or writing.
suppressMessages(library(limma))
probes <- as.integer(commandArgs(TRUE)[1])
design <- as.matrix(read.table("design.txt"))
input <- file("values.bin", "rb")
seconds <- 0
timed <- function(job) {
  seconds <<- seconds + system.time(value <- job, gcFirst = FALSE)[["elapsed"]]
  value
}

# Blocks spare memory. The variances are moderated once, over all probes.
fits <- lapply(diff(unique(c(seq(0, probes, by = 8192), probes))), function(rows) {
  values <- matrix(readBin(input, "double", rows * nrow(design)), rows, byrow = TRUE)
  timed(lmFit(values, design))
})
fit <- fits[[1]]
for (part in c("coefficients", "stdev.unscaled")) fit[[part]] <- do.call(rbind, lapply(fits, `[[`, part))
for (part in c("sigma", "df.residual", "Amean")) fit[[part]] <- unlist(lapply(fits, `[[`, part))
table <- timed(topTable(eBayes(fit[, ncol(design)]), number = Inf, sort.by = "none"))
write.csv(table, "limma.csv", row.names = FALSE)
cat(seconds)
