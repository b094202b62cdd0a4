# Arguments: the count, the two ends of the grid, its size, an input file, an output file.
# Both files are raw doubles. The input holds runs one after another: x, then y. For each run and each of the
# smoothers "cr" and "ad", the output has whether it converged, its values on the grid, and its slopes.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
count <- as.integer(arguments[1])
grid <- seq(as.numeric(arguments[2]), as.numeric(arguments[3]), length.out = as.integer(arguments[4]))
step <- diff(range(grid)) * 1e-6
input <- file(arguments[5], "rb")
output <- file(arguments[6], "wb")
while (length(x <- readBin(input, "double", count))) {
  y <- readBin(input, "double", count)
  # Weighted bins, far finer than the knots, give the same fit in a small part of the time.
  bin <- cut(x, 1000)
  bins <- na.omit(data.frame(x = tapply(x, bin, mean), y = tapply(y, bin, mean), n = tabulate(bin, 1000)))
  for (basis in c("cr", "ad")) {
    fit <- gam(y ~ s(x, bs = basis, k = 80), data = bins, weights = n, method = "REML")
    at <- function(x) as.vector(predict(fit, data.frame(x = x)))
    converged <- fit$converged && fit$outer.info$conv == "full convergence"
    writeBin(c(converged, at(grid), (at(grid + step) - at(grid - step)) / (2 * step)), output)
  }
}
close(output)
