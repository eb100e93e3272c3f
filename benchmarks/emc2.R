# Print the nanoseconds that EMC2 takes per trial and parameter vector, for one of its races with two accumulators.
suppressMessages(library(EMC2))
name <- commandArgs(trailingOnly = TRUE)[1]
trials <- 1000
vectors <- 1000

cases <- list(
  lba = list(model = LBA, formula = list(v ~ 0 + lM, B ~ 1, A ~ 1, t0 ~ 1), values = c(1, 2.5, 0, log(0.5), log(0.2))),
  racing_range = list(
    model = RDM, formula = list(v ~ 0 + lM, B ~ 1, A ~ 1, t0 ~ 1), values = log(c(1, 2.5, 1, 0.5, 0.2))
  ),
  racing = list(model = RDM, formula = list(v ~ 0 + lM, B ~ 1, t0 ~ 1), values = log(c(1, 2.5, 1, 0.2))),
  lognormal = list(model = LNR, formula = list(m ~ 0 + lM, s ~ 1, t0 ~ 1), values = c(-0.3, -1, log(0.6), log(0.2)))
)
case <- cases[[name]]
set.seed(1)
invisible(capture.output({
  layout <- design(
    factors = list(subjects = 1, S = c("a", "b")), Rlevels = c("a", "b"), matchfun = function(d) d$S == d$lR,
    formula = case$formula, model = case$model
  )
  truth <- setNames(case$values, names(sampled_pars(layout)))
  data <- make_data(truth, layout, n_trials = trials / 2)
  # Without rounding or compression, every trial is scored, as ours are.
  fit <- make_emc(data, layout, type = "single", compress = FALSE, rt_resolution = NULL, n_chains = 1)[[1]]
}))
proposals <- t(replicate(vectors, truth + rnorm(length(truth), 0, 0.02)))
score <- function() EMC2:::calc_ll_manager(proposals, fit$data[[1]], fit$model)
stopifnot(all(is.finite(score())))
seconds <- min(replicate(5, system.time(score())[["user.self"]]))
cat(1e9 * seconds / (trials * vectors), "\n")
