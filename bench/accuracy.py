"""Backtest every case and compare with the reference. Exits with 1 if a target is missed."""

import time

import pandas as pd

import offing
from bench.cases import load_cases


def score(case):
    field = case.field()
    started = time.perf_counter()
    scores = offing.backtest(field, "auto", case.days, case.test_from).by_lead
    seconds = time.perf_counter() - started
    reference = case.reference()
    scores = scores.sel(lead=list(reference.index))
    rmse = scores.rmse.to_pandas().T
    return pd.DataFrame(
        {
            "case": case.name + (" (SIMULATED)" if "simulated" in field.attrs else ""),
            "rmse": rmse.auto,
            "vs_reference": rmse.auto / reference.reference - 1,
            "skill": scores.skill.sel(model="auto").to_pandas(),
            "gain": scores.gain.sel(model="auto").to_pandas(),
            "coverage": scores.coverage.sel(model="auto").to_pandas(),
            "persistence_off": rmse.persistence / reference.persistence - 1,
            "seconds": seconds,
        }
    ).reset_index()


def main():
    table = pd.concat(map(score, load_cases().values())).set_index(["case", "lead"])
    formats = dict.fromkeys(table, "{:.2%}".format) | {
        "rmse": "{:.5f}".format,
        "seconds": "{:.2f}".format,
    }
    print(table.to_string(formatters=formats), end="\n\n")
    excess = table.vs_reference
    targets = [
        ("persistence off the reference's, at worst", table.persistence_off.abs().max(), 0.001),
        ("auto over the reference, mean of all rows", excess.mean(), 0.005),
        ("auto over the reference, worst row", excess.max(), 0.03),
    ]
    for label, value, limit in targets:
        print(f"{label}: {value:+.3%} ({'within' if value <= limit else 'MISSES'} {limit:.1%})")
    raise SystemExit(any(not value <= limit for _, value, limit in targets))


if __name__ == "__main__":
    main()
