"""`auto` at effort 2, whose main member on sea level is `convnet`, beside the default."""

import logging

import offing
from bench.cases import load_cases
from bench.cens import timed

# For each case, the target for the mean gain over the default.
TARGETS = {"mediterranean": "4%", "luzon-simulated": "3%", "kuroshio-15-modes": "none"}


def compare(case):
    field = case.field()
    default = offing.backtest(field, "auto", case.days, case.test_from).by_lead
    result, seconds = timed(
        lambda: offing.backtest(field, "auto", case.days, case.test_from, effort=2)
    )
    gain = (1 - result.by_lead.rmse[0] / default.rmse[0]).to_series()
    print(
        f"{case.name}{' (SIMULATED)' * ('simulated' in field.attrs)}: {gain.mean():.1%} under the "
        f"default (target: {TARGETS[case.name]}), in {seconds:.0f} s (target: 300)"
    )
    table = result.learned["auto"].blend.to_pandas()
    table["gain"], table["coverage"] = gain, result.by_lead.coverage[0].to_series()
    table["skill"], table["default skill"] = result.by_lead.skill[0], default.skill[0]
    print(table.loc[case.reference().index].to_string(float_format="{:.1%}".format), flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    cases = load_cases()
    for name in TARGETS:
        compare(cases[name])
