# Arguments: a file of raw doubles (x, then y), their count each, the repeats, and an output file.
# It prints the best CPU-seconds of each fit, and writes both curves at -1.5, -1, ..., 1.5.
suppressMessages(library(KernSmooth))
arguments <- commandArgs(trailingOnly = TRUE)
input <- file(arguments[1], "rb")
x <- readBin(input, "double", as.integer(arguments[2]))
y <- readBin(input, "double", length(x))
close(input)
fits <- list(
  function() locpoly(x, y, degree = 1, bandwidth = dpill(x, y)),
  function() bkde(x, bandwidth = dpik(x))
)
curves <- c()
for (fit in fits) {
  found <- fit()
  curves <- c(curves, approx(found$x, found$y, seq(-1.5, 1.5, 0.5))$y)
  cat(min(replicate(as.integer(arguments[3]), sum(system.time(fit())[1:2]))), "\n")
}
writeBin(curves, arguments[4])
