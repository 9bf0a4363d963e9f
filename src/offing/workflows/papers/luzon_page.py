"""The report on the Luzon Strait paper's experiment."""

from offing.report.page import Page, render_scores
from offing.workflows.papers.luzon_experiment import VARIANTS, LuzonExperiment

TABLE_DAYS = (1, 5, 10, 15, 16, 20, 30)

# Table 1 of "Prediction of Changeable Eddy Structures around Luzon Strait Using an Artificial
# Neural Network Model": by count of modes, their share of the variance, then the mean spatial
# correlation and the mean RMSE in metres on `TABLE_DAYS`.
# fmt: off
PUBLISHED = {
    7: (0.75, (0.7481, 0.7418, 0.7021, 0.6220, 0.6030, 0.5230, 0.3214),
              (0.0575, 0.0583, 0.0630, 0.0709, 0.0725, 0.0785, 0.0896)),
    10: (0.80, (0.8035, 0.7948, 0.7441, 0.6532, 0.6326, 0.5474, 0.3432),
               (0.0747, 0.0752, 0.0798, 0.0866, 0.0880, 0.0930, 0.1017)),
    14: (0.85, (0.8730, 0.8620, 0.8016, 0.6941, 0.6699, 0.5724, 0.3479),
               (0.0421, 0.0441, 0.0533, 0.0654, 0.0677, 0.0753, 0.0878)),
    20: (0.90, (0.9106, 0.8971, 0.8260, 0.7078, 0.6823, 0.5813, 0.3534),
               (0.0354, 0.0383, 0.0502, 0.0643, 0.0668, 0.0752, 0.0886)),
    35: (0.95, (0.9545, 0.9349, 0.8452, 0.7120, 0.6847, 0.5783, 0.3444),
               (0.0254, 0.0308, 0.0478, 0.0640, 0.0667, 0.0755, 0.0889)),
    40: (0.96, (0.9629, 0.9415, 0.8453, 0.7060, 0.6777, 0.5944, 0.3329),
               (0.0230, 0.0293, 0.0477, 0.0643, 0.0670, 0.0759, 0.0888)),
}
# fmt: on


def render_luzon_page(experiment: LuzonExperiment) -> Page:
    scorecard, scores = experiment.scorecard, experiment.scores
    tables = {
        variant: {
            count: (rows.variance_share.iloc[0], rows.map_correlation, rows.map_rmse)
            for count, rows in scores[
                (scores.variant == variant) & scores.lead.isin(TABLE_DAYS)
            ].groupby("modes")
        }
        for variant in VARIANTS
    }
    return render_scores(
        "luzon.html",
        scorecard,
        tables=tables,
        published=PUBLISHED,
        days=TABLE_DAYS,
        events=experiment.events,
    )
