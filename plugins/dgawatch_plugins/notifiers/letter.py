"""An event as an e-mail that can be read on a phone at night."""

from collections.abc import Sequence
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from hashlib import sha256
from zoneinfo import ZoneInfo

from dgawatch.payloads import ASK_ATTENTION, Event

_SEVEN_BIT = SMTP.clone(cte_type="7bit")  # for relays without 8BITMIME


def subject(event: Event) -> str:
    cause = f" ({event.cause})" if event.cause else ""
    what = f"{event.site} {event.transformer}: {event.alarm} alarm{cause}"
    if event.reminder:
        line = f"{event.severity.upper()} {what} not acknowledged, reminder {event.reminder}"
    elif event.event in ASK_ATTENTION:
        line = f"{event.severity.upper()} {what} {event.event}"
    else:
        line = f"{what} {event.event}"
    # The mail library would decode a name that looks like an encoded word, line breaks included.
    return ("TEST " * event.test + line).replace("=?", "= ?")


def body(event: Event, zone: ZoneInfo) -> str:
    facts = {
        "Site": event.site,
        "Transformer": event.transformer,
        "Alarm": f"{event.alarm}, {event.event}",
        "Severity": event.severity,
        "Cause": event.cause,
        "Time": f"{event.time.astimezone(zone):%Y-%m-%d %H:%M %Z}",
        "By": event.by,
        "Occurrence": event.occurrence,
    }
    paragraphs = [
        "This is a test. No alarm stands." if event.test else "",
        "Nobody has acknowledged this alarm yet." if event.reminder else "",
        event.message,
        event.advice,
        "\n".join(f"{name}: {value}" for name, value in facts.items() if value),
    ]
    return "\n\n".join(filter(None, paragraphs))


def letter(event: Event, sender: str, to: Sequence[str], zone: ZoneInfo) -> EmailMessage:
    message = EmailMessage(_SEVEN_BIT)
    message["Subject"] = subject(event)
    message["From"] = sender
    message["To"] = ", ".join(to)
    message["Date"] = formatdate(usegmt=True)
    # The same on a retry, so that a mailbox can drop the copy; another list of readers makes another letter.
    digest = sha256("\n".join((event.site, event.id, *to)).encode()).hexdigest()[:32]
    message["Message-ID"] = f"<{digest}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body(event, zone))
    return message
