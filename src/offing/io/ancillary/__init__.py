"""Read the data that go with a field: weather, depth, storms and external forecasts."""
