"""Finding the images, documents and recordings in messages and results, and replacing them."""
