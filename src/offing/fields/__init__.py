"""Files or arrays in, a field out: daily maps as `(time, lat, lon)`, in °C or metres."""
