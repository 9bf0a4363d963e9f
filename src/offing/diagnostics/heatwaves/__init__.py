"""Marine heatwaves and cold spells, after Hobday and others (2016, 2018)."""
