# The model takes text alone: images are kept from it, and PDFs reach it as extracted text.
#
# For a local or unlisted model. This merges with the task's `model: NAME`. A list of models replaces it, so give
# each of those its own `input:`.
#
# Images are not forbidden here, on purpose. The gate already denies every image to such a model, and a forbid would
# also let "describe chart.png" start, and invent an answer. That task is blocked instead. One that handles an image
# with tools alone ("resize logo.png") says so itself: `forbid_tool_on_extension: [.png]`.
model:
  input: [text]
