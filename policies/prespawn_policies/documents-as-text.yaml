# The agent reads PDFs and office files as extracted text, never as raw bytes.
#
# A document that is never sent cannot be refused by the provider, and page and size limits stop applying to it.
# Tools that work on the file (pdftotext, cp, scripts) stay allowed. The price is that the model sees no charts,
# layout or scanned pages. For a task that needs those: `allow_tool_on_extension: [.pdf]`.
#
# The text of .docx and .pptx files needs the `office` extra. The older and OpenDocument formats get no text: the
# agent is told to convert them.
forbid_tool_on_extension:
  read: [.pdf, .xlsx, .xlsm, .docx, .pptx, .xls, .doc, .ppt, .ods, .odt, .odp]
