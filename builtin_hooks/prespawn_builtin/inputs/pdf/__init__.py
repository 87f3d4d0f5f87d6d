"""PDFs: their bytes, their structure and their streams."""
