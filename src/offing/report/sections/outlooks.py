"""The outlooks: weeks, areas, heat stress and eddies, and how well each did in the backtest."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from offing.io.writing.folders import Content
from offing.report.blocks import Block, Cell, Heading, Paragraph, Plot, Table, caution_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import GREY, THIN, Chart, Layer, Line, Maps
from offing.report.wording import (
    NO_VALUE,
    axis_label,
    capitalised,
    chance,
    day_and_month,
    formatted,
    key_leads,
    place_name,
    rounded,
    unchecked_mark,
)

MAX_PLACES = 24  # that get a chart or a table each, on one page. A judgement


class Weeks(Section):
    """Weekly means with their chances of lying above or below normal: `weekly.csv` and `.nc`."""

    title = "Week by week"
    optional_files = ("weekly.csv", "weekly.nc")

    def applies(self, report: Results) -> bool:
        return "weekly.csv" in report.outlooks

    def content(self, report: Results) -> Iterator[Block]:
        maps, name = report.outlooks["weekly.nc"], report.variable
        header = ["Week", axis_label("mean", report.units), "Below normal", "Near", "Above normal"]
        for title, rows in _by_place(report.outlooks["weekly.csv"]):
            yield Heading(title)
            yield Table(header, [_week_row(week, name) for week in rows.to_dict("records")])
        yield Paragraph(
            f"Brackets hold the 90% interval. Normal is {maps.attrs['climatology']}: a third of "
            "its weeks lie in each class.",
            "quiet",
        )
        titles = [f"Week {week}" for week in maps["week"].values]
        layer = Layer.scaled("Anomaly", "", maps[name] - maps["normal"], report.units, "anomaly")
        yield Plot(
            Maps(maps, titles, layer), "Each week's departure from normal.", "weekly anomaly"
        )

    def files(self, report: Results) -> dict[str, Content]:
        return _files(report, self)


class Areas(Section):
    """Each area's mean and its share in a heatwave, and `areas.csv`."""

    title = "Areas"
    optional_files = ("areas.csv",)

    def applies(self, report: Results) -> bool:
        return "areas.csv" in report.outlooks

    def content(self, report: Results) -> Iterator[Block]:
        for number, (area, rows) in enumerate(
            report.outlooks["areas.csv"].groupby("area", sort=False), 1
        ):
            dates = rows["valid"].to_numpy()
            lines = [
                Line(
                    "mean, 90% interval",
                    dates,
                    rows[report.variable],
                    low=rows["lower"],
                    high=rows["upper"],
                ),
                Line("normal", dates, rows["normal"], GREY, (), THIN),
            ]
            charts = [Chart(axis_label("mean", report.units), "", lines)]
            for spell in ("heatwave", "cold_spell"):
                if f"{spell}_share" in rows:
                    label = f"Share in a {spell.replace('_', ' ')}, %"
                    charts.append(Chart(label, "", [_band(rows, f"{spell}_share", 100)], (0, 100)))
            if number <= MAX_PLACES:
                yield Heading(area)
                yield Plot(charts, f"The mean over {area}.", f"area {number} {area}")

    def files(self, report: Results) -> dict[str, Content]:
        return _files(report, self)

    def remarks(self, report: Results) -> list[str]:
        remarks = []
        for row in (
            report.outlooks["areas.csv"].groupby("area", sort=False).tail(1).to_dict("records")
        ):
            text = (
                f"{row['area']} should average {rounded(row[report.variable])} {report.units} "
                f"({rounded(row['lower'])} to {rounded(row['upper'])}) on {report.last_date}"
            )
            share = row.get("heatwave_share")
            remarks.append(
                f"{text}, with {share:.0%} of it in a heatwave." if pd.notna(share) else f"{text}."
            )
        return remarks


