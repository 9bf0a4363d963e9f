"""What a model knows before it sees a record: the seasons, and how other seas behave."""
