"""Made-up ERDDAP, NCEI, IBTrACS and Open-Meteo on loopback, with the real ones' traps."""

import json
import re
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import netCDF4
import numpy as np
import xarray as xr

FINAL, PRELIMINARY = "ncdcOisst21Agg_LonPM180", "ncdcOisst21NrtAgg_LonPM180"
SLA, CRW, MUR = "noaacwBLENDEDsshDaily", "NOAA_DHW", "jplMURSST41"
LAT, LON = np.arange(-89.875, 90, 0.25), np.arange(-179.875, 180, 0.25)
FINE_AXES = {  # Coral Reef Watch's latitudes descend, and MUR's cells lie on multiples of 0.01°
    CRW: (np.arange(1799.5, -1800, -1) / 20, np.arange(-3599.5, 3600) / 20),
    MUR: (np.arange(-8999, 9000) / 100, np.arange(-17999, 18001) / 100),
}
MINUTES = np.arange(-5400, 5401) / 60, np.arange(-10800, 10801) / 60

REFUSALS = {
    400: "Bad Request: Query error: bad grammar",
    403: "Forbidden: Your IP address is on this ERDDAP's request blacklist.",
    404: "Not Found: Currently unknown datasetID=ncdcOisst21Agg_LonPM180",
    408: "Request Timeout: TimeoutException: Timeout waiting for the data.",  # any timeout gives it
    413: "Payload Too Large: Your query produced too much data.",
    429: "Too Many Requests: Please make just one request at a time.",
    500: "Internal Server Error: java.lang.NullPointerException",
    503: "Service Unavailable: There was a (temporary?) problem.",
}


DAY = np.timedelta64(1, "D")


def days(first, last):
    return np.arange(np.datetime64(first), np.datetime64(last) + DAY)


def truth(dates, lat, lon, preliminary=False):
    """A value that tells its day and place. The cell at 37.125°N 119.375°E is land."""
    day = (np.asarray(dates, "M8[D]") - np.datetime64("2020-01-01")).astype(float)
    lat, lon = np.asarray(lat)[:, None], np.asarray(lon) % 360
    values = 10 + 0.01 * day[:, None, None] + 0.04 * lat + 0.016 * lon + 0.5 * preliminary
    return np.where((lat == 37.125) & (lon == 119.375), np.nan, values)


def error(status, message=None):
    if status == 502:
        return status, b"<html>Proxy Error</html>"
    text = f'Error {{\n    code={status};\n    message="{message or REFUSALS[status]}";\n}}\n'
    return status, text.encode()


def netcdf(dataset, **options):
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_netcdf(path := Path(folder, "reply.nc"), engine="netcdf4", **options)
        return path.read_bytes()


