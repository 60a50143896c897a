"""Fitting curves.

What users call:

    one_curve, many_curves, groups, comparison   fit, fit_many, fit_groups, compare and nested_test
    results, curve_result, summary, plots        what they get back, and how it is shown

How a curve is found, in the order in which to read it, after `sigbook.levenberg_marquardt`:

    plateaus, projection   two of the four parameters are solved exactly
    starts                 a grid in place of a guess
    search, steps          the best curve against its limits
    verdict                do the data determine it?
    noise, standard_errors how the readings scatter, and what that does to the parameters
    estimate               calls those in turn
    refits                 the best curve with one quantity held
    profile, intervals     how far can each quantity move?
"""
