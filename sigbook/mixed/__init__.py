"""Mixed-effects models: each individual has parameters of its own, drawn from one normal population.

An individual's likelihood is an integral over the parameters that it might have. `laplace` approximates
that integral for curves, `intercepts` computes it for logistic regression, and `optimum` finds the
population that makes the product of the integrals greatest.

For curves, begin at `fit_mixed` and `population`, which calls the rest in this order:

    start      scales the readings into a `panel`, and guesses a curve
    maximum    finds the best population, given which parameters vary
    choice     finds which do
    profile    finds the intervals
    verdict    says what the data do not determine
"""