class Services(ThreadingHTTPServer):
    """`faults` are used up one a request for data: a status, or a function of the true reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.held = {name: days("2020-01-01", "2020-03-31") for name in (FINAL, SLA, CRW, MUR)}
        self.truth, self.posted, self.refuses_posts = truth, [], False
        self.held[PRELIMINARY] = days("2020-03-20", "2020-04-10")
        self.listed = {}  # a time axis that is out of date
        self.ncei = {}  # day -> whether its file is preliminary
        self.tracks, self.modified = "", "Wed, 01 Apr 2020 00:00:00 GMT"
        self.faults, self.down = [], None
        self.most_days, self.most_rows, self.too_much = 10_000, 10_000, 502  # the last is a status
        self.today = np.datetime64("2020-04-14")
        self.asked, self.agents = [], set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, path, headers):
        if match := re.fullmatch(
            r"/ncei/\d{6}/oisst-avhrr-v02r01\.(\d{4})(\d\d)(\d\d)(_\w+)?\.nc", path
        ):
            day = np.datetime64("-".join(match.groups()[:3]))
            return self._global_file(day) if self.ncei.get(day) == bool(match[4]) else (404, b"")
        if path.startswith("/ibtracs/"):
            unchanged = headers.get("If-Modified-Since") == self.modified
            return (304, b"") if unchanged else (200, self.tracks.encode())
        if path.startswith("/v1/"):
            return (self.faults.pop(0) if self.faults else None) or self._weather(path)
        if self.down:
            return error(self.down)
        if path.startswith("/erddap/tabledap/cwwcNDBCMet.csv?"):
            return self._station(unquote(path))
        dataset, kind, query = re.fullmatch(r"/erddap/griddap/(\w+)\.(\w+)\?(.*)", path).groups()
        if "[" in query:
            return error(400)
        if kind == "csv":
            stamps = self._stamps(self.listed.get(dataset, self.held[dataset]), dataset)
            return 200, "".join(["time\nUTC\n", *(f"{stamp}Z\n" for stamp in stamps)]).encode()
        reply = self._box(dataset, unquote(query))
        fault = self.faults.pop(0) if self.faults else None
        return (
            reply
            if fault is None
            else error(fault)
            if isinstance(fault, int)
            else (200, fault(reply[1]))
        )

    def _weather(self, path):
        """The air is the day of the month plus the hour, and 100 more in a forecast.

        A previous run's is 1000 more for each day by which it is older.
        """
        query, today = dict(parse_qsl(path.split("?")[1])), self.today
        if forecast := "past_days" in query:
            dates = days(
                today - int(query["past_days"]) * DAY,
                today + (int(query["forecast_days"]) - 1) * DAY,
            )
        else:
            dates = days(query["start_date"], query["end_date"])
        hours = np.add.outer(dates.astype("M8[m]"), 60 * np.arange(24)).ravel()
        air = np.add.outer((dates - dates.astype("M8[M]")).astype(int) + 1, np.arange(24)).ravel()
        known = (query["models"] != "era5") | (hours < today - 4 * DAY)
        values = {
            "temperature_2m": air + 100 * forecast,
            "wind_speed_10m": 5,
            "wind_direction_10m": 270,
            **{f"temperature_2m_previous_day{age}": air + 1000 * age for age in range(1, 8)},
        }
        hourly = {
            name: np.where(known, values.get(name, 0), None).tolist()
            for name in query["hourly"].split(",")
        }
        places = [
            {"hourly": {"time": hours.astype(str).tolist(), **hourly}}
            for _ in query["latitude"].split(",")
        ]
        return 200, json.dumps(places if places[1:] else places[0]).encode()

    def _station(self, path):
        """Buoy 44013 reads twice an hour, from 2020 until today: 10 plus a tenth of the date."""
        station, first, stop = re.search(r'station="(\w+)"&time>=(.*)&time<(.*)', path).groups()
        first, stop = max(first, "2020-01-01"), min(stop, str(self.today))
        times = np.arange(first, stop, np.timedelta64(30, "m"), "M8[s]")
        if station != "44013" or not times.size:
            return error(404, "Not Found: Your query produced no matching results.")
        rows = [f"{time}Z,42.346,-70.651,{10 + int(str(time)[8:10]) / 10}" for time in times]
        head = ["time,latitude,longitude,wtmp", "UTC,degrees_north,degrees_east,degree_C"]
        return 200, "\n".join([*head, *rows]).encode()

    def _stamps(self, dates, dataset):
        return dates.astype("M8[s]") + np.timedelta64({SLA: 0, MUR: 9}.get(dataset, 12), "h")

    def _box(self, dataset, query):
        name, brackets = query.split("[")[0], re.findall(r"\[(.*?)\]", query)
        axes = dict(
            zip(
                ("latitude", "longitude"),
                MINUTES if name == "altitude" else FINE_AXES.get(dataset, (LAT, LON)),
                strict=True,
            )
        )
        if name != "altitude":
            seconds = self._stamps(self.held[dataset], dataset).astype(float)
            axes = {"time": seconds} | ({"zlev": np.zeros(1)} if name == "sst" else {}) | axes
        if len(brackets) != len(axes):
            return error(400)
        cut = {dim: _snapped(axes[dim], text) for dim, text in zip(axes, brackets, strict=True)}
        if any(axis is None for axis in cut.values()):
            return error(
                404,
                "Not Found: Your query produced no matching results.",
            )
        if cut["latitude"].size > self.most_rows or len(cut.get("time", ())) > self.most_days:
            return error(self.too_much)
        if name == "altitude":
            values = (-100 * cut["latitude"][:, None] - cut["longitude"] % 360).astype("i2")
            reply = xr.Dataset({name: (list(cut), values, {"units": "m"})}, cut)
            return 200, netcdf(reply, format="NETCDF3_CLASSIC")
        values = self.truth(
            cut["time"].astype("M8[s]"), cut["latitude"], cut["longitude"], dataset == PRELIMINARY
        )
        values = {"sst": values[:, None], "sla": values / 100}.get(name, values)
        units = {"units": "m" if name == "sla" else "degree_C"}
        reply = xr.Dataset(
            {name: (list(cut), values.astype("f4"), units)}, cut, {"id": PRELIMINARY}
        )
        reply.time.attrs["units"] = "seconds since 1970-01-01T00:00:00Z"
        return 200, netcdf(reply, format="NETCDF3_CLASSIC", encoding={name: {"_FillValue": -9.99}})

    def _global_file(self, day):
        lon = LON + 180
        coords = {"time": [day + np.timedelta64(43200, "s")], "zlev": [0.0], "lat": LAT, "lon": lon}
        values = truth([day], LAT, lon, self.ncei[day])[:, None]
        packing = {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -999}
        dataset = xr.Dataset({"sst": (list(coords), values, {"units": "Celsius"})}, coords)
        return 200, netcdf(dataset, encoding={"sst": packing})


def _snapped(axis, text):
    """Each end goes to the nearest value, with no warning. Ends in the wrong order are swapped."""
    ends = [
        np.datetime64(end[:-1]).astype(float) if end.endswith("Z") else float(end)
        for end in re.findall(r"\((.*?)\)", text)
    ]
    slack = abs(np.diff(axis).mean()) / 2 if axis.size > 1 else 0
    if min(ends) < axis.min() - slack or max(ends) > axis.max() + slack:
        return None
    places = sorted(axis.size - 1 - np.abs(axis[::-1] - end).argmin() for end in ends)
    stride = re.search(r"\):(\d+):\(", text)
    return axis[places[0] : places[-1] + 1 : int(stride[1]) if stride else 1]


def edited(change):
    """A fault that changes a reply's dataset."""

    def fault(body):
        with netCDF4.Dataset("reply", memory=body + bytes(8192)) as file:
            dataset = xr.open_dataset(xr.backends.NetCDF4DataStore(file)).load()
        return netcdf(change(dataset))

    return fault


class Broken(bytes):
    """A body whose connection drops halfway."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.server.agents.add(self.headers["User-Agent"])
        status, body = self.server.answer(self.path, self.headers)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", self.server.modified)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if isinstance(body, Broken) else body)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.refuses_posts:
            self.server.posted.append(message["message"])
        self.send_response(500 if self.server.refuses_posts else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass
