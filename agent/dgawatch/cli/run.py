"""`dgawatch run`."""

import typer

from dgawatch.cli.common import Config

app = typer.Typer()


@app.command()
def run(config: Config = None) -> None:
    """Run the agent. SIGHUP reloads the site file; SIGTERM finishes the work in hand and stops."""
    from dgawatch.service.supervising import supervise
    from dgawatch.settings.loading import load_settings

    raise typer.Exit(supervise(lambda: load_settings(config)))
