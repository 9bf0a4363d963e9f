"""What the weather adds to any model: a regression of its errors on the days behind and ahead."""
