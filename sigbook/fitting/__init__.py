"""Fitting curves.

What users call, and what they get back:

    one_curve, many_curves, groups, comparison   fit, fit_many, fit_groups, compare and nested_test
    results, curve_result, groups_result         the results, which summary, remarks and plots show

How a curve is found, in the order in which to read it, after `sigbook.levenberg_marquardt`:

    readings, problem                 the data, pooled and scaled
    plateaus, projection              two of the four parameters are solved exactly
    curve_problem                     and the solver moves the other two
    grid, stand_ins, starts           a grid in place of a guess
    search, best, rivals, steps       the best curve against its limits
    verdict                           do the data determine it?
    noise, residuals, scatter         how the readings scatter: as the user says, or as is learnt
    neighbours, subjects              readings that are not independent
    standard_errors                   what all that does to the parameters
    trend, turning                    data with no effect, and data that turn back
    estimate                          calls those in turn
    controls, robust, log_axis        deaths at a dose of zero, outliers, and doses on the wrong axis

How far can a quantity move before the curve fits too badly?

    quantities, landmarks, naming     what can be asked about; `expressions` adds the user's own
    reweighting                       the cost that is used if the scatter is uneven
    intervals                         sets up the search for one quantity
    demand                            holds it at a trial value
    refits                            finds the best curve with it held
    profile                           moves the trial value to each end of the interval
    ranges, limits                    recognise an end that lies at a bound or at infinity

Other models: `model_problem` is the general case, `formulas` the user's own, and `groups_problem` and
`sharing` are for several curves with parameters in common.
"""
