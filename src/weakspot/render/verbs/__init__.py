"""One module for each kind of result: `document(result)`, and optionally `model_card(result)`."""
