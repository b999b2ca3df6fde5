"""What the notifiers that call a server share."""

import ssl

from pydantic import Field

from dgawatch.errors import InputError
from dgawatch.plugins import Audience
from dgawatch.settings.section import SitePath


class ServerOptions(Audience):
    timeout_s: float = Field(default=10, gt=0, le=300, description="For each step of the exchange.")
    ca_file: SitePath | None = Field(default=None, description="The site's own authority, instead of the system's.")

    def tls(self) -> ssl.SSLContext:
        """Always verifies the server's certificate and name."""
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"ca_file: {self.ca_file}: {error.strerror}") from error
