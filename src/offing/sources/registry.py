"""The name and class of each product. Nothing is imported until used, so `--help` is quick."""

PRODUCTS = {
    "oisst": "offing.sources.oisst:Oisst",
    "crw": "offing.sources.fine_temperature:CoralReefWatch",
    "mur": "offing.sources.fine_temperature:Mur",
    "ostia": "offing.sources.copernicus_maps:Ostia",
    "duacs": "offing.sources.copernicus_maps:Duacs",
    "noaa-sla": "offing.sources.noaa_sla:NoaaSla",
    "weather": "offing.sources.open_meteo:OpenMeteo",
    "guidance": "offing.sources.copernicus_forecast:CopernicusForecast",
    "ndbc": "offing.sources.ndbc:Ndbc",
    "depth": "offing.sources.etopo:Etopo",
    "storms": "offing.sources.ibtracs:Ibtracs",
}

# Those of daily maps, with what each holds.
MAP_PRODUCTS = dict.fromkeys(("oisst", "crw", "mur", "ostia"), "sst") | {
    "duacs": "sla",
    "noaa-sla": "sla",
}