class HeatStress(Section):
    """Degree heating weeks and bleaching alerts: `heat_stress.csv` and `.nc`."""

    title = "Coral heat stress"
    optional_files = ("heat_stress.csv", "heat_stress.nc")

    def applies(self, report: Results) -> bool:
        return "heat_stress.csv" in report.outlooks

    def content(self, report: Results) -> Iterator[Block]:
        from offing.report.heat_stress import DEFINITION, UNITS, alert_lines

        maps = report.outlooks["heat_stress.nc"]
        yield from caution_paragraphs(
            [maps["mmm"].attrs["caution"]] * bool(maps["mmm"].attrs["caution"])
        )
        yield from (Paragraph(text, "finding") for text in self.remarks(report)[:MAX_PLACES])
        for number, (title, rows) in enumerate(_by_place(report.outlooks["heat_stress.csv"]), 1):
            lines = [_band(rows, "dhw"), *alert_lines(rows["valid"].to_numpy())]
            chart = Chart(f"Degree heating weeks, {UNITS}", "", lines, (0, None))
            yield Plot(chart, f"{title}.", f"heat stress {number} {title}", half_width=True)
        leads = key_leads(maps["lead"].values)
        layer = Layer(
            "Chance",
            "",
            100 * maps["probability_alert_level_1"].sel(lead=leads).values,
            "%",
            "probability",
            (0, 100),
        )
        titles = [f"Day {lead}" for lead in leads]
        yield Plot(Maps(maps, titles, layer), "The chance of alert level 1 or higher.", "bleaching")
        yield Paragraph(DEFINITION, "quiet")

    def files(self, report: Results) -> dict[str, Content]:
        return _files(report, self)

    def remarks(self, report: Results) -> list[str]:
        remarks = []
        for title, rows in _by_place(report.outlooks["heat_stress.csv"]):
            now, last = rows.iloc[0], rows.iloc[-1]
            share = last.alert_level_1_share
            alert = f"a chance of {chance(share)}" if last.kind == "cell" else f"{share:.0%} of it"
            if pd.notna(now.dhw + last.dhw):
                remarks.append(
                    f"{title} has {now.dhw:.1f} degree heating weeks. On {report.last_date} it "
                    f"should have {last.dhw:.1f} ({last.dhw_lower:.1f} to {last.dhw_upper:.1f}), "
                    f"with {alert} being at alert level 1 or higher."
                )
        return remarks


class EddyFutures(Section):
    """Where each eddy may go, and the chances of each path of the Kuroshio."""

    title = "Where the eddies may go"
    optional_files = ("eddy_outlook.csv", "kuroshio_outlook.csv", "eddy_outlook.geojson")

    def applies(self, report: Results) -> bool:
        return "eddy_outlook.csv" in report.outlooks

    def content(self, report: Results) -> Iterator[Block]:
        table = report.outlooks["eddy_outlook.csv"]
        strongest = table[table["lead"] == 1].nlargest(10, "amplitude_m")["track"]
        last = table.drop_duplicates("track", keep="last").set_index("track").loc[strongest]
        header = ["Track", "Still there", f"On {report.last_date}", "Within, km", "Amplitude, cm"]
        yield Table(header, [_eddy_row(row) for row in last.reset_index().to_dict("records")])
        yield Paragraph("The distance and the amplitude's range hold 90% of the ensemble.", "quiet")
        if remarks := self.remarks(report):
            rows = report.outlooks["kuroshio_outlook.csv"]
            colours = {
                "looping": "#d55e00",
                "leaking": GREY,
                "leaping": "#0b6e99",
                "shedding": "#009e73",
            }
            lines = [
                Line(k, rows["valid"].to_numpy(), 100 * rows[f"probability_{k}"], own)
                for k, own in colours.items()
            ]
            yield Paragraph(remarks[0], "finding")
            caption = "The chance of each path of the Kuroshio, and of a shedding by that day."
            yield Plot(Chart("Chance, %", "", lines, (0, 100)), caption, "kuroshio chances")

    def files(self, report: Results) -> dict[str, Content]:
        from offing.diagnostics.outlooks.eddies import ellipses_in  # numba is slow to import
        from offing.io.writing.geojson import write_geojson

        rows = report.outlooks["eddy_outlook.csv"].dropna(subset="lat")
        shapes = rows.assign(outline=ellipses_in(rows).polygons())
        return _files(report, self) | {
            "eddy_outlook.geojson": partial(write_geojson, shapes, "eddy outlook")
        }

    def remarks(self, report: Results) -> list[str]:
        if (table := report.outlooks.get("kuroshio_outlook.csv")) is None:
            return []
        last = table.iloc[-1]
        paths = ", ".join(
            f"{k} {chance(last[f'probability_{k}'])}" for k in ("looping", "leaking", "leaping")
        )
        text = (
            f"The chances of the Kuroshio's paths on {report.last_date} are: {paths}. The chance "
            f"that it sheds an eddy by then is {chance(last.probability_shedding)}."
        )
        return [text] if pd.notna(last.probability_looping) else []


