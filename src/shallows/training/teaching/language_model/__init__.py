"""A language model as a teacher, behind any server with OpenAI's chat interface."""
