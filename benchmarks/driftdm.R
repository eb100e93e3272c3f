# CPU seconds per fit of an installed dRiftDM, by differential evolution at its default settings.
# Usage: Rscript driftdm.R MODEL FILE, where FILE is simulated by mfa.
suppressMessages(library(dRiftDM))
`%||%` <- function(a, b) if (is.null(a)) b else a # dRiftDM uses it, and R before 4.4 lacks it
words <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(words[2])
people <- head(unique(rows$participant), 2)
model <- switch(words[1],
  ratcliff = { m <- ratcliff_dm(); conds(m) <- c("comp", "incomp"); modify_flex_prms(m, "muc ~ ") },
  dmc = dmc_dm(var_non_dec = FALSE, var_start = FALSE),
  dmc_variable = dmc_dm(),
  ssp = ssp_dm()
)
ends <- get_lower_upper(model)
set.seed(1)
spent <- system.time(for (person in people) {
  own <- rows[rows$participant == person, ]
  trials <- data.frame(Cond = own$Cond, RT = own$rt, Error = as.numeric(own$response == "lower"))
  estimate_dm(model, trials, optimizer = "DEoptim", lower = ends$lower, upper = ends$upper, verbose = 0, messaging = FALSE)
})
cat((spent[["user.self"]] + spent[["sys.self"]]) / length(people))
