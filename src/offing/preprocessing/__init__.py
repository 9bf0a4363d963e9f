"""From a field to what models read: the sea mask, the climatology and gap filling."""
