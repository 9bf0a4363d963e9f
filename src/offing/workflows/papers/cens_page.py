"""The report on the CENS paper's experiment."""

from typing import Any

import numpy as np
import pandas as pd

from offing.report import verdict
from offing.report.page import Page, render_scores
from offing.workflows.papers.cens_experiment import HORIZONS, LONG_GED, CensExperiment

# Tables 1 to 3 of "Time Series Surface Temperature Prediction Based on Cyclic Evolutionary Network
# Model for Complex Sea Area": MAE, then RMSE, in °C at 1, 3 and 7 days; seconds to train and test.
PUBLISHED = {
    "Bohai Sea": {
        "SVR": (0.565, 0.655, 0.868, 0.512, 0.846, 1.345, 21.23, 4.72),
        "GBDT": (0.359, 0.638, 0.835, 0.471, 0.821, 1.125, 224.77, 0.04),
        "RC-LSTM": (0.340, 0.598, 0.810, 0.448, 0.746, 1.170, 767.53, 0.76),
        "GED": (0.322, 0.602, 0.812, 0.466, 0.801, 1.070, 905.56, 0.96),
        "CENS": (0.298, 0.585, 0.766, 0.415, 0.735, 1.002, 3867.54, 12.41),
    },
    "South China Sea": {
        "SVR": (0.400, 0.507, 0.712, 0.526, 0.687, 0.895, 56.87, 13.13),
        "GBDT": (0.214, 0.427, 0.632, 0.286, 0.566, 0.834, 730.74, 0.08),
        "RC-LSTM": (0.206, 0.390, 0.563, 0.296, 0.546, 0.735, 843.22, 0.82),
        "GED": (0.195, 0.396, 0.581, 0.284, 0.536, 0.762, 964.56, 1.45),
        "CENS": (0.176, 0.368, 0.531, 0.241, 0.478, 0.687, 5732.81, 20.25),
    },
}


def judge_levels(experiment: CensExperiment) -> verdict.Verdict:
    """At each horizon: whether the levels help or only the longer training, and who did best."""
    scores, cautions, findings = _labelled(experiment.scores), [], []
    if scores.simulated.any():
        cautions.append(verdict.SIMULATED)
    cens = scores[(scores.model == "cens") & scores.checked]
    if (losses := cens[cens.gain < -verdict.TIE]).size:
        cautions.append(
            f"cens lost to a free baseline at {verdict.name_days(losses.lead.to_numpy())}."
        )
    row: Any
    for row in cens.itertuples():
        rivals = scores[scores.lead == row.lead].set_index("model").rmse
        if np.isnan(row.gain_over_ged_low):
            reading = "too few test days to tell whether the levels help"
        elif min(row.gain_over_ged_low, row.gain_over_long_ged_low) > verdict.TIE:
            reading = "the levels help"
        elif max(row.gain_over_ged_high, row.gain_over_long_ged_high) < -verdict.TIE:
            reading = "the levels do harm"
        elif row.gain_over_ged_low > verdict.TIE:
            reading = "the longer training may explain the gain"
        else:
            reading = "the levels make no clear difference"
        findings.append(
            f"Day {row.lead}: {reading}. cens has {_against(row, 'gain_over_ged')} than ged, and "
            f"{_against(row, 'gain_over_long_ged')} than a ged trained as long. "
            f"The least error is {rivals.idxmin()}'s."
        )
    return verdict.Verdict(cautions, findings)


def render_cens_page(experiment: CensExperiment) -> Page:
    scorecard, scores = experiment.scorecards[max(HORIZONS)], _labelled(experiment.scores)
    return render_scores(
        "cens.html",
        scorecard,
        experiment=experiment,
        judged=judge_levels(experiment),
        scores=scores.assign(days=scores.lead).set_index(["model", "lead"]).to_dict("index"),
        models=list(scores.model.unique()),
        horizons=HORIZONS,
        clusters={f"Day {k}": card.learned["cens"] for k, card in experiment.scorecards.items()},
        published=PUBLISHED,
    )


def _labelled(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(model=scores.model.where(scores.variant == "", LONG_GED))


def _against(row: Any, column: str) -> str:
    """A gain as less or more error, with its interval."""
    gain, low, high = (getattr(row, column + end) for end in ("", "_low", "_high"))
    sign, word = (-1, "more") if gain < 0 else (1, "less")
    bounds = " to ".join(map(verdict.percent, sorted([sign * low, sign * high])))
    return f"{abs(gain):.1%} {word} error ({bounds if np.isfinite(low) else 'no interval'})"
