"""The sections of a report on a forecast or a backtest. Each is one module, and one line here."""

from offing.report.sections import (
    comparisons,
    eddies,
    heatwaves,
    learned,
    map_scores,
    maps,
    outlooks,
    overview,
    probabilities,
    sites,
    sources,
    storms,
    verification,
)

# In the order of the page.
SECTIONS = (
    overview.Overview(),
    sites.Sites(),
    outlooks.Areas(),
    outlooks.Weeks(),
    outlooks.HeatStress(),
    maps.ForecastMap(),
    maps.ScoreMap(),
    heatwaves.HeatwavesAhead(),
    eddies.EddiesAhead(),
    outlooks.EddyFutures(),
    verification.Verification(),
    outlooks.OutlookScores(),
    sources.Sources(),
    comparisons.HeadToHead(),
    map_scores.MapScores(),
    probabilities.ProbabilityScores(),
    eddies.EddyScores(),
    storms.Storms(),
    learned.BlendWeights(),
    learned.CensLevels(),
    learned.EofModes(),
)
