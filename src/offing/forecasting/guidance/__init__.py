"""What another model's forecast adds to any model: its bias is removed, and it is blended in."""
