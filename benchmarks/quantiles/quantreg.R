# Arguments: an input file, an output file, the rows in a run, the points of the grid, the probabilities and
# the degrees of freedom, the last two apart by commas. Both files are raw doubles.
# The input holds the grid, then each run's x and y. The output holds the curves by run, degrees of freedom and
# probability. It prints the CPU-seconds that the fits took.
suppressMessages(library(quantreg))
library(splines)
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- function(text) as.numeric(strsplit(text, ",")[[1]])
input <- file(arguments[1], "rb")
output <- file(arguments[2], "wb")
count <- as.integer(arguments[3])
grid <- readBin(input, "double", as.integer(arguments[4]))
seconds <- 0
while (length(x <- readBin(input, "double", count))) {
  y <- readBin(input, "double", count)
  for (df in numbers(arguments[6])) {
    seconds <- seconds + sum(system.time(gcFirst = FALSE, {
      basis <- ns(x, df = df)
      design <- cbind(1, basis)
      at <- cbind(1, predict(basis, grid))
      for (tau in numbers(arguments[5])) {
        # The interior point method, with preprocessing on long runs, is rq's fastest.
        fit <- suppressWarnings(rq.fit(design, y, tau, method = if (count > 1e5) "pfn" else "fn"))
        writeBin(as.vector(at %*% fit$coefficients), output)
      }
    })[1:2])
  }
}
close(output)
cat(seconds, "\n")
