"""What the HTTP client adds to a request whose files it has seen, beside `json.loads` of its body."""

import base64
import io
import json
import os
import statistics
import time

import httpx2
from PIL import Image

from prespawn import Guard
from prespawn.integrations.http import Client

MODEL = "claude-sonnet-5"


def image_block(data):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(data).decode()}
    return {"type": "image", "source": source}


def screenshot():
    """Of noise, so that it is 1 MB in base64."""
    file = io.BytesIO()
    Image.frombytes("RGB", (500, 500), os.urandom(750_000)).save(file, "PNG")
    return file.getvalue()


def turn(number, result):
    call = {"type": "tool_use", "id": f"call_{number}", "name": "look", "input": {"path": f"src/file_{number}.py"}}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": [result]}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": "I will look at it."}, call]},
        {"role": "user", "content": [answer]},
    ]


def body_of(results):
    turns = [message for number, result in enumerate(results) for message in turn(number, result)]
    return json.dumps({"model": MODEL, "messages": [{"role": "user", "content": "Go."}, *turns]}).encode()


def bodies():
    for megabytes in (2, 20):
        images = [screenshot() for _ in range(megabytes)]
        yield f"{megabytes} MB of images", body_of(map(image_block, images))
        images[0] = images[0][:-5000]
        yield f"{megabytes} MB of images, one of them replaced", body_of(map(image_block, images))
    source = {"type": "text", "text": '    total = add("one", "two")\n' * 60}
    yield "2 MB of one image and 450 turns of text", body_of([image_block(screenshot()), *[source] * 450])


def cpu_seconds(work, *arguments, **keywords):
    start = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - start


def measure():
    """Yields each body's name, and the medians of sending it and of parsing it. The transport does nothing."""
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200))
    with Guard(model=MODEL) as guard, Client(guard, base_url="http://api.test", transport=transport) as client:
        for name, body in bodies():
            client.post("/v1/messages", content=body)
            rounds = [
                (cpu_seconds(client.post, "/v1/messages", content=body), cpu_seconds(json.loads, body))
                for _ in range(30)
            ]
            yield name, *map(statistics.median, zip(*rounds, strict=True))
