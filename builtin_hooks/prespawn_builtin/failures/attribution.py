"""Tells a model provider's voice from all else that fails in a log: tests, databases, other services, quotations.

The patterns are compiled when first used, since a successful run needs hardly any of them.
"""

import re

from prespawn_builtin.failures.entries import LogEntry

_LEAD = 300  # characters before an error that are looked at and kept with it

# Every error below has one of these, and most lines of a log have none.
_TROUBLE = (
    r"error|exception|fail|fatal|limit|quota|status|invalid|too l|not |n.t |no |exceed|max|auth|api|pdf|image"
    r"|token|disabled|timed out|out of|demand|capacity|overloaded|exhausted|disconnected"
)

# How clients and SDKs introduce a provider's error. The error is the rest of the entry, from the start of that line.
_INTRODUCTIONS = r"""(?x)
    \bAPI\ [Ee]rror \s? [:(\d]                                                   # Claude Code, Gemini CLI, Qwen Code
  | \bError\ code:\ [45]\d\d                                                     # OpenAI's Python SDK and its kin
  | \b(?:openai|anthropic|litellm|groq|cohere|mistralai|ollama|together|google\.genai|pydantic_ai)
        \.[\w.]{0,60}(?:Error|Exception|Timeout)\b[:(]
  | \bCAPIError: | \bModel\ call\ failed:                                       # Copilot CLI
  | \bAI_\w{1,40}Error\b | \bProvider(?:ModelNotFound|Auth)Error\b               # Vercel's AI SDK, OpenCode
  | \bAPI(?:Connection|ConnectionTimeout|Timeout|Status)Error: | (?<!exceptions\.)APIError:\ [45]\d\d\b
  | \[(?:GoogleGenerativeAI\ |VertexAI\.\w{1,20})Error\] | \b(?:Terminal|Retryable)QuotaError:
  | \bFatal(?:TurnLimited|Authentication)Error\b
  | \bwhen\ calling\ the\ (?:Converse|InvokeModel)                               # Bedrock
  | \b(?:ERROR|error):\ unexpected\ status\ [45]\d\d                             # Codex
  | \bERROR:\ (?:Connection\ failed:\ error\ sending|Your\ access\ token\ could\ not\ be\ refreshed)
  | \bexceeded\ retry\ limit,\ last\ status | \bstream\ disconnected\ before\ completion
"""

# Sentences that clients print in place of a provider's error.
_CLIENT_SENTENCES = r"""
    (?:Prompt\ is\ too\ long | Credit\ balance\ is\ too\ low | Request\ too\ large | Request\ timed\ out
      | (?:PDF|Image\ was)\ too\ large | PDF\ is\ password\ protected | The\ PDF\ file\ was\ not\ valid
      | (?:Invalid|Missing)\ API\ key(?=\ ·) | Not\ logged\ in(?=\ ·) | OAuth\ token\ (?:revoked|has\ expired)
      | Claude\ (?:AI\ )?usage\ limit\ reached | (?:5-hour|Weekly|Session|Opus\ weekly)\ limit\ reached
      | You(?:.ve|\ have)\ (?:hit|reached)\ your\ (?:[\w.']{1,12}\ ){0,3}limit
      | You.re\ out\ of\ (?:extra\ usage|usage\ credits)
      | There.s\ an\ issue\ with\ the\ selected\ model | Reached\ max\ (?:session\ )?turns
      | Your\ organization\ has\ disabled\ Claude[\w ]{0,50} | Please\ set\ an\ Auth\ method
    ) (?= \s?(?:$|[·∙|.(]|for\ this\ session|in\ your) )
"""

# Codes and wordings that only model providers use.
_OWN_WORDS = r"""(?xi)
    \b(?:invalid_request|overloaded|rate_limit|authentication|permission|not_found|billing|api)_error\\{0,9}["']
  | \b(?:insufficient_quota|context_length_exceeded|model_not_found|invalid_api_key|request_too_large)\\{0,9}["')]
  | \bstatus\\{0,9}["']:\s?\\{0,9}["'](?:RESOURCE_EXHAUSTED|INVALID_ARGUMENT|UNAVAILABLE)
  | \b[45]\d\d\ \{"(?:error":\s?\{"message"|type":\s?"error") | "session_id":\ "[\w-]{1,60}",\ "error":\ \{
  | 400\ unsupported\ mime\ type | the\ document\ has\ no\ pages
  | resource\ has\ been\ exhausted | the\ input\ token\ count
  | could\ not\ process\ (?-i:PDF) | the\ PDF\ specified | not\ a\ multimodal\ model | no\ endpoints\ found
  | model\ does(?:\ not|n't)\ support\ (?:image|vision) | unknown\ variant\ .image_url | image_url\ is\ only\ supported
  | maximum\ context\ length | (?:exceeds|room\ in)\ the\ (?:model's\ )?context
  | prompt\ is\ too\ long | available\ context\ size
  | credit\ balance\ is\ too\ low | exceeded\ your\ current\ quota | incorrect\ api\ key\ provided | invalid\ x-api-key
  | invalid\ image\ in\ your\ last\ message | currently\ experiencing\ high\ demand | model\ is\ overloaded
  | JSON\ message\ exceeded\ maximum\ buffer\ size
  | when\ using\ Codex | selected\ model\ is\ at\ capacity | check\ your\ plan\ and\ billing\ details
"""

