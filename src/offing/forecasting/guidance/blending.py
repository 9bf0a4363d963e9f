"""Blend another model's forecast, called guidance, into a model's own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from offing.forecasting.guidance.fitting import BIAS_HARMONICS, fit_guidance
from offing.io.dates import DAY, Dates, list_dates, month_of
from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.wrapper import Wrapper
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import season_terms
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import window_sums
from offing.progress import step

# All the constants here are judgements.

# The bias is corrected by the errors of the runs that were verified in so many recent days. Against
# them, the fitted bias counts as one run, plus this share of those archived at that time of year.
RECENT_DAYS, ARCHIVE_SHARE = 20, 0.5

# The guidance gets half its weight where so many runs, archived or recent, have shown its bias.
HALF_TRUSTED_RUNS = 2

# A run is left out in a cell if it departs from the issue day's map by so many times its usual
# first-day departure, times the root of the lead.
FAR_OFF = 8

MOST_OF_THE_SEA = 0.9  # guidance that covers less gets a notice


@dataclass
class Guided(Wrapper):
    """A wrapper that moves a model's forecast towards the guidance, wherever there is any."""

    @property
    def needs(self) -> Needs:
        return self.model.needs.including(Needs(window=RECENT_DAYS + 1, guidance=True))

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, TiledModel]:  # type: ignore[override]
        """The held-out model is not guided. `error_factors` narrows the intervals that it sizes."""
        final, held_out = self.model.fit_tiles(training)
        step("Comparing the guidance with what happened")
        return self.around(final, fit_guidance(final, training)), held_out

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        forecasts = self.model.predict_tile(past, issues, leads)
        if past.guidance is None or not past.guidance.issued.size:
            return forecasts
        anomalies, trust = self._unbiased(past, issues, leads)
        differences = anomalies - forecasts
        both, alone = (self.weights[name].to_numpy() for name in ("weights", "weight_alone"))
        for lead, difference in enumerate(differences):
            change = both[lead, 0] * difference + both[lead, 1] * differences[0]
            change = np.where(np.isnan(change), alone[lead] * difference, change)
            forecasts[lead] += trust[lead] * np.nan_to_num(change)
        return forecasts

    def error_factors(self, past: History, issues: Days, leads: int) -> Values | None:
        inner = self.model.error_factors(past, issues, leads)
        if past.guidance is None or not past.guidance.issued.size:
            return inner
        anomalies, trust = self._unbiased(past, issues, leads)
        narrowing = 1 - self.weights["error_factor"].to_numpy()[:, None, None]
        factors = 1 - np.isfinite(anomalies) * trust * narrowing
        return np.asarray(factors * (1 if inner is None else inner), np.float32)

    def notices(self, record: Record, issued: Dates) -> list[str]:
        """What a forecast from the `issued` dates says of the guidance that it had, or lacked."""
        guidance, alone = record.guidance, f"the forecast is that of {self.name} alone"
        if guidance is None:
            return [f"The model was fitted with guidance, but was given none, so {alone}."]
        if not (is_used := self.weights["weights"].to_numpy()[:, 0] != 0).any():
            runs = int(self.weights["runs"])
            return [f"The guidance did not help in its {runs:,} archived runs, so {alone}."]
        anywhere = guidance.with_values(np.fmax.reduce(guidance.values, axis=0))
        covered = np.isfinite(anywhere.ahead(issued, is_used.size)[0]) & is_used[:, None]
        notices = []
        if (lacking := issued[~covered.any(axis=0)]).size:
            notices.append(f"The guidance has no run for {list_dates(lacking)}, so {alone}.")
        if 0 < (days := covered[:, -1].sum()) < is_used.size:
            notices.append(f"The guidance is used on {days} of the {is_used.size} days ahead.")
        if covered[:, -1].any():
            arguments = self, np.searchsorted(record.dates, issued[-1:]), is_used.size
            offered, used = map_histories(
                _cells_guided, record, self.needs, *arguments, axes=(0, 0)
            )
            if share := np.mean(offered & ~used):
                notices.append(
                    f"The guidance for {issued[-1]} lies far from the last map in {share:.0%} of "
                    "the sea, and is left out there. Check that run and its units."
                )
            if offered.mean() < MOST_OF_THE_SEA:
                notices.append(
                    f"The guidance covers {offered.mean():.0%} of the sea. Elsewhere, {alone}."
                )
        if guidance.live is not None:
            notices.append(f"The guidance is from {guidance.issued[-1]}, after the sea's last map.")
        return notices

    def _unbiased(self, past: History, issues: Days, leads: int) -> tuple[Values, Values]:
        """The guidance's anomalies less its bias, and how well that bias is known, from 0 to 1.

        Both are (lead, cell, issue). An anomaly is NaN where there is no guidance.
        """
        assert past.guidance is not None
        first = max(issues[0] - RECENT_DAYS, 0)
        dates, at = past.dates[first : issues[-1] + 1], issues - first
        days = slice(first, issues[-1] + 1)
        truth = np.where(past.observed[:, days], past.values[:, days], np.nan)
        values, own_leads = past.guidance.ahead(
            np.arange(dates[0] - leads * DAY, dates[-1] + DAY), leads
        )
        anomalies, trust = np.empty((2, leads, past.grid.size, issues.size), np.float32)
        for day in range(leads):
            valid = dates[0] + np.arange(day + 1 - leads, dates.size + day + 1) * DAY
            of_runs = (
                values[:, day] - past.climatology.on(valid) - self._bias(valid, own_leads[day])
            )
            errors = of_runs[:, leads - day - 1 :][:, : dates.size] - truth
            errors[self._is_far_off(errors, day + 1)] = np.nan
            terms = np.array([np.nan_to_num(errors), np.isfinite(errors)])
            total, count = window_sums(terms, np.maximum(at + 1 - RECENT_DAYS, 0), at + 1)
            archived = self.weights["archived"].to_numpy()[month_of(valid[at + leads])]
            anomalies[day] = of_runs[:, at + leads] - total / (count + 1 + ARCHIVE_SHARE * archived)
            trust[day] = (count + archived) / (count + archived + HALF_TRUSTED_RUNS)
        today = past.values[:, issues]
        is_faulty = [self._is_far_off(own - today, day) for day, own in enumerate(anomalies, 1)]
        anomalies[:, np.any(is_faulty, axis=0)] = np.nan
        return anomalies, trust

    def _is_far_off(self, departures: Values, lead: int) -> np.ndarray:
        """For (cell, run) departures from the maps."""
        usual = self.weights["usual_departure"].to_numpy()[:, None]
        return np.asarray(np.abs(departures) > FAR_OFF * np.sqrt(lead) * usual)

    def _bias(self, valid: Dates, leads: np.ndarray) -> Values:
        """The fitted bias as (cell, date), for runs that reach each date at its own lead."""
        coefficients, terms = self.weights["bias"].to_numpy(), season_terms(valid, BIAS_HARMONICS)
        bias, leads = (
            np.empty((coefficients.shape[1], valid.size), np.float32),
            np.clip(leads, 1, len(coefficients)),
        )
        for lead in np.unique(leads):
            bias[:, leads == lead] = coefficients[lead - 1] @ terms[:, leads == lead]
        return bias


def _cells_guided(tile: History, model: Guided, issue: Days, leads: int) -> list[np.ndarray]:
    """In which cells the guidance has a run from one issue day, and in which that run is used."""
    assert tile.guidance is not None
    offered = np.isfinite(tile.guidance.ahead(tile.dates[issue], leads)[0]).any(axis=(1, 2))
    offered &= np.isfinite(model.weights["bias"].to_numpy()).any(axis=(0, 2))
    return [offered, np.isfinite(model._unbiased(tile, issue, leads)[0]).any(axis=(0, 2))]
