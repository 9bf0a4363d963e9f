from offing.cli.app import app

app(prog_name="offing")
