"""The products that `offing fetch` downloads, with one module and one class for each."""