class OutlookScores(Section):
    """Each outlook's skill over its best baseline and where that ends: `outlook_scores.csv`."""

    title = "How well the outlooks did"
    optional_files = ("outlook_scores.csv",)

    def applies(self, report: Results) -> bool:
        return "outlook" in report.scorecard.further

    def content(self, report: Results) -> Iterator[Block]:
        cases = report.scorecard.outlook_scores.groupby(["outlook", "place"], sort=False)
        header = ["Outlook", "Place", "Better until", "Skill at first", "At last", "90% held"]
        yield Table(header, [_score_row(rows) for _, rows in cases])
        yield Paragraph(
            "Skill is how much less error an outlook had than the best free baseline, on the test "
            "days. The last column says how often its 90% intervals or ellipses held the truth.",
            "quiet",
        )

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"outlook_scores.csv": report.scorecard.outlook_scores}


def _files(report: Results, section: Section) -> dict[str, Content]:
    return {
        name: report.outlooks[name] for name in section.optional_files if name in report.outlooks
    }


def _by_place(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The first places' titles and rows, with the region last."""
    groups = sorted(table.groupby(["kind", "place"], sort=False), key=lambda g: g[0][0] == "region")
    return [
        (f"The cell of {name}" if kind == "cell" else str(name), rows)
        for (kind, name), rows in groups[:MAX_PLACES]
    ]


def _band(rows: pd.DataFrame, name: str, factor: float = 1) -> Line:
    y, low, high = (factor * rows[name + suffix].to_numpy() for suffix in ("", "_lower", "_upper"))
    return Line("expected, 90% interval", rows["valid"].to_numpy(), y, low=low, high=high)


def _week_row(week: dict[Any, Any], name: str) -> list[str | Cell]:
    chances = [week[f"probability_{side}_normal"] for side in ("below", "near", "above")]
    return [
        " to ".join(map(day_and_month, (week["start"], week["end"])))
        + unchecked_mark(week["checked"]),
        Cell(rounded(week[name]), f"({rounded(week['lower'])} to {rounded(week['upper'])})", True),
        *(Cell(chance(each), bold=each == max(chances)) for each in chances),
    ]


def _eddy_row(row: dict[Any, Any]) -> list[str | Cell]:
    low, high = (formatted(100 * row[f"amplitude_{bound}"], ".0f") for bound in ("lower", "upper"))
    return [
        Cell(str(row["track"]), row["polarity"]),
        chance(row["probability_surviving"]),
        place_name(row["lat"], row["lon"]) if pd.notna(row["lat"]) else NO_VALUE,
        formatted(row["ellipse_major_km"], ".0f"),
        Cell(formatted(100 * row["amplitude_m"], ".0f"), f"({low} to {high})"),
    ]


def _score_row(rows: pd.DataFrame) -> list[str | Cell]:
    first, last = rows.iloc[0], rows.iloc[-1]
    until = f"day {first.skilful_until}{' or later' if first.skilful_until == last.lead else ''}"
    skills = [
        Cell(formatted(row.skill, "z.0%"), f"(day {row.lead}, over {row.baseline})")
        for row in (first, last)
    ]
    verdict = (
        until if first.skilful_until else "no day" if rows["skill"].notna().any() else "no events"
    )
    return [
        capitalised(first.outlook),
        first.place,
        verdict,
        *skills,
        formatted(rows["coverage"].mean(), ".0%"),
    ]
