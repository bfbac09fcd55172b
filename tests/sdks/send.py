"""Usage: python send.py SDK PORT WRITE_KEY CALLS. As send.cjs, with the SDKs for Python."""

import json
import re
import sys
import threading
from datetime import datetime, timedelta, timezone

import rudderstack.analytics
import segment.analytics
import snowplow_tracker as snowplow

BATCH = 4
EPOCH = datetime.fromtimestamp(0, timezone.utc)


def in_snake_case(fields):
    return {re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in fields.items()}


def send_calls(module, port, write_key, calls):
    errors = []
    client = module.Client(
        write_key,
        host=f"http://127.0.0.1:{port}",
        upload_size=BATCH,
        upload_interval=0.05,
        on_error=lambda error, _: errors.append(error),
    )
    for method, fields in calls:
        time = EPOCH + timedelta(milliseconds=fields.pop("ms"))
        getattr(client, method)(**in_snake_case(fields), timestamp=time)
    client.shutdown()
    assert not errors, errors


def snowplow_event(builder, fields):
    subject = snowplow.Subject()
    if "sid" in fields:
        subject.set_domain_session_id(fields.pop("sid"))
    if "uid" in fields:
        subject.set_user_id(fields.pop("uid"))
    common = {"event_subject": subject, "true_timestamp": fields.pop("ms")}
    padding = fields.pop("property")
    if builder == "buildStructEvent":
        return snowplow.StructuredEvent(**fields, property_=padding, **common)
    if builder == "buildSelfDescribingEvent":
        return snowplow.SelfDescribing(snowplow.SelfDescribingJson(**fields["event"]), **common)
    kind = {"buildPageView": snowplow.PageView, "buildPagePing": snowplow.PagePing}[builder]
    return kind(fields["pageUrl"], **common)


def send_snowplow(method, port, calls):
    delivered = threading.Semaphore(0)
    emitter = snowplow.Emitter(
        "127.0.0.1",
        protocol="http",
        port=int(port),
        method=method,
        batch_size=BATCH if method == "post" else 1,
        on_success=lambda events: delivered.release(len(events)),
    )
    tracker = snowplow.Tracker("test", emitter, app_id="shop")
    for builder, fields in calls:
        tracker.track(snowplow_event(builder, fields))
    # This SDK keeps what failed, and sends it again at the next flush.
    for _ in calls:
        while not delivered.acquire(timeout=0.02):
            tracker.flush()


def main(sdk, port, write_key, calls):
    if sdk.startswith("snowplow"):
        send_snowplow("get" if sdk == "snowplow-get" else "post", port, json.loads(calls))
    else:
        module = {"segment": segment.analytics, "rudderstack": rudderstack.analytics}[sdk]
        send_calls(module, port, write_key, json.loads(calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