# A provider, its address or its SDK, named in an error or in the frames that led to it.
_PROVIDERS = r"""(?xi)
    (?<![\w/.-]) (?:anthropic|openai|gemini|openrouter|ollama|bedrock|deepseek|groq|mistral|litellm|vllm|llm)
        (?:exception|error|\b(?![/.-]\w))
  | \bmodel\ (?:provider|error|request|call) | \bprovider\ (?:returned|error) | \berror\ from\ provider
  | context\ window | tokens\ per\ min
  | \b(?:api\.(?:anthropic|openai|groq|deepseek|mistral|x|z|together)|openai\.azure|openrouter)\.(?:com|ai|xyz)
  | (?:generativelanguage|aiplatform|cloudcode-pa)\.googleapis | bedrock-runtime | :11434\b | port=11434
  | /chat/completions | /v1/(?:messages|responses) | generateContent
  | (?:site-packages|node_modules)[/\\]
        (?:openai|anthropic|@anthropic-ai[/\\]sdk|litellm|ollama|groq|@ai-sdk|@?google[/\\](?:genai|generative))
"""
# "error" and its like as a log uses them, not as a sentence does.
_ERROR_LABEL = r"""(?xi)
    (?:error|exception|failed|failure|fatal) (?: \s?[:(\]"'=-] | \ (?:[45]\d\d|occurred|with|code)\b )
  | ^\W{0,9}(?:error|failed)\b | \b(?-i:ERROR|FATAL)\b | (?:status(?:\ code)?:?|\bHTTP)\ [45]\d\d
"""
# Node prints these without their package's name.
_RAISED_BY_SDK = (
    r"^\s*(?:BadRequest|RateLimit|Authentication|PermissionDenied|NotFound|InternalServer|API)Error: [45]\d\d "
)

# What stands before an error that is only being talked about, or that some other service gave.
_NOT_SPOKEN = r"""(?x)
    (?i: \bassert | \bexpect(?:ed)?\b | \bmock | \braises?\b | \bexcept\b | \btest_\w | \.(?:test|spec)\.
       | \b(?:github|gitlab|docker|npm|pypi|pip|stripe|slack|jira|notion|twilio|telegram|discord|kubernetes|mcp
            |figma|sentry|confluence|airtable|shopify|salesforce|supabase|youtube)\b )
  | ^\s*(?:E\ {2,} | FAILED\ | PASSED\ | [+>#✓✔] | -\ (?!.*\ -\ ) | \*\ | // | Received: | ok\ \d | \d+\s*[:|→\t])
  | ^\s*(?:Commit\ [0-9a-f]{6} | (?:Fixed|Covered|Handled)\b | \d+\ x\ )      # a report of work on such errors
  | "(?:tool_\w+|output|aggregated_output|content|text|stdout|command|response)"   # in some unknown agent's events
  | ^\S{1,200}\.\w{1,4}:\d+:                          # a line of grep's output
  | (?:`|(?<![:\[{,\\])(?<![:,]\ )["'])\[?$           # an opening quote, unless of a value in a JSON log
"""
# A program's own fault, or its installer's, which may well name an SDK.
_OWN_BUG = (
    r"(?:Assertion|Import|ModuleNotFound|Attribute|Name|Syntax|Reference)Error|^FAILED |pip install|satisfies the req"
)
# Google's other services give the same codes as Gemini, and name themselves in the message.
_OTHER_SERVICE = r"\bservice \W{1,9}(?!generativelanguage|aiplatform|cloudcode|cloudaicompanion)\w+\.googleapis\.com"
# A run of plain words: the middle of someone's sentence.
_PROSE = r"(?:[A-Za-z']{1,20},? ){4}$"


# How a program says what it is doing, which may well be a whole sentence: "Loaded cached credentials."
_STATUS_LINE = r"(?i)\W*(?:(?:load|start|connect|logg|resum)ed|(?:load|start|connect|resum|runn|us)ing|welcome|yolo)\b"
# How an answer is told from a banner: it is in sentences or in Markdown, or leads up to a quotation.
_WRITTEN_OUT = r"(?i)(?<!\.)[.!?]$|\b(?:i|we|you|here|is|was|says?|said|shows?|got)\s|^\s*(?:#{1,6} |[-*>] |\d+\. )"
_INTRODUCES = r":\W{0,3}$|```|~~~"
_GOOD_NEWS = r"(?i)\b(?:done|ok|wrote|written|saved|recovered|succe\w+|finished|completed?|fall(?:ing )?back)\b"
# What shows that a text which begins like an error goes on to talk about it.
_EXPLAINED = r"(?<!\S)I[ '\u2019]|^\W?API Error:? \(?\d{3}\)? (?:\w+ly )?(?:means|is|was|indicates|happens|occurs)\b"


