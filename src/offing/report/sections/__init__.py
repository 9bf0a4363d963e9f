"""The sections of a report on a forecast or a backtest. Each is one module, and one line here."""

from offing.report.sections import (
    comparisons,
    eddies,
    heatwaves,
    learned,
    map_scores,
    maps,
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
    maps.ForecastMap(),
    maps.ScoreMap(),
    heatwaves.HeatwavesAhead(),
    eddies.EddiesAhead(),
    verification.Verification(),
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
