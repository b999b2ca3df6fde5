"""Every topic that the agent publishes or takes commands from."""


class Topics:
    def __init__(self, site: str) -> None:
        self.root = f"dgawatch/{site}/"
        self.agent = self.root + "agent"
        self.command = self.root + "command"

    def of(self, transformer: str | None, channel: str) -> str:
        return self.root + channel if transformer is None else f"{self.root}{transformer}/{channel}"
