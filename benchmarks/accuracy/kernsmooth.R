# Arguments: regression or density, the count, the two ends of the grid, its size, an input file, an output file.
# Both files are raw doubles. The input holds runs one after another: x, then y for a regression.
suppressMessages(library(KernSmooth))
arguments <- commandArgs(trailingOnly = TRUE)
count <- as.integer(arguments[2])
grid <- seq(as.numeric(arguments[3]), as.numeric(arguments[4]), length.out = as.integer(arguments[5]))
input <- file(arguments[6], "rb")
output <- file(arguments[7], "wb")
while (length(x <- readBin(input, "double", count))) {
  # The default of 401 bins would handicap KernSmooth on a long tail, so it is given many more.
  if (arguments[1] == "regression") {
    y <- readBin(input, "double", count)
    fit <- locpoly(x, y, degree = 1, bandwidth = dpill(x, y), gridsize = 4001L)
  } else {
    fit <- bkde(x, bandwidth = dpik(x, gridsize = 20001L), gridsize = 20001L)
  }
  writeBin(approx(fit$x, fit$y, grid, rule = 2)$y, output)
}
close(output)
