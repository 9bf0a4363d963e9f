"""The name and class of each product. Nothing is imported until used, so `--help` is quick."""

PRODUCTS = {
    "oisst": "offing.sources.oisst:Oisst",
    "duacs": "offing.sources.duacs:Duacs",
    "noaa-sla": "offing.sources.noaa_sla:NoaaSla",
    "weather": "offing.sources.open_meteo:OpenMeteo",
    "guidance": "offing.sources.copernicus_forecast:CopernicusForecast",
    "depth": "offing.sources.etopo:Etopo",
    "storms": "offing.sources.ibtracs:Ibtracs",
}
