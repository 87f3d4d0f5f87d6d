# The agent reads PDFs and office files as extracted text, never as raw bytes.
#
# A document that is never sent cannot be refused by the provider, and page and size limits stop applying to it.
# Tools that work on the file (pdftotext, cp, scripts) stay allowed. The price is that the model sees no layout, and
# sees pictures and scanned pages only one by one. For a task that needs more: `allow_tool_on_extension: [.pdf]`.
forbid_tool_on_extension:
  read: [.pdf, .xlsx, .xlsm, .docx, .pptx, .xls, .doc, .ppt, .ods, .odt, .odp,
         .xlsb, .xltx, .xltm, .docm, .dotx, .dotm, .pptm, .ppsx, .ppsm, .potx, .potm, .rtf, .epub]
