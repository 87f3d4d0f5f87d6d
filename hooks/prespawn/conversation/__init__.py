"""The shapes of providers' messages and of SDKs' objects, and what a tool does."""
