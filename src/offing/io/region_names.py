"""What a page calls each of the named regions. This is quick to import, as the commands need."""

REGION_TITLES = {
    "bohai": "Bohai Sea",
    "south-china-sea": "South China Sea",
    "luzon": "Luzon Strait",
    "california-current": "California Current",
    "east-china-sea": "East China Sea",
    "gulf-of-maine": "Gulf of Maine",
    "tasman-sea": "Tasman Sea",
}