def provider_error(entry: LogEntry) -> str | None:
    """The part of `entry` that is a model provider's error, if there is evidence that one spoke."""
    text = entry.text
    if not re.search(_TROUBLE, text.lower()):
        return None
    result = failed_result(entry)
    if result:
        return result
    found = re.search(_INTRODUCTIONS, text) or re.search(_sentence_at(r"^\W{0,9}"), text, re.MULTILINE)
    if found:
        start = text.rfind("\n", 0, found.start()) + 1
        return text[max(start, found.start() - _LEAD) :] if _is_spoken(text[start : found.start()]) else None

    text = re.sub(r"\n\s*", " ", text)
    found = re.search(_OWN_WORDS, text) or re.search(_RAISED_BY_SDK, text)
    if found:
        # These come in the middle of a message, so it is the words before the message that count.
        label = re.search(_ERROR_LABEL + r"|\{", text[: found.start()])
        spoken = _is_spoken(text[: (label or found).start()], text[: found.start()])
        return entry.text if spoken and not re.search(_OTHER_SERVICE, text) else None
    label = re.search(_ERROR_LABEL, text)
    if label and re.search(_PROVIDERS, " ".join((text, *entry.frames[-8:]))):
        return entry.text if _is_spoken(text[: label.start()], text) else None
    return None


def failed_result(entry: LogEntry) -> str | None:
    """What Claude Code's pretty-printed result says of a failure, without its statistics, which speak of limits."""
    if '"type": "result"' not in entry.text or '"is_error": true' not in entry.text:
        return None
    fields = ('"result":', '"api_error_status":', '"subtype": "error')
    return "\n".join(line for line in entry.lines if line.lstrip().startswith(fields))


def is_whole_error(text: str) -> bool:
    """Whether `text` begins as no answer to a prompt would."""
    if re.search(_EXPLAINED, text):
        return False
    if re.match(r"(?:Error: )?(?:AI_\w{1,40}Error|litellm\.\w{1,40}Error|CAPIError): ", text):
        return True
    if text.startswith(("API Error", "[API Error")):
        return bool(re.match(r"\[?API Error(?:: | \()", text))
    if re.match(r'\[?\s*\{\s*"(?:type":\s?"error"|error":\s?\{)', text):
        return bool(re.search(_OWN_WORDS, text))
    return bool(re.match(_sentence_at(""), text))


def is_retry(entry: LogEntry) -> bool:
    """Whether the client said that it would try again."""
    return bool(re.search(r"(?i)\b(?:retrying|reconnecting|will retry)\b(?<!before retrying)", entry.text))


def is_aside(entry: LogEntry) -> bool:
    """Whether a client printed this on its way to an answer or an error."""
    return entry.text.lstrip().lower().startswith(("warning", "⚠", "(node:")) or is_retry(entry)


def is_banner(entry: LogEntry) -> bool:
    """Whether this is a program's line about itself, as against words of an answer."""
    if re.search(_INTRODUCES, entry.text):
        return False
    return bool(re.match(_STATUS_LINE, entry.text)) or not re.search(_WRITTEN_OUT, entry.text)


def is_good_news(entry: LogEntry) -> bool:
    return bool(re.search(_GOOD_NEWS, entry.text))


def ends_in_good_news(entry: LogEntry) -> bool:
    """A line in lower case, such as "wrote a.md", is taken for the rest of a long error before it."""
    return len(entry.lines) > 1 and bool(re.match(_GOOD_NEWS, entry.lines[-1]))


def is_deadline_notice(entry: LogEntry) -> bool:
    """Whether a wrapper says that time ran out. A provider's "deadline exceeded" is another matter."""
    said = r"timeout: sending signal|(?:hard|wall.clock) time ?out|(?:agent|run|task|job) timed out|deadline|time limit"
    return bool(re.search(said, entry.text, re.IGNORECASE)) and not provider_error(entry)


def _sentence_at(start: str) -> str:
    return rf"(?x){start}(?:(?:Error|ERROR):\ )?{_CLIENT_SENTENCES}"


def _is_spoken(lead: str, context: str = "") -> bool:
    """Whether an error that follows `lead` on its line is being reported, rather than quoted."""
    if len(lead) > 2 * _LEAD:
        lead = lead[:_LEAD] + lead[-_LEAD:]
    if re.search(_NOT_SPOKEN, lead) or re.search(_OWN_BUG, context):
        return False
    return not re.search(_PROSE, lead) or bool(re.search(_ERROR_LABEL, lead))
