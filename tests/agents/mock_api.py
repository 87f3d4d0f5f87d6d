"""A scripted stand-in for four model APIs: Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini.

    python mock_api.py SCRIPT.json PORT REQUESTS.jsonl

It listens on 127.0.0.1, creates REQUESTS.jsonl once it does, and appends the body of every request to it.

The script is {"rules": [...], "steps": [...]}. A rule is a reply with an "if": a regular expression that is searched
in the request. Rules come first and never run out, like a server that refuses the same content every time. Steps are
handed out in order to the requests that offer tools, and the last one repeats. A reply is one of

    {"text": "..."}
    {"calls": [{"name": "Read", "input": {...}}, ...]}      one turn; for Responses, a string input is a custom tool's
    {"text": "...", "calls": [...]}                         for Anthropic only
    {"text": "...", "stop": "length"}                       it is cut off at the output limit, or by a "filter"
    {"text": "...", "stop": "unknown"}                      for Anthropic only: a reason that no client knows
    {"each": {"PATTERN": {"name": ..., "input": ...}}}      a call for each match in the request, which replaces {match}
    {"status": 400, "body": {...}}                          it may have "headers" too
    {"hang": true}                                          the request is never answered
"""

import json
import re
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:20]


def anthropic(reply, request):
    """Return the events of a streamed answer, and the same answer whole."""
    blocks = [{"type": "tool_use", "id": new_id("toolu_"), **call} for call in reply.get("calls", ())]
    stop_reason = {"length": "max_tokens", "filter": "refusal", "unknown": "unheard_of"}.get(reply.get("stop"))
    stop_reason = stop_reason or ("tool_use" if blocks else "end_turn")
    if "text" in reply:
        blocks.insert(0, {"type": "text", "text": reply["text"]})
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
    events = [{"type": "message_start", "message": {**message, "content": []}}]
    for index, block in enumerate(blocks):
        if "text" in block:
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    return events, {**message, "content": blocks, "stop_reason": stop_reason}


def responses_call(input, **names):
    item = {"id": new_id("fc_"), "call_id": new_id("call_"), **names}
    if isinstance(input, str):
        return {**item, "type": "custom_tool_call", "input": input}
    return {**item, "type": "function_call", "arguments": json.dumps(input)}


def responses(reply, request):
    items = [responses_call(**call) for call in reply.get("calls", ())]
    if not items:
        content = [{"type": "output_text", "text": reply["text"], "annotations": []}]
        items = [{"type": "message", "id": new_id("msg_"), "role": "assistant", "content": content}]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    response = {"id": new_id("resp_"), "status": "completed", "output": items, "usage": usage}
    if "stop" in reply:
        reason = {"length": "max_output_tokens", "filter": "content_filter"}[reply["stop"]]
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        *({"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)),
        {"type": f"response.{response['status']}", "response": response},
    ], response


def chat(reply, request):
    calls = []
    for index, call in enumerate(reply.get("calls", ())):
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        calls.append({"index": index, "id": new_id("call_"), "type": "function", "function": function})
    message = {"role": "assistant", "tool_calls": calls} if calls else {"role": "assistant", "content": reply["text"]}
    reason = {"length": "length", "filter": "content_filter"}.get(reply.get("stop"))
    ending = {"index": 0, "finish_reason": reason or ("tool_calls" if calls else "stop")}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    head = {"id": new_id("chatcmpl-"), "created": 1, "model": request["model"]}
    chunk = {**head, "object": "chat.completion.chunk"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{**ending, "delta": {}}], "usage": usage},
    ], {**head, "object": "chat.completion", "choices": [{**ending, "message": message}], "usage": usage}


def gemini(reply, request):
    parts = [{"functionCall": {"name": call["name"], "args": call["input"]}} for call in reply.get("calls", ())]
    content = {"role": "model", "parts": parts or [{"text": reply["text"]}]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    reason = {"length": "MAX_TOKENS", "filter": "SAFETY"}.get(reply.get("stop"), "STOP")
    body = {"candidates": [{"content": content, "finishReason": reason, "index": 0}], "usageMetadata": usage}
    return [body], body


DIALECTS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, "generatecontent": gemini}


class Script:
    def __init__(self, log, steps, rules=()):
        self.log, self.steps, self.rules = log, steps, rules
        self.lock = threading.Lock()

    def reply_to(self, request):
        body = json.dumps(request, separators=(",", ":"))
        with self.lock:
            print(body, file=self.log, flush=True)
            for rule in self.rules:
                if re.search(rule["if"], body):
                    return rule
            if not request.get("tools") and '"additional_tools"' not in body:
                return {"text": "ok"}  # a title, a summary or a routing question
            step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
            return {"calls": list(calls_for_matches(step["each"], body))} if "each" in step else step


def calls_for_matches(templates, body):
    for pattern, template in templates.items():
        for match in dict.fromkeys(re.findall(pattern, body)):
            yield json.loads(json.dumps(template).replace("{match}", match))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def send(self, status, body, content_type="application/json", headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send(404, "")

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or b"{}")
        path = self.path.partition("?")[0].lower()
        if path.endswith(("count_tokens", "counttokens")):
            return self.send(200, {"input_tokens": 100, "totalTokens": 100})
        render = next((render for ending, render in DIALECTS.items() if path.endswith(ending)), None)
        reply = self.server.script.reply_to(request) if render else {"status": 404, "body": {}}
        if "hang" in reply:
            threading.Event().wait()
        if "status" in reply:
            return self.send(reply["status"], reply["body"], headers=reply.get("headers", ()))
        events, whole = render(reply, request)
        if not request.get("stream") and "streamgenerate" not in path:
            return self.send(200, whole)
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        if render is chat:
            frames.append("data: [DONE]\n\n")
        return self.send(200, "".join(frames), "text/event-stream")


if __name__ == "__main__":
    script_path, port, log_path = sys.argv[1:]
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    with open(script_path, encoding="utf-8") as script, open(log_path, "w", encoding="utf-8") as log:
        server.script = Script(log, **json.load(script))
        server.serve_forever()
